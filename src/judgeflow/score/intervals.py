"""95% intervals that hold at small sizes, for rare labels and for near-perfect judges.

Resampling alone cannot produce a mistake that the sample lacks, so each end of an interval also counts a fraction
of an imagined row that pulls its way. The fractions were set by the simulation in benchmarks/interval_coverage.py.
"""

import numpy as np
from scipy.special import betaincinv

from judgeflow.score.agreement import Flags, Floats, Graded, Ints
from judgeflow.score.resample import DRAWS, TAIL, clump, draw_totals, effective_groups, generator, tail_share
from judgeflow.score.tally import (
    errors_per_row,
    halves,
    label_f1,
    labels_seen,
    mean_tally,
    row_errors,
    tally,
    worst_errors,
)

UNSEEN_ROW = 0.5
# Imagined rows of each label that go as the rare labels do. A label with one row would otherwise look certain.
LABEL_PRIOR = 0.55
# F1 from a few rows runs low. Imagined hits undo that: in part for the lower end, more for the upper.
DEBIAS = (0.15, 0.55)
# A label that never came up is allowed for if it could be this many times rarer than the average label.
RARITY = 25


def f1_interval(graded: Graded) -> tuple[float, float]:
    """The interval of macro F1."""
    counted, rng = tally(graded), generator()
    totals = counted.totals()
    hits, errors = halves(draw_totals([counted], graded.groups, rng)[0])
    labels = hits.shape[1]
    averaged = _labels_averaged(graded, labels_seen(totals), rng)
    weight = clump(np.minimum(row_errors(graded), 1), graded.groups)
    unseen_row = rng.standard_gamma(UNSEEN_ROW, (DRAWS, 1)) * errors_per_row(graded.scale) / labels
    # With two classes, every mistake is an error of both.
    error_shape = (DRAWS, 1 if labels == errors_per_row(graded.scale) else labels)
    tail = tail_share(graded.groups)
    limits = []
    for rate, debias, mistake, share in zip(
        _rare_hit_rates(totals), DEBIAS, (unseen_row, 0), (tail, 1 - tail), strict=True
    ):
        lift = debias * max(1 - 2 / labels, 0) * 2 * rate / (1 + rate)
        more_hits = rng.standard_gamma(LABEL_PRIOR * rate + lift, hits.shape)
        more_errors = rng.standard_gamma(LABEL_PRIOR * (1 - rate), error_shape) + mistake
        f1 = label_f1(hits + weight * more_hits, errors + weight * more_errors)
        limits.append(float(np.quantile(f1.mean(axis=1, where=averaged), share)))
    return limits[0], limits[1]


def _labels_averaged(graded: Graded, seen: Flags, rng: np.random.Generator) -> Flags:
    """For each draw, the labels seen, and each other label with the chance that a rare one would be missed."""
    chance = 1 if graded.scale.output == "boolean" else np.exp(-effective_groups(graded.groups) / RARITY / len(seen))
    return np.asarray(seen | (rng.random((DRAWS, len(seen))) < chance))


def _rare_hit_rates(totals: Floats) -> Floats:
    """A low and a high guess at hits / (hits + errors) for a rare label, from all labels, the rarest counting most."""
    hits, errors = (half[labels_seen(totals)] for half in halves(totals))
    weights = 1 / (hits + errors)
    labels, rate = weights.sum() ** 2 / (weights @ weights), np.average(hits * weights, weights=weights)
    return np.asarray(betaincinv(labels * rate + 0.5, labels * (1 - rate) + 0.5, [0.1, 0.9]))


def rmse_interval(graded: Graded) -> tuple[float, float]:
    """The interval of RMSE. Its upper end allows for a blunder that the sample happens to lack."""
    squares, rng = row_errors(graded) ** 2, generator()
    if graded.scale.output == "count":
        blunder = max((squares.max() ** 0.5 + 1) ** 2, 4 * graded.truth.var())
    else:
        blunder = np.mean(worst_errors(graded) ** 2)
    sums, rows = draw_totals([mean_tally(squares)], graded.groups, rng)[0].T
    wrong, right = clump(squares, graded.groups, blunder) * rng.standard_gamma([UNSEEN_ROW, 0.15], (DRAWS, 2)).T
    high = np.quantile((sums + wrong * blunder) / (rows + wrong), 1 - tail_share(graded.groups))
    # That allowance leaves the upper end seldom passed, so the lower end takes some of its share of the 5%.
    spare = np.clip(2 * TAIL - np.mean(sums / rows > high), TAIL, 0.04)
    low = np.quantile(sums / (rows + right), tail_share(graded.groups, spare))
    return float(low**0.5), float(high**0.5)


def mean_interval(values: Floats, groups: Ints, floor: float, ceiling: float) -> tuple[float, float]:
    """The interval of the mean of values that lie between `floor` and `ceiling`."""
    rng, tail = generator(), tail_share(groups)
    sums, rows = draw_totals([mean_tally(values)], groups, rng)[0].T
    unseen = clump(values, groups, ceiling - floor) * rng.standard_gamma(0.7, DRAWS)
    low = np.quantile((sums + unseen * floor) / (rows + unseen), tail)
    return float(low), float(np.quantile((sums + unseen * ceiling) / (rows + unseen), 1 - tail))
