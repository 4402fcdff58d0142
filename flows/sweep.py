"""Try several set-ups on one dataset: validate for all → judge and score each → rank → report."""

import logging

from prefect import flow

from judgeflow.compare.sweep import Attempt, usage_of
from judgeflow.compare.sweep_options import SweepOptions, candidates
from judgeflow.compare.sweep_result import SweepSummary
from judgeflow.compare.sweep_resume import PLAN, finished_setups, is_still_served, plan_of
from judgeflow.errors import CutShort, InputError, JudgeflowError, unless_short
from judgeflow.flows.judging import judge_and_report
from judgeflow.flows.scheduled import is_deployed
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.naming import run_name
from judgeflow.tasks.steps import snapshot_of
from judgeflow.tasks.sweep import rank_task

log = logging.getLogger(__name__)


@flow(name="sweep", flow_run_name=run_name("sweep {metric} on {dataset}"), persist_result=False)
def sweep(
    metric: str, dataset: str, options: SweepOptions = SweepOptions(), store: str = DEFAULT_STORE
) -> SweepSummary:
    """Find the cheapest combination of model, prompt and number of judges that is about as good as the best.

    Args:
        metric: A metric file, a saved metric or a preset.
        dataset: A labelled table, as a path or URL, or a saved dataset.
        options: What to try, and how the table is read.
        store: Where runs are kept.
    """
    kept = Store(store)
    planned = candidates(metric, options, kept)
    readers = {each.spec.metric.fields: each.spec.metric for each in planned}
    snapshots = {fields: snapshot_of(dataset, reader, options, kept) for fields, reader in readers.items()}
    if not all(snapshot.labelled for snapshot in snapshots.values()):
        raise InputError(f"{dataset} has no labels, so there are no scores to rank. Name them with --label.")

    setups = [(each.spec.pinned(kept), snapshots[each.spec.metric.fields]) for each in planned]
    plan, resumes = plan_of(setups), not (options.fresh or options.dry_run or is_deployed())
    finished = finished_setups(kept, planned[0].spec.metric.name, plan, options.max_failed) if resumes else {}

    attempts: list[Attempt] = []
    spent, details = 0.0, {"reading": options.reading(), PLAN: plan}
    for number, (candidate, (spec, snapshot)) in enumerate(zip(planned, setups, strict=True), 1):
        log.info("Set-up %d of %d: %s", number, len(planned), candidate.described)
        try:
            if (summary := finished.get(spec.identity)) and is_still_served(kept, spec, snapshot, summary):
                log.info("Run %s finished it before the sweep was cut short.", summary.run_id)
            else:
                left = options.for_each_run().after_spending(spent)
                summary = judge_and_report(kept, spec, snapshot, left, details=details)
        # One unknown model must not waste what the others have cost.
        except JudgeflowError as error:
            attempts.append((candidate, error))
            if isinstance(error, CutShort):
                attempts += [(later, CutShort("The sweep stopped before it.")) for later in planned[number:]]
                break
        else:
            attempts.append((candidate, summary))
        spent += usage_of(kept, attempts[-1][1]).cost or 0
    errors = [outcome for _, outcome in attempts if isinstance(outcome, JudgeflowError)]
    if len(errors) == len(attempts):
        raise errors[0]
    ranked = rank_task(kept, attempts, options, plan)
    unranked = [setup for setup in ranked.setups if setup.problem]
    return unless_short(ranked, [(it.exit_code, f"Set-up #{it.number} is not ranked. {it.problem}") for it in unranked])
