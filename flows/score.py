"""Score with no calls: verdicts made elsewhere, or an earlier run against corrected labels."""

from prefect import flow

from judgeflow.errors import InputError, unless_short
from judgeflow.flows.judging import score_and_report
from judgeflow.judge.spec import JudgeSpec
from judgeflow.metrics.load import load_metric
from judgeflow.options import DatasetOptions, ScoreOptions
from judgeflow.runs.gate import check_gate, shortfalls
from judgeflow.runs.inherit import inherit_by_position
from judgeflow.runs.lookup import find_run, load_manifest, results_key
from judgeflow.runs.pipeline import write_outcomes
from judgeflow.runs.record import RunSummary
from judgeflow.runs.rescore import GIVEN, given_outcomes, present_source, relabel
from judgeflow.runs.run import new_manifest, start_run
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.naming import run_name
from judgeflow.tasks.steps import ingest_task, snapshot_of, validate_task


@flow(name="score-verdicts", flow_run_name=run_name("{values} in {dataset}"), persist_result=False)
def score_verdicts(
    metric: str, dataset: str, values: str, options: ScoreOptions = ScoreOptions(), store: str = DEFAULT_STORE
) -> RunSummary:
    """Score a column of verdicts against a dataset's labels.

    Args:
        metric: A metric file, a saved metric or a preset.
        dataset: A table, as a path or URL, or a saved dataset.
        values: The column that holds the verdicts.
        options: How the table is read.
        store: Where runs are kept.
    """
    kept = Store(store)
    spec = JudgeSpec(metric=load_metric(metric, kept), voters=(), made_by=values)
    snapshot = snapshot_of(dataset, spec.metric, options, kept, carry={GIVEN: values}, fields_required=False)
    check_gate(options, spec.metric, snapshot)
    details = {"values": values, "reading": options.reading()}
    with start_run(kept, new_manifest("score", spec.metric.name, spec, snapshot, details=details)) as run:
        write_outcomes(run, given_outcomes(kept, snapshot, spec.metric.scale))
        summary = score_and_report(run)
    return unless_short(summary, shortfalls([summary], options.max_failed, options))


@flow(name="rescore-run", flow_run_name=run_name("rescore {run}"), persist_result=False)
def rescore_run(
    run: str, labels: str | None = None, options: ScoreOptions = ScoreOptions(), store: str = DEFAULT_STORE
) -> RunSummary:
    """Score a run's verdicts against corrected labels, as a child run.

    Args:
        run: A run's id, a unique start or end of one, or latest.
        labels: A table with the corrected labels; the run's own dataset, read again, if left out.
        options: How the table is read.
        store: Where runs are kept.
    """
    kept = Store(store)
    parent = load_manifest(kept, find_run(kept, run))
    results_key(kept, parent.run_id)
    if not (spec := parent.spec) or not (snapshot := parent.snapshot):
        raise InputError(f"Run {parent.run_id} is not one metric's verdicts, so it cannot be rescored.")
    if options.group or options.limit:
        raise InputError("A run keeps its rows and their groups. Leave out --group and --limit.")
    reading = options.reading() if labels else {**parent.details.get("reading", {}), **options.reading()}
    if source := labels or present_source(kept, parent):
        staged = ingest_task(source, spec.metric, DatasetOptions(**reading), kept, carry=(), fields_required=False)
        corrected = validate_task(staged, spec.metric, kept)
        snapshot = relabel(kept, spec.metric, snapshot, corrected, has_ids=bool(staged.id))
    check_gate(options, spec.metric, snapshot)
    manifest = new_manifest("score", parent.name, spec, snapshot, parent.run_id, parent.details)
    with start_run(kept, manifest) as child:
        inherit_by_position(child, parent.run_id, failures_too=True)
        summary = score_and_report(child)
    return unless_short(summary, shortfalls([summary], options.max_failed, options))
