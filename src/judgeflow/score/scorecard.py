"""The figures of a scored run, as plain data that is cheap to load."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Figures(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Score(Figures):
    """Macro F1 or RMSE with its 95% interval. An undefined score has no value, and a reason."""

    name: Literal["macro_f1", "rmse"]
    value: float | None
    low: float | None
    high: float | None
    rows: int
    reason: str | None = None


class LabelScore(Figures):
    label: str
    precision: float | None
    recall: float | None
    f1: float | None
    support: int


class Confusion(Figures):
    """`counts[i][j]` rows have the truth `labels[i]` and the verdict `labels[j]`."""

    labels: list[str]
    counts: list[list[int]]


class Scorecard(Figures):
    """Everything measured on the rows that have both a label and a verdict."""

    score: Score
    with_failures: Score | None = None
    """The score with failed rows counted as wrong; set when a labelled row failed."""
    baseline: float | None = None
    """The score of always giving `baseline_guess`: the commonest label, or the mean."""
    baseline_guess: str | None = None
    groups: int = 0
    """How many independent groups the interval rests on."""
    per_label: list[LabelScore] = []
    confusion: Confusion | None = None
    accuracy: float | None = None
    kappa: float | None = None
    mae: float | None = None
    bias: float | None = None
    rank_correlation: float | None = None

    @property
    def ranked(self) -> Score:
        """The score for gates and rankings, in which failed rows count as wrong."""
        return self.with_failures or self.score


class Estimate(Figures):
    """A share or a mean with its 95% interval. One that cannot be given has no value, and a reason."""

    value: float | None
    low: float | None
    high: float | None
    rows: int
    reason: str | None = None
