"""What a test on logs adds to a run's summary, as plain data that is cheap to load."""

from typing import Literal

from pydantic import BaseModel

from judgeflow.score.scorecard import Estimate

DETAILS_KEY = "logs"
METHOD_NAMES = {"ppi": "PPI++", "rogan_gladen": "Rogan-Gladen"}


class Correction(BaseModel):
    """Rates corrected for the judge's errors. With no `rates` it was declined, and `note` says why."""

    method: Literal["ppi", "rogan_gladen"]
    note: str
    rates: dict[str, Estimate] = {}


class RollUp(BaseModel):
    """A run's verdicts by trace or by session. `mean` gives each the same weight, however many units it has."""

    level: Literal["trace", "session"]
    count: int
    mean: dict[str, float]
    any: dict[str, int] = {}
    all: dict[str, int] = {}
    results: str


class Findings(BaseModel):
    """A rate is named `true`, by its label, or `mean` for numbers."""

    unit: str
    is_share: bool
    rates: dict[str, Estimate]
    corrections: list[Correction] = []
    roll_ups: list[RollUp] = []
    not_applicable: dict[str, int] = {}
    """Units by reason."""
    not_applicable_units: str | None = None
