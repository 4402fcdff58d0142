"""The entry points of deployments, such as `judgeflow.flows.deployed.regress`.

Each is one of the flows, set up for a process that Prefect starts: quick imports, and messages that reach the UI.
"""

import logging
import os
import signal
import threading
import time
from contextlib import suppress
from typing import Any

import psutil
from prefect import Flow
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogHandler

from judgeflow.flows.registry import FLOWS, load_flow

SERVE_PID = "JUDGEFLOW_SERVE_PID"
STOP_SECONDS = 10


def __getattr__(name: str) -> Flow[..., Any]:
    if name not in FLOWS:
        raise AttributeError(name)
    if os.getenv(SERVE_PID, str(os.getpid())) != str(os.getpid()):
        threading.Thread(target=_end_with, args=(int(os.environ.pop(SERVE_PID)),), daemon=True).start()
    log = logging.getLogger("judgeflow")
    if not log.handlers:
        log.handlers, log.propagate = [_RunLog()], False
        log.setLevel(logging.INFO)
    return load_flow(name, to_run=True)


class _RunLog(APILogHandler):
    """Many messages come from the engine's own threads, which know nothing of the flow run."""

    def emit(self, record: logging.LogRecord) -> None:
        context = FlowRunContext.get()
        if run_id := context.flow_run.id if context and context.flow_run else os.getenv("PREFECT__FLOW_RUN_ID"):
            record.flow_run_id = run_id
            super().emit(record)


def _end_with(pid: int) -> None:
    """A run must not go on paying for calls after `judgeflow serve` was killed."""
    with suppress(psutil.NoSuchProcess):
        serve = psutil.Process(pid)
        while serve.is_running() and serve.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(1)
