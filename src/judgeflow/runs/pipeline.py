"""From a snapshot to a finished run: judge, write, score, report. The flows run these same steps as tasks."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from typing import Any

from judgeflow.endpoint.prices import BATCH_DISCOUNT
from judgeflow.errors import InputError, StoreError
from judgeflow.judge.protocol import Outcome
from judgeflow.judge.spec import JudgeSpec
from judgeflow.options import RunOptions
from judgeflow.report.run_page import run_page
from judgeflow.runs.estimate import estimate
from judgeflow.runs.job import LARGEST_CHUNK, Job
from judgeflow.runs.oversight import CHUNKS_AT_ONCE, Local, oversee
from judgeflow.runs.parts import verdict_table, write_part
from judgeflow.runs.plan import open_run
from judgeflow.runs.record import RunSummary
from judgeflow.runs.results import RESULTS, write_results
from judgeflow.runs.run import Run, new_manifest, start_run
from judgeflow.runs.shift import judge_range
from judgeflow.runs.tally import tally
from judgeflow.store import Store
from judgeflow.validate.snapshot import Snapshot

Extend = Callable[[Run, RunSummary], RunSummary]


def judge_snapshot(
    store: Store,
    spec: JudgeSpec,
    snapshot: Snapshot,
    options: RunOptions,
    *,
    kind: str = "test",
    details: dict[str, Any] | None = None,
    parent: str | None = None,
    extend: Extend | None = None,
) -> RunSummary:
    """A whole run in this process, without Prefect."""
    if options.workers or options.dask_address:
        raise InputError("Dask workers need the flow: use the judgeflow command, or judgeflow.flows.")
    spec = spec.pinned(store)
    if options.dry_run:
        return dry_run(store, spec, snapshot, options, kind)
    with open_run(store, spec, snapshot, options, kind=kind, details=details, parent=parent) as (run, job):
        if options.batch:
            judge_in_batches(job)
        else:
            with ThreadPoolExecutor(CHUNKS_AT_ONCE) as threads, oversee(job, Local()):
                for chunk in wait([threads.submit(judge_range, job, start, stop) for start, stop in job.chunks()]).done:
                    chunk.result()
        return conclude(run, extend)


def record_outcomes(
    store: Store,
    spec: JudgeSpec,
    snapshot: Snapshot,
    outcomes: Iterable[Outcome],
    *,
    kind: str,
    details: dict[str, Any] | None = None,
    parent: str | None = None,
    extend: Extend | None = None,
) -> RunSummary:
    """A run from verdicts that were made elsewhere, one for each row of the snapshot."""
    name = spec.metric.name
    with start_run(store, new_manifest(kind, name, spec, snapshot, parent=parent, details=details)) as run:
        write_outcomes(run, outcomes)
        return conclude(run, extend)


def write_outcomes(run: Run, outcomes: Iterable[Outcome]) -> None:
    left = iter(outcomes)
    while some := list(islice(left, LARGEST_CHUNK)):
        write_part(run.store, run.id, verdict_table(run.spec.metric.scale, some))


def judge_in_batches(job: Job) -> None:
    from judgeflow.runs.batches import BatchRounds

    BatchRounds(job).run()


def conclude(run: Run, extend: Extend | None = None) -> RunSummary:
    write_results(run)
    return publish(run, tally(run), extend)


def publish(run: Run, summary: RunSummary, extend: Extend | None = None) -> RunSummary:
    """Write the report and the summary, which ends the run."""
    summary.report = run.store.address(run.key("report.html"))
    summary = extend(run, summary) if extend else summary
    run.store.write(run.key("report.html"), run_page(run.store, run.manifest, summary, run.key(RESULTS)))
    run.finish(summary)
    # The results hold all that the parts did.
    with suppress(StoreError):
        run.store.delete(run.key("verdicts"))
    return summary


def dry_run(store: Store, spec: JudgeSpec, snapshot: Snapshot, options: RunOptions, kind: str) -> RunSummary:
    usage = estimate(store, spec, snapshot)
    if options.batch and usage.cost:
        usage.cost *= BATCH_DISCOUNT
    manifest = new_manifest(kind, spec.metric.name, spec, snapshot)
    return manifest.summary(run_id="", status="dry_run", usage=usage)
