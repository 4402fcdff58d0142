"""Tune a metric's prompt: ingest → validate → split → search → judge the held-out rows twice → compare and keep."""

from prefect import flow

from judgeflow.errors import unless_short
from judgeflow.flows.judging import judge_and_report
from judgeflow.flows.scheduled import is_deployed
from judgeflow.metrics.load import load_metric
from judgeflow.runs.gate import shortfalls
from judgeflow.runs.lookup import load_summary
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.naming import run_name
from judgeflow.tasks.steps import ingest_task, validate_task
from judgeflow.tasks.tune import compare_and_keep_task, search_prompts_task, split_task
from judgeflow.tune.models import tuning_models
from judgeflow.tune.options import TuneOptions
from judgeflow.tune.plan import with_notes
from judgeflow.tune.record import TuneSummary
from judgeflow.tune.tuning import dry_run, judge_held_out, open_tuning


@flow(name="tune-metric", flow_run_name=run_name("tune {metric} on {dataset}"), persist_result=False)
def tune(metric: str, dataset: str, options: TuneOptions = TuneOptions(), store: str = DEFAULT_STORE) -> TuneSummary:
    """Improve a judge's prompt from its mistakes, and recommend it only if held-out rows show a gain.

    Args:
        metric: A metric file, a saved metric or a preset.
        dataset: A labelled table, as a path or URL, or a saved dataset.
        options: Who judges and proposes, the budget, and how the table is read.
        store: Where runs are kept.
    """
    kept = Store(store)
    if is_deployed():
        options = options.model_copy(update={"fresh": True})
    spec, proposer = tuning_models(load_metric(metric, kept), options)
    staged = ingest_task(dataset, spec.metric, options, kept, carry=(), fields_required=True)
    snapshot = validate_task(with_notes(staged, spec.metric), spec.metric, kept)
    plan = split_task(kept, spec, proposer, snapshot, options)
    if options.dry_run:
        return dry_run(plan)
    with open_tuning(plan) as run:
        found = search_prompts_task(run, plan)
        held_out = judge_held_out(run, plan, found, judge_and_report)
        summary = compare_and_keep_task(run, plan, found, held_out)
    judged = [load_summary(kept, run_id) for run_id in summary.held_out_runs]
    return unless_short(summary, shortfalls(judged, options.max_failed))
