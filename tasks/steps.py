"""The steps that every judging flow shares, as tasks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions
from judgeflow.read.ingest import Staged, ingest
from judgeflow.runs.job import Job
from judgeflow.runs.pipeline import Extend, judge_in_batches, publish
from judgeflow.runs.record import RunSummary
from judgeflow.runs.results import write_results
from judgeflow.runs.run import Run
from judgeflow.runs.shift import judge_range
from judgeflow.runs.tally import tally
from judgeflow.store import Store
from judgeflow.validate.dataset import validate
from judgeflow.validate.snapshot import Snapshot

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Carried = Sequence[str] | Mapping[str, str]


def step(function: Callable[Arguments, Result]) -> Task[Arguments, Result]:
    """A task named after its function. Prefect neither caches it, which would hide drift, nor pickles its result."""
    name = function.__name__.removesuffix("_task").replace("_", "-")
    return task(name=name, persist_result=False, cache_policy=NO_CACHE)(function)


@step
def ingest_task(
    dataset: Any, metric: Metric, options: DatasetOptions, store: Store, carry: Carried, fields_required: bool
) -> Staged:
    return ingest(dataset, metric, options, store, carry=carry, fields_required=fields_required)


@step
def validate_task(staged: Staged, metric: Metric, store: Store) -> Snapshot:
    return validate(staged, metric, store)


@step
def judge_task(job: Job, start: int, stop: int) -> None:
    judge_range(job, start, stop)


@step
def judge_in_batches_task(job: Job) -> None:
    judge_in_batches(job)


@step
def write_parquet_task(run: Run) -> None:
    write_results(run)


@step
def score_task(run: Run) -> RunSummary:
    return tally(run)


@step
def report_task(run: Run, summary: RunSummary, extend: Extend | None) -> RunSummary:
    from judgeflow.tasks.artifacts import attach_artifacts

    summary = publish(run, summary, extend)
    attach_artifacts(run, summary)
    return summary


def snapshot_of(
    dataset: Any,
    metric: Metric,
    options: DatasetOptions,
    store: Store,
    *,
    carry: Carried = (),
    fields_required: bool = True,
) -> Snapshot:
    return validate_task(ingest_task(dataset, metric, options, store, carry, fields_required), metric, store)
