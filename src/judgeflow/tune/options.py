"""The options of tuning."""

from pydantic import Field

from judgeflow.options import DatasetOptions, RunOptions


class TuneOptions(RunOptions, DatasetOptions):
    """How a prompt is tuned."""

    feedback: str | None = None
    """Corrections from a report: a file with row_id, label.METRIC and reason."""
    proposer: str | None = None
    """The model that proposes edits, as MODEL or MODEL@PROVIDER; the judge's when unset."""
    budget: int = Field(default=3000, ge=200, le=50_000)
    """The most model calls, the held-out comparison included."""
    seed: int = Field(default=0, ge=0)
    """Decides how the rows are split."""
    out: str | None = None
    """A new file for the tuned metric."""
