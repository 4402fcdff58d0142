"""The path that every flow's rows take: fan out judge tasks → write Parquet → score → report."""

from typing import Any

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from judgeflow.flows.scheduled import is_deployed
from judgeflow.judge.spec import JudgeSpec
from judgeflow.options import RunOptions
from judgeflow.runs.job import Job
from judgeflow.runs.oversight import CHUNKS_AT_ONCE, Crew, Local, oversee
from judgeflow.runs.pipeline import Extend, dry_run
from judgeflow.runs.plan import open_run
from judgeflow.runs.record import RunSummary
from judgeflow.runs.run import Run
from judgeflow.store import Store
from judgeflow.tasks.steps import judge_in_batches_task, judge_task, report_task, score_task, write_parquet_task
from judgeflow.validate.snapshot import Snapshot


def judge_and_report(
    store: Store,
    spec: JudgeSpec,
    snapshot: Snapshot,
    options: RunOptions,
    *,
    kind: str = "test",
    details: dict[str, Any] | None = None,
    parent: str | None = None,
    extend: Extend | None = None,
    retry: bool = False,
) -> RunSummary:
    spec = spec.pinned(store)
    if is_deployed() and not retry:
        # Any deployment can be put on a schedule, and yesterday's verdicts would hide today's drift.
        options = options.model_copy(update={"fresh": True})
    if options.dry_run:
        return dry_run(store, spec, snapshot, options, kind)
    with open_run(store, spec, snapshot, options, kind=kind, details=details, parent=parent, retry=retry) as (run, job):
        if options.batch:
            judge_in_batches_task(job)
        elif options.workers or options.dask_address:
            from judgeflow.flows.dask_crew import dask_crew

            with dask_crew(job, options) as (shared_job, runner, crew):
                _fan_out(shared_job, runner, crew)
        else:
            with ThreadPoolTaskRunner[Any](max_workers=CHUNKS_AT_ONCE) as threads:
                _fan_out(job, threads, Local())
        return score_and_report(run, extend)


def score_and_report(run: Run, extend: Extend | None = None) -> RunSummary:
    write_parquet_task(run)
    return report_task(run, score_task(run), extend)


def _fan_out(job: Job, runner: TaskRunner[Any], crew: Crew) -> None:
    with oversee(job, crew):
        chunks = [runner.submit(judge_task, {"job": job, "start": start, "stop": stop}) for start, stop in job.chunks()]
        # When one chunk stops the run, the others still store what they have paid for.
        for chunk in chunks:
            chunk.wait()
        for chunk in chunks:
            chunk.result()
