"""Ask again for the rows of a run that got no verdict."""

from prefect import flow

from judgeflow.errors import unless_short
from judgeflow.flows.judging import judge_and_report
from judgeflow.options import RetryOptions, RunOptions
from judgeflow.runs.gate import shortfalls
from judgeflow.runs.lookup import find_run, load_manifest, results_key
from judgeflow.runs.record import RunSummary
from judgeflow.runs.retry import spec_for_retry
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.naming import run_name


@flow(name="retry-run", flow_run_name=run_name("retry {run}"), persist_result=False)
def retry_run(run: str, options: RetryOptions = RetryOptions(), store: str = DEFAULT_STORE) -> RunSummary:
    """Judge a run's failed rows again, as a child run that keeps its other verdicts.

    Args:
        run: A run's id, a unique start or end of one, or latest.
        options: How the calls are made.
        store: Where runs are kept.
    """
    kept, chosen = Store(store), RunOptions(**options.model_dump())
    parent = load_manifest(kept, find_run(kept, run))
    spec = spec_for_retry(parent, chosen)
    results_key(kept, parent.run_id)
    assert parent.snapshot
    details = {key: value for key, value in parent.details.items() if key != "batch"}
    summary = judge_and_report(
        kept, spec, parent.snapshot, chosen, kind=parent.kind, details=details, parent=parent.run_id, retry=True
    )
    return unless_short(summary, shortfalls([summary], options.max_failed))
