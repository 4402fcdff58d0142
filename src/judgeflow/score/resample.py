"""The Bayesian bootstrap over groups of rows: each draw gives every group a random positive weight."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, stdtrit

from judgeflow.score.agreement import Floats, Ints
from judgeflow.score.tally import Tally

DRAWS = 2000
MAX_UNITS = 1000
TAIL = 0.025
# From this many independent rows, the imagined rows of an interval are caution enough.
MANY_ROWS = 20


def generator() -> np.random.Generator:
    """Always the same stream, so that the same rows give the same figures."""
    return np.random.default_rng(95)


def units_of(groups: Ints) -> tuple[Ints, int]:
    """Each row's unit of resampling, and how many units there are.

    Past `MAX_UNITS`, groups are dealt at random into that many units. These are as independent as the groups were,
    and the cost stops growing with the data.
    """
    count = int(groups.max()) + 1
    if count <= MAX_UNITS:
        return groups, count
    return (generator().permutation(count) % MAX_UNITS)[groups], MAX_UNITS


def draw_totals(tallies: Sequence[Tally], groups: Ints, rng: np.random.Generator) -> list[Floats]:
    """`DRAWS` plausible totals of each tally, all under the same weights."""
    units = units_of(groups)
    lines, repeats = distinct_lines(np.hstack([tally.by_unit(*units) for tally in tallies]))
    drawn = rng.standard_gamma(repeats, (DRAWS, len(repeats))) @ lines
    return np.split(drawn, np.cumsum([tally.width for tally in tallies])[:-1], axis=1)


def distinct_lines(matrix: Floats) -> tuple[Floats, Ints]:
    """Each distinct line and how often it occurs; equal lines can share one random number."""
    whole = np.ascontiguousarray(matrix).view(f"V{matrix.shape[1] * matrix.itemsize}").ravel()
    _, first, repeats = np.unique(whole, return_index=True, return_counts=True)
    return matrix[first], repeats


def effective_groups(groups: Ints) -> float:
    """Kish's count of groups, which is lower when a few large ones hold most rows."""
    return float(len(groups) ** 2 / np.square(np.bincount(groups)).sum())


def tail_share(groups: Ints, tail: float = TAIL) -> float:
    """The share of draws to cut from each end. With few groups the draws spread too little, so fewer are cut."""
    count = effective_groups(groups)
    if count == len(groups) >= MANY_ROWS:
        return tail
    freedom = max(count - 1, 1)
    return float(ndtr(stdtrit(freedom, tail) * np.sqrt((freedom + 2) / freedom)))


def clump(values: Floats, groups: Ints, surprise: float = 1.0) -> float:
    """How many rows tend to go wrong together: from 1 up to the size of a group.

    It is the design effect of `values`, starting from one imagined group that is off by `surprise` on every row.
    So until the data show otherwise, a whole group may fail at once.
    """
    size = len(groups) / effective_groups(groups)
    residuals, imagined = values - values.mean(), max(surprise**2, 1e-300)
    between = np.square(np.bincount(groups, residuals)).sum()
    return float(np.clip((between + size * imagined) / (np.square(residuals).sum() + imagined), 1, max(size, 1)))
