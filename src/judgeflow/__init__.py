"""Find out whether an LLM judge can be trusted, and when that changes."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from judgeflow.errors import CutShort, FellShort, InputError, JudgeflowError

__all__ = [
    "CutShort",
    "FellShort",
    "InputError",
    "JudgeflowError",
    "Metric",
    "Result",
    "compare_runs",
    "judge_one",
    "open_run",
    "score_values",
    "test",
]

# Set before any dependency is imported, since each reads its switch once.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}.items():
    os.environ.setdefault(_name, _value)

if TYPE_CHECKING:
    from judgeflow.api import Result, judge_one, open_run, score_values, test
    from judgeflow.compare.stored import compare_runs
    from judgeflow.metrics.metric import Metric
else:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, so that the command starts quickly."""
        if name not in __all__:
            raise AttributeError(f"module 'judgeflow' has no attribute {name!r}")
        home = {"Metric": "metrics.metric", "compare_runs": "compare.stored"}.get(name, "api")
        return getattr(import_module(f"judgeflow.{home}"), name)

    def __dir__() -> list[str]:
        return __all__
