"""95% intervals that hold at small sizes, for rare labels and for near-perfect judges."""

import numpy as np

from judgeflow.score.agreement import Floats, Graded, Ints
from judgeflow.score.resample import DRAWS, draw_totals, effective_groups, generator, tail_share
from judgeflow.score.tally import halves, label_f1, labels_seen, mean_tally, row_errors, tally, worst_errors


def f1_interval(graded: Graded) -> tuple[float, float]:
    counted, rng = tally(graded), generator()
    seen = labels_seen(counted.totals())
    hits, errors = halves(draw_totals([counted], graded.groups, rng)[0])
    prior = rng.standard_gamma(1 / seen.sum(), (2, *hits.shape))
    tail = tail_share(effective_groups(graded.groups))
    low = np.quantile(label_f1(hits, errors + prior[0])[:, seen].mean(axis=1), tail)
    return float(low), float(np.quantile(label_f1(hits + prior[1], errors)[:, seen].mean(axis=1), 1 - tail))


def rmse_interval(graded: Graded) -> tuple[float, float]:
    squares = row_errors(graded) ** 2
    low, high = mean_interval(squares, graded.groups, 0, float(np.mean(worst_errors(graded) ** 2)))
    return low**0.5, high**0.5


def mean_interval(values: Floats, groups: Ints, floor: float, ceiling: float) -> tuple[float, float]:
    rng = generator()
    sums, rows = draw_totals([mean_tally(values)], groups, rng)[0].T
    unseen, tail = rng.standard_gamma(0.5, DRAWS), tail_share(effective_groups(groups))
    low = np.quantile((sums + unseen * floor) / (rows + unseen), tail)
    return float(low), float(np.quantile((sums + unseen * ceiling) / (rows + unseen), 1 - tail))
