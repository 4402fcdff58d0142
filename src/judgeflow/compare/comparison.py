"""The result of a comparison, as plain data that is cheap to load."""

from typing import Literal

from judgeflow.metrics.scale import Value
from judgeflow.score.scorecard import Figures

ALPHA = 0.05
LISTED = 1000
Verdict = Literal["worse", "better", "inconclusive"]


class Difference(Figures):
    """New minus base, with its 95% interval."""

    value: float
    low: float
    high: float


class Flip(Figures):
    """A row on which one run did better than the other. A failed row has no value, and its status says why."""

    row_id: str | None
    base_row: int
    new_row: int
    """Places in the two results tables, from 0."""
    label: Value | None
    base: Value | None
    new: Value | None
    base_status: str
    new_status: str


class Comparison(Figures):
    """Two runs on the rows they share, with failed rows counted as wrong."""

    verdict: Verdict
    difference: Difference
    p_value: float
    """One-sided: `p_better` if that is the verdict, and otherwise `p_worse`."""
    rows: int
    name: Literal["macro_f1", "rmse", "ok_rate"]
    base: float
    new: float
    p_worse: float
    p_better: float
    groups: int
    detectable_drop: float | None
    """The drop that these rows would show four times in five; None if they are too few to show any."""
    only_base: int = 0
    only_new: int = 0
    """Labelled rows with no partner of the same content and label."""
    failed_base: int = 0
    failed_new: int = 0
    worsened: int = 0
    improved: int = 0
    worsened_rows: list[Flip] = []
    improved_rows: list[Flip] = []
    """The largest changes first; the counts above include rows past the end of these lists."""
    notes: list[str] = []


class Change(Figures):
    """One way in which two runs were set up differently."""

    what: str
    base: str
    new: str


class RunComparison(Comparison):
    """As `judgeflow compare --json` prints it."""

    base_run: str
    new_run: str
    changes: list[Change]
    metrics: dict[str, Comparison] = {}
    """For agent evaluations: each metric's share of passing answers."""
    report: str | None = None
