"""Serve the deployments of one store, until told to stop."""

import asyncio
import logging
import os
import re
import signal
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.events.clients import get_events_subscriber
from prefect.events.filters import EventFilter
from prefect.runner import Runner
from prefect.states import Crashed

from judgeflow.errors import CutShort, InputError
from judgeflow.flows.deployed import SERVE_PID
from judgeflow.flows.deployments import WATCH, store_tag
from judgeflow.flows.server import LOG_FILE, ServerProcess
from judgeflow.store import Store
from judgeflow.tasks.events import MODEL_CHANGED

POLL_SECONDS = 2
NOTICE_SECONDS = 0.25
RUNS_AT_ONCE = 8
ENDINGS = [f"prefect.flow-run.{state}" for state in ("Completed", "Failed", "Crashed")]
PREFECTS_OPENING = re.compile(r"^Flow run encountered an exception: (\w+: )?")

log = logging.getLogger(__name__)


class _Runner(Runner):
    """Only notes a signal. Prefect's own handler exits at once if it comes while the runner is starting."""

    stop_signal: int | None = None

    def handle_sigterm(self, *args: Any, **_: Any) -> None:
        self.stop_signal = args[0]


@dataclass
class Serving:
    """`server` is None on a server that the user runs."""

    store: Store
    deployments: list[RunnerDeployment]
    server: ServerProcess | None

    def run(self, on_ready: Callable[[], None]) -> None:
        os.environ[SERVE_PID] = str(os.getpid())
        asyncio.run(self._serve(on_ready))

    async def _serve(self, on_ready: Callable[[], None]) -> None:
        # Runs are picked up when they are due, and no sooner, so that two looks of the watch do not start together.
        runner = _Runner("judgeflow", query_seconds=POLL_SECONDS, prefetch_seconds=0, limit=RUNS_AT_ONCE)
        async with get_client() as client:
            await self._clear_the_way(client)
            ids = {deployment.full_name: await runner.aadd_deployment(deployment) for deployment in self.deployments}
            for stale in await self._deployed(client):
                if stale.id not in ids.values():
                    await client.delete_resource_owned_automations(f"prefect.deployment.{stale.id}")
                    await client.delete_deployment(stale.id)
            if watch := ids.get(f"{WATCH}/{WATCH}"):
                await client.create_flow_run_from_deployment(watch)

        await self._run_until_stopped(runner, on_ready)

    async def _run_until_stopped(self, runner: _Runner, on_ready: Callable[[], None]) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, runner.handle_sigterm)
        running = asyncio.create_task(runner.start())
        telling = asyncio.create_task(_tell_endings(store_tag(self.store)))
        on_ready()
        try:
            while not running.done():
                await asyncio.wait([running], timeout=NOTICE_SECONDS)
                if self.server and not self.server.running:
                    raise CutShort(f"The Prefect server stopped; {self.server.home / LOG_FILE} says why.")
                if runner.stop_signal and runner.started:
                    # This cancels the runs under way, and the runner then pauses the schedules.
                    await runner.astop()
        finally:
            telling.cancel()
        if error := running.exception():
            raise CutShort(f"Lost the Prefect server ({_first_cause(error)}). Start judgeflow serve again.") from None
        if runner.stop_signal == signal.SIGINT:
            raise KeyboardInterrupt

    async def _deployed(self, client: PrefectClient, tag: str | None = None) -> list[DeploymentResponse]:
        found: list[DeploymentResponse] = []
        tagged = DeploymentFilter.model_validate({"tags": {"all_": [tag or store_tag(self.store)]}})
        while page := await client.read_deployments(deployment_filter=tagged, offset=len(found)):
            found += page
        return found

    async def _clear_the_way(self, client: PrefectClient) -> None:
        """Refuse to take over another store's deployments, and tidy up after a serve that was killed."""
        wanted, ours = {(it.name, it.entrypoint) for it in self.deployments}, store_tag(self.store)
        for other in await self._deployed(client, "judgeflow"):
            if ours not in (other.tags or ()) and (other.name, other.entrypoint) in wanted and not other.paused:
                raise InputError(
                    f"The deployment {other.name!r} on this Prefect server belongs to the store "
                    f"{other.parameters.get('store')}. Stop the judgeflow serve that runs it, or delete it in the UI."
                )
        for deployment in await self._deployed(client):
            if deployment.schedules or deployment.global_concurrency_limit:
                await self._drop_missed_runs(client, deployment.id)
            # Our own server forgot its leases when it stopped, so their slots would stay taken for good.
            if self.server and (limit := deployment.global_concurrency_limit) and limit.active_slots:
                await client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))
        if self.server:
            unfinished = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}, "tags": {"all_": [ours]}}
            for run in await client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(unfinished)):
                await client.set_flow_run_state(run.id, Crashed(message="judgeflow serve was killed."), force=True)

    async def _drop_missed_runs(self, client: PrefectClient, deployment: UUID) -> None:
        """A week of missed nights must not run at once."""
        waiting = {"deployment_id": {"any_": [deployment]}, "state": {"type": {"any_": ["SCHEDULED"]}}}
        for run in await client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(waiting)):
            if run.auto_scheduled:
                await client.delete_flow_run(run.id)


async def _tell_endings(tag: str) -> None:
    """A line in the terminal for each changed model, and each run that ends, except the watch's looks."""
    ours = EventFilter.model_validate(
        {"event": {"name": [*ENDINGS, MODEL_CHANGED]}, "related": {"id": [f"prefect.tag.{tag}"]}}
    )
    async with get_events_subscriber(filter=ours) as events:
        async for event in events:
            state, when = event.event.rpartition(".")[2].lower(), f"{event.occurred.astimezone():%F %T}"
            for change in event.payload["changes"] if event.event == MODEL_CHANGED else ():
                log.info("%s  %s, judged by %s: %s.", when, change["test"], change["model"], change["text"])
            is_look = any(related.id == "prefect.tag.watch" for related in event.related)
            if event.event in ENDINGS and not (is_look and state == "completed"):
                why = "" if state == "completed" else event.resource.get("prefect.state-message") or ""
                log.info("%s  %s: %s. %s", when, event.resource.name, state, PREFECTS_OPENING.sub("", why))


def _first_cause(error: BaseException) -> str:
    return _first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error)
