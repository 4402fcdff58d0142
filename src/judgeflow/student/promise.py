"""The cascade's promise: a confidence above which a student's answers agree with the reference often enough.

Thresholds are fixed before the test rows are looked at, and tried from the strictest down until one fails. That is
fixed-sequence testing, so trying many costs none of the 90% confidence (Jung, Brahman and Choi, "Trust or Escalate").
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import bdtr

from judgeflow.metrics.scale import Scale
from judgeflow.report.verdicts import tolerance
from judgeflow.score.agreement import Flags, Ints, distance

RISK = 0.1
STEPS = 50


def agree(scale: Scale, truth: NDArray[Any], verdicts: NDArray[Any]) -> Flags:
    """Whether encoded values are the same; percentages agree within 0.1."""
    return distance(scale, truth, verdicts) <= tolerance(scale)


def too_many_misses(misses: int, rows: int, agreement: float) -> bool:
    """Whether the exact binomial bound fails to show that the rows' source agrees this often."""
    return not rows or bool(bdtr(misses, rows, 1 - agreement) > RISK)


def fewest_rows(agreement: float) -> int:
    """How many rows it takes to make the promise when none of them is a miss: 45 for 95%."""
    return math.ceil(math.log(RISK) / math.log(agreement))


def one_per_group(groups: Ints) -> Ints:
    """The place of one random row of each group, since a binomial bound needs independent rows."""
    order = np.random.default_rng(0).permutation(len(groups))
    return order[np.unique(groups[order], return_index=True)[1]]


@dataclass(frozen=True)
class Threshold:
    """`share` of the test rows reached it. On those, the student agreed this often with the teacher, if it had one."""

    confidence: float
    share: float
    teacher_agreement: float


class Evidence(BaseModel):
    """For each of the fixed thresholds, strictest first: the test rows that reach it, and the misses among them."""

    thresholds: list[float]
    rows: list[int]
    misses: list[int]
    teacher_misses: list[int]

    @classmethod
    def gather(
        cls,
        training_confidence: NDArray[Any],
        confidence: NDArray[Any],
        agreed: Flags,
        groups: Ints,
        with_teacher: Flags,
    ) -> "Evidence":
        """The thresholds are quantiles of the training rows' confidence; the other arguments are of the test rows."""
        thresholds = np.quantile(training_confidence, np.linspace(1, 0, STEPS + 1)[1:])
        thresholds[-1] = 0
        counted = one_per_group(groups)
        reached = confidence[counted] >= thresholds[:, None]
        return cls(
            thresholds=thresholds.tolist(),
            rows=reached.sum(axis=1).tolist(),
            misses=(reached & ~agreed[counted]).sum(axis=1).tolist(),
            teacher_misses=(reached & ~with_teacher[counted]).sum(axis=1).tolist(),
        )

    @property
    def groups(self) -> int:
        return self.rows[-1]

    def threshold(self, agreement: float) -> Threshold | None:
        """The lowest threshold that keeps the promise, or None if the LLM must answer every row."""
        # A threshold that few rows reach would fail for want of rows and end the search. Where to start depends on
        # the number of groups alone, never on the answers.
        first = min(math.ceil(STEPS * 2 * fewest_rows(agreement) / max(self.groups, 1)), STEPS) - 1
        found = None
        for step in range(first, STEPS):
            if too_many_misses(self.misses[step], self.rows[step], agreement):
                break
            rows = self.rows[step]
            found = Threshold(self.thresholds[step], rows / self.groups, 1 - self.teacher_misses[step] / rows)
        return found
