"""The flows by name, for commands, Python and deployments. Nothing here imports them until asked."""

import gc
import importlib
import logging
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from judgeflow.errors import InputError

if TYPE_CHECKING:
    from prefect import Flow

VALIDATING, CALLING, SCORING = "judgeflow.validate.expectations", "judgeflow.endpoint.chat", "sklearn.metrics"
PREFECT_IMPORTS_LATE = ("prefect.flow_engine", "prefect.task_engine", "fastapi.encoders")

# A flow's module, then the slow modules that its steps will ask for.
FLOWS = {
    "dataset_test": ("judgeflow.flows.dataset_test", VALIDATING, CALLING, SCORING),
    "dataset_tests": ("judgeflow.flows.dataset_test", VALIDATING, CALLING, SCORING),
    "score_verdicts": ("judgeflow.flows.score", VALIDATING, SCORING),
    "rescore_run": ("judgeflow.flows.score", VALIDATING, SCORING),
    "retry_run": ("judgeflow.flows.retry", CALLING, SCORING),
    "try_metric": ("judgeflow.flows.try_metric", CALLING),
    "logs_import": ("judgeflow.flows.logs_import",),
    "logs_test": ("judgeflow.flows.logs_test", VALIDATING, CALLING),
    "evaluate_agent": ("judgeflow.flows.agent", CALLING),
    "sweep": ("judgeflow.flows.sweep", VALIDATING, CALLING, SCORING),
    "tune": ("judgeflow.flows.tune", VALIDATING, CALLING, SCORING),
    "distill": ("judgeflow.flows.distill", VALIDATING, "onnxruntime"),
    "regress": ("judgeflow.flows.regress", VALIDATING, CALLING, SCORING),
    "model_watch": ("judgeflow.flows.watch", CALLING),
}


def load_flow(name: str, *, to_run: bool = False) -> "Flow[..., Any]":
    if name not in FLOWS:
        raise InputError(f"No flow is named {name!r}. The flows are {', '.join(FLOWS)}.")
    module, *needed = FLOWS[name]
    import_quickly([module, *needed, *PREFECT_IMPORTS_LATE] if to_run else [module])
    flow: Flow[..., Any] = getattr(sys.modules[module], name)
    return flow


def import_quickly(modules: Iterable[str]) -> None:
    """Imports make millions of lasting objects, which the garbage collector would scan again and again."""
    missing = [name for name in modules if name not in sys.modules]
    if not missing:
        return
    collecting = gc.isenabled()
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    gc.disable()
    try:
        for name in missing:
            importlib.import_module(name)
        gc.freeze()
    finally:
        # Importing Prefect takes over the root logger, which belongs to the caller.
        root.handlers[:] = handlers
        root.setLevel(level)
        if collecting:
            gc.enable()
