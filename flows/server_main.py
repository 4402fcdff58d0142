"""The process that `flows.server.ServerProcess` starts: Prefect's API on an inherited socket, in its home folder."""

import asyncio
import fcntl
import gc
import os
import socket
import sys
from pathlib import Path

from judgeflow.flows.server import READY

DATABASE = Path("prefect.db")

COMMON = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}
BARE = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_UI_ENABLED": "false",
}


async def serve(listener: socket.socket, full: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=not full)
    await migrate()
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2))
    serving = asyncio.create_task(server.serve([listener]))
    while not server.started and not serving.done():
        await asyncio.sleep(0.01)
    gc.freeze()
    gc.enable()
    os.write(1, READY)
    await asyncio.to_thread(sys.stdin.buffer.read)
    await asyncio.sleep(0.2)
    server.should_exit = True
    await serving


async def migrate() -> None:
    import prefect
    from prefect.server.database import provide_database_interface

    done = Path(f"migrated-{prefect.__version__}")
    with open("migrate.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            await provide_database_interface().create_db()
            done.touch()


if __name__ == "__main__":
    gc.disable()
    full = sys.argv[2] == "full"
    os.environ.update(COMMON | ({} if full else BARE), PREFECT_HOME=os.getcwd())
    asyncio.run(serve(socket.socket(fileno=int(sys.argv[1])), full))
    os._exit(0)
