"""What a comparison needs to know about each kind of score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from judgeflow.score.agreement import Floats
from judgeflow.score.tally import halves, label_f1, labels_seen, macro_f1, rmse

# Standard deviations between no change and a drop that a one-sided 5% test finds 80% of the time.
REACH = 1.645 + 0.842


@dataclass(frozen=True)
class Measure:
    name: Literal["macro_f1", "rmse", "ok_rate"]
    of: Callable[[Floats], Floats]
    """The score, from a tally's totals."""
    right_row: Floats
    wrong_row: Floats
    """What an imagined right row and an imagined wrong one add to the totals."""
    detectable_drop: Callable[[float], float | None]
    """From the noise of the difference."""

    def merit(self, totals: Floats) -> Floats:
        """The score, turned so that higher is better."""
        return -self.of(totals) if self.name == "rmse" else self.of(totals)


def f1_measure(base: Floats, new: Floats, *, errors_per_row: int) -> Measure:
    """Macro F1 over the labels seen in either run."""
    labels = labels_seen(base + new)
    hits, errors = halves(base)
    shares = (hits + errors / 2 + labels) / (hits + errors / 2 + labels).sum()
    f1 = label_f1(hits, errors)
    alarm = shares @ (f1 - label_f1(hits, errors + 1)) * (errors_per_row - 1)
    losses = (f1 - label_f1(np.maximum(hits - 1, 0), errors + 1) + alarm) / labels.sum()
    step = float(hits @ losses**2 / (hits @ losses)) if hits @ losses > 0 else 1.0
    # An unseen flip would move the score most on a rare label, so that is where it is imagined.
    rare = labels / (hits + errors / 2 + 1)
    rare /= rare.sum()
    return Measure(
        name="macro_f1",
        of=lambda totals: macro_f1(totals, labels),
        right_row=np.r_[rare, 0 * rare],
        wrong_row=np.r_[0 * rare, errors_per_row * rare],
        detectable_drop=lambda noise: _within(_drop(noise, step), float(macro_f1(base, labels))),
    )


def rmse_measure(base: Floats, *, large_error: float, least_error: float) -> Measure:
    score, rows = float(rmse(base)), float(base[1])

    def detectable_drop(noise: float) -> float:
        # Worked out on the mean squared error, for a judge whose verdicts gain random noise.
        rise = _drop(2 * score * noise, (4 * score**2 + least_error**2) / rows)
        return float(np.sqrt(score**2 + rise) - score)

    return Measure("rmse", rmse, np.array([0.0, 1.0]), np.array([large_error**2, 1.0]), detectable_drop)


def rate_measure(base: Floats) -> Measure:
    return Measure(
        name="ok_rate",
        of=lambda totals: totals[..., 0] / totals[..., 1],
        right_row=np.array([1.0, 1.0]),
        wrong_row=np.array([0.0, 1.0]),
        detectable_drop=lambda noise: _within(_drop(noise, 1 / base[1]), base[0] / base[1]),
    )


def _drop(noise: float, step: float) -> float:
    """A drop is made of rows that each lose `step`, which adds noise: solve drop = REACH * √(noise² + drop * step)."""
    half = REACH**2 * step / 2
    return float(half + np.sqrt(half**2 + (REACH * noise) ** 2))


def _within(drop: float, score: float) -> float | None:
    return drop if drop <= score else None
