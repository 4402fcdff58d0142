"""A rate or a mean with its interval: as the judge gave it, or corrected for the judge's errors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from judgeflow.score.agreement import Floats, Ints, as_floats, group_codes
from judgeflow.score.intervals import mean_interval
from judgeflow.score.resample import DRAWS, clump, draw_totals, generator, tail_share
from judgeflow.score.scorecard import Estimate
from judgeflow.score.tally import dense_tally

Bounds = tuple[float, float]

FEWEST_LABELS = 10
# Sensitivity + specificity - 1 is what Rogan-Gladen divides by: 0 is a coin toss, 1 a perfect judge.
LEAST_SKILL = 0.2


def mean_estimate(values: ArrayLike, groups: Any = None, *, bounds: Bounds | None = (0, 1)) -> Estimate:
    """The mean of numbers, or the share of true among booleans. Missing values are left out.

    `groups` names each value's group. Give `bounds=None` for a count, whose scale has no top.
    """
    (numbers,), codes = _complete([values], groups)
    if not len(numbers):
        return _declined(0, "There are no values.")
    return _estimate(numbers.mean(), *mean_interval(numbers, codes, *_ends(bounds, numbers)), len(numbers))


def ppi_estimate(
    verdicts: ArrayLike, labels: ArrayLike, groups: Any = None, *, bounds: Bounds | None = (0, 1)
) -> Estimate:
    """The true mean by PPI++ (Angelopoulos, Duchi and Zrnic, 2023). `rows` counts the labelled rows.

    `labels` is as long as `verdicts`, and is missing except on a random sample. The estimate is that sample's
    mean, moved by how far its verdicts are from everyone's, times a weight from 0 to 1 that is fitted to make the
    interval narrowest. A useless judge gets no weight, so the estimate stays valid however bad the judge is.
    """
    truth, said = as_floats(labels), as_floats(verdicts)
    known = ~np.isnan(truth)
    if known.sum() < FEWEST_LABELS:
        return _declined(int(known.sum()), f"Only {known.sum()} rows are labelled; label at least {FEWEST_LABELS}.")
    # Any stand-in for a missing verdict is valid here, and dropping those rows would leave the hard ones out.
    said = np.nan_to_num(said, nan=0.0 if np.isnan(said).all() else float(np.nanmean(said)))
    codes, rng = group_codes(groups, len(said)), generator()
    floor, ceiling = _ends(bounds, np.r_[said, truth[known]])
    lines = _ppi_lines(said, np.nan_to_num(truth), known.astype(float))
    (drawn,) = draw_totals([dense_tally(lines)], codes, rng)
    weight = clump(truth[known] - said[known], codes[known], ceiling - floor)
    typical = np.quantile(said, [0.0, 1.0])
    unseen = weight * rng.standard_gamma(0.3, (DRAWS, 2))
    tail = tail_share(codes[known])
    low, high = (
        np.quantile(_ppi(drawn + unseen @ _ppi_lines(typical, np.full(2, end), np.ones(2))), share)
        for end, share in ((floor, tail), (ceiling, 1 - tail))
    )
    value, low, high = np.clip([_ppi(lines.sum(axis=0)), low, high], floor, ceiling)
    return _estimate(value, low, high, int(known.sum()))


def _ppi_lines(said: Floats, truth: Floats, known: Floats) -> Floats:
    labelled = [known, known * said, known * truth, known * said**2, known * said * truth]
    return np.column_stack([np.ones(len(said)), said, *labelled])


def _ppi(totals: Floats) -> Floats:
    rows, all_said, labelled = totals.T[:3]
    said, truth, squares, products = totals.T[3:] / labelled
    weight = np.clip((products - said * truth) / np.maximum(squares - said**2, 1e-12), 0, 1)
    return np.asarray(truth + weight * (all_said / rows - said))


def rogan_gladen_estimate(
    verdicts: ArrayLike,
    groups: Any = None,
    *,
    test_labels: ArrayLike,
    test_verdicts: ArrayLike,
    test_groups: Any = None,
) -> Estimate:
    """The true share of true: (raw rate + specificity - 1) / (sensitivity + specificity - 1).

    Sensitivity and specificity come from a labelled test of the same judge, and are assumed to hold for these
    rows too. The interval carries the uncertainty of both the rows and the test (Rogan and Gladen, 1978).
    """
    (said,), codes = _complete([verdicts], groups)
    (truth, tested), test_codes = _complete([test_labels, test_verdicts], test_groups)
    if not len(said):
        return _declined(0, "There are no verdicts.")
    if (fewer := int(min(truth.sum(), len(truth) - truth.sum()))) < FEWEST_LABELS:
        return _declined(len(said), f"The test has {fewer} rows of one class; it needs {FEWEST_LABELS} of each.")
    rng = generator()
    (raw,) = _draw_shares(said, np.ones((len(said), 1)), codes, rng)
    caught, false_alarms = _draw_shares(tested, np.c_[truth, 1 - truth], test_codes, rng)
    sensitivity, alarm_rate = tested[truth == 1].mean(), tested[truth == 0].mean()
    tail = min(tail_share(codes), tail_share(test_codes))
    if sensitivity - alarm_rate < LEAST_SKILL or np.quantile(caught - false_alarms, 0.025) <= 0.05:
        return _declined(
            len(said),
            f"The judge is too near chance to correct for: in the test it said true on {sensitivity:.0%} of true "
            f"rows and on {alarm_rate:.0%} of false ones ({len(truth):,} rows). Improve it, or label a sample.",
        )
    corrected = (raw - false_alarms) / np.maximum(caught - false_alarms, 1e-9)
    if not np.mean(corrected > 0) > 0.001 or not np.mean(corrected < 1) > 0.001:
        return _declined(
            len(said),
            f"A judge with the test's error rates says true on {alarm_rate:.0%} to {sensitivity:.0%} of any rows, "
            f"but here it did on {said.mean():.0%}. Those rates do not hold for these rows; label a sample of them.",
        )
    value = (said.mean() - alarm_rate) / (sensitivity - alarm_rate)
    value, low, high = np.clip([value, *np.quantile(corrected, [tail, 1 - tail])], 0, 1)
    return _estimate(value, low, high, len(said))


def _draw_shares(said: Floats, classes: Floats, codes: Ints, rng: np.random.Generator) -> Floats:
    """Draws of the share of true verdicts in each class, with half an imagined row on either side."""
    tallies = [dense_tally(classes * part[:, None]) for part in (said, 1 - said)]
    weight = clump(said - classes @ (said @ classes / classes.sum(axis=0)), codes)
    yes, no = (drawn + weight * rng.standard_gamma(0.5, drawn.shape) for drawn in draw_totals(tallies, codes, rng))
    return (yes / (yes + no)).T


def _complete(columns: list[ArrayLike], groups: Any) -> tuple[Floats, Ints]:
    """The rows that have a value in every column, and their groups."""
    numbers = np.array([as_floats(column) for column in columns])
    kept = ~np.isnan(numbers).any(axis=0)
    return numbers[:, kept], np.unique(group_codes(groups, len(kept))[kept], return_inverse=True)[1]


def _ends(bounds: Bounds | None, numbers: Floats) -> Bounds:
    return bounds or (0.0, float(numbers.max() + max(numbers.std(), 1)))


def _estimate(value: float, low: float, high: float, rows: int) -> Estimate:
    return Estimate(value=value, low=min(low, value), high=max(high, value), rows=rows)


def _declined(rows: int, reason: str) -> Estimate:
    return Estimate(value=None, low=None, high=None, rows=rows, reason=reason)
