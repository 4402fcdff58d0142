"""The result of tuning, as plain data that is cheap to load."""

from typing import Literal

from pydantic import BaseModel

from judgeflow.compare.comparison import Comparison
from judgeflow.runs.record import RunSummary


class Round(BaseModel):
    """One proposal, and what became of it."""

    change: str
    fate: Literal["kept", "no gain on validation", "no gain on train", "unusable"]
    score: float | None = None
    """On the validation rows, with failed rows counted as wrong; None if it did not get that far."""


class SearchLog(BaseModel):
    original_score: float
    """On the validation rows, with failed rows counted as wrong."""
    rounds: list[Round]
    stopped: str


class TuneSummary(RunSummary):
    """`rows`, `judged`, `failed` and `score` are those of the tuned prompt on the held-out rows."""

    recommended: bool = False
    advice: str = ""
    comparison: Comparison | None = None
    """Tuned against original on the held-out rows; None if no proposal won on validation."""
    diff: str = ""
    metric: str | None = None
    """What to give as METRIC to use the tuned prompt: NAME@N if it is recommended, else a file."""
    held_out_runs: list[str] = []
    """The original's run, then the tuned prompt's."""
    split: dict[str, int] = {}
    notes_given: int = 0
    notes_shown: int = 0
    proposer: str | None = None
    budget: int = 0
    search: SearchLog | None = None
