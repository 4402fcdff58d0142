"""Judge tasks on Dask workers: a local cluster that lasts one run, or one that is already there."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import dask.config
from distributed import Client, KilledWorker, LocalCluster
from prefect_dask import DaskTaskRunner

from judgeflow.errors import CutShort, InputError
from judgeflow.options import RunOptions
from judgeflow.runs.job import Job
from judgeflow.runs.oversight import Crew
from judgeflow.runs.shift import Share, Standing, assign_share, end_shift, standing_of

# A chunk waits on the endpoint, so each worker holds a few. More would make the last ones uneven.
THREADS_PER_WORKER = 3
CONNECT_SECONDS = 10

_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.admin.tick.interval": "500ms",
    "distributed.worker.preload": ["judgeflow.tasks.worker_start"],
    # A code metric starts processes of its own.
    "distributed.worker.daemon": False,
}


class DaskCrew:
    """Workers come and go, so one that does not answer is skipped."""

    def __init__(self, client: Client) -> None:
        self._client: Any = client

    def standings(self, job: Job) -> Mapping[str, Standing]:
        found = self._on_workers(standing_of, job.name)
        # A worker that has not begun is about to, so its share is kept for it.
        about_to = Standing(0, 0.0, job.first_allowance, busy=True)
        return {address: standing or about_to for address, standing in found.items()}

    def assign(self, job: Job, shares: Mapping[str, Share]) -> None:
        if shares:
            self._on_workers(_take_own_share, job.name, dict(shares))

    def stop(self, job: Job) -> None:
        self._on_workers(_end_shift, job.name)

    def _on_workers(self, *call: Any) -> dict[str, Any]:
        with suppress(OSError, TimeoutError):
            return dict(self._client.run(*call, on_error="ignore"))
        return {}


def _take_own_share(job_name: str, shares: Mapping[str, Share], dask_worker: Any) -> None:
    if share := shares.get(dask_worker.address):
        assign_share(job_name, share)


async def _end_shift(job_name: str) -> None:
    """In a thread, so that the worker keeps its heartbeat while verdicts are stored."""
    await asyncio.to_thread(end_shift, job_name)


@contextmanager
def dask_crew(job: Job, options: RunOptions) -> Iterator[tuple[Job, Any, Crew]]:
    """The job as the workers share it, a task runner for them, and a way to oversee them."""
    with ExitStack() as stack:
        stack.enter_context(_dask_silenced())
        address = options.dask_address or stack.enter_context(_local_cluster(options.workers or 1))
        runner = stack.enter_context(DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_SECONDS}))
        try:
            client = runner.client
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask cluster with a worker answers at {address} ({error}). Start one.") from None
        workers = len(client.nthreads())
        _require_a_request_each(job, workers)
        try:
            yield replace(job, workers=workers), runner, DaskCrew(client)
        except KilledWorker:
            raise CutShort("Dask workers keep dying. Check their memory and their logs.") from None


def _require_a_request_each(job: Job, workers: int) -> None:
    for voter in job.spec.all_voters:
        if voter.endpoint and (cap := voter.endpoint.concurrency) and cap < workers:
            raise InputError(
                f"A concurrency of {cap} cannot be split between {workers} Dask workers. Raise it, or use fewer."
            )


@contextmanager
def _local_cluster(workers: int) -> Iterator[str]:
    cluster: Any = LocalCluster
    with (
        dask.config.set(_LOCAL_SETTINGS),
        cluster(
            n_workers=workers,
            threads_per_worker=THREADS_PER_WORKER,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as started,
    ):
        yield started.scheduler_address


@contextmanager
def _dask_silenced() -> Iterator[None]:
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
