"""The process that `flows.server.ServerProcess` starts: Prefect's API on an inherited socket, in its home folder."""

import asyncio
import gc
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import uvloop

from judgeflow.flows.server import LOOPBACK, READY
from judgeflow.flows.server_database import prepare_database

if TYPE_CHECKING:
    from starlette.types import ASGIApp

HANG_UP_SECONDS = 0.5
SAVE_SECONDS = 20

COMMON = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
    "PREFECT_SERVER_LOGGING_LEVEL": "WARNING",
    # One write for each event, the default, falls behind a fan-out.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
}
BARE = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_UI_ENABLED": "false",
}
FULL = {
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_UI_STATIC_DIRECTORY": "ui",
}


def main(listener: socket.socket, full: bool) -> None:
    gc.disable()
    os.environ.update(COMMON | (FULL if full else BARE), PREFECT_HOME=os.getcwd())
    has_records, owner_gone = threading.Event(), threading.Event()
    threading.Thread(target=_follow_owner, args=(has_records, owner_gone), daemon=True).start()
    prepare_database(Path.cwd())
    uvloop.run(_serve(listener, full, has_records, owner_gone))


def _follow_owner(has_records: threading.Event, owner_gone: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    owner_gone.set()
    if has_records.is_set():
        time.sleep(SAVE_SECONDS)
    os._exit(1)


async def _serve(listener: socket.socket, full: bool, has_records: threading.Event, gone: threading.Event) -> None:
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.utilities.messaging.memory import METRICS

    from judgeflow.flows.server_middleware import local_callers_only, retry_when_busy

    app = create_app(ephemeral=not full)
    wrapped = local_callers_only(retry_when_busy(app))
    # A client that is busy importing or judging comes back to its connection much later.
    config = uvicorn.Config(wrapped, lifespan="off", log_config=None, timeout_keep_alive=3600)
    server = uvicorn.Server(config)
    async with app.router.lifespan_context(app):
        await _warm_up(app)
        gc.freeze()
        gc.enable()
        serving = asyncio.create_task(server.serve([listener]))
        serving.add_done_callback(lambda _: gone.set())
        has_records.set()
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), READY)
        await asyncio.to_thread(gone.wait)
        # Task records arrive as events: let the sockets empty, then the queues. Leaving the block writes the rest.
        await _until(lambda: not server.server_state.tasks, HANG_UP_SECONDS)
        await _until(
            lambda: all(topic["consumed"] >= topic["published"] for topic in METRICS.values()), SAVE_SECONDS / 2
        )
    os._exit(0)


async def _warm_up(app: "ASGIApp") -> None:
    """Routes and table mappings are built on first use. Use them while the owner is still importing."""
    import httpx

    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=f"http://{LOOPBACK}/api") as client:
        await client.get("/admin/version")
        await client.post("/flow_runs/filter", json={"limit": 1})


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110 (nothing signals these conditions)
        await asyncio.sleep(0.005)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), full=sys.argv[2] == "full")
