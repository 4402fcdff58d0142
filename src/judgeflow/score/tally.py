"""Both scores are functions of sums over rows, so resampling a run is reweighting a small matrix.

Macro F1 has two columns a label: hits, then errors (misses and false alarms). RMSE has squared error and rows.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import Flags, Floats, Graded, Ints, distance, label_names


@dataclass(frozen=True)
class Tally:
    """A sparse matrix: row `rows[i]` adds `amounts[i]` to column `columns[i]`."""

    rows: Ints
    columns: Ints
    amounts: Floats
    width: int

    def totals(self) -> Floats:
        return np.bincount(self.columns, self.amounts, self.width).astype(float)

    def by_unit(self, unit_of_row: Ints, units: int) -> Floats:
        """The sums of each unit, one line each."""
        cells = unit_of_row[self.rows] * self.width + self.columns
        return np.bincount(cells, self.amounts, units * self.width).astype(float).reshape(units, self.width)


def tally(graded: Graded, *, ceiling: float | None = None) -> Tally:
    """What each row adds to the score. `ceiling` overrides `highest`.

    Failed rows get the worst verdicts that they could have had, so that no answer scores less than none. That is
    within what the run shows: its labels, its largest set of labels and its largest count.
    """
    if graded.scale.is_numeric:
        return mean_tally(row_errors(graded, ceiling) ** 2)
    labels = len(label_names(graded.scale))
    if graded.scale.output == "multi_label":
        hit_rows, hit_labels = _cells(graded.truth & graded.verdicts)
        error_rows, error_labels = _cells(graded.truth != graded.verdicts)
    else:
        right = graded.truth == graded.verdicts
        hit_rows, missed, alarmed = map(np.flatnonzero, (right, ~right, ~right & ~graded.failed))
        hit_labels, error_rows = graded.truth[hit_rows], np.r_[missed, alarmed]
        error_labels = np.r_[graded.truth[missed], graded.verdicts[alarmed]]
    rows = np.r_[hit_rows, error_rows]
    counted = Tally(rows, np.r_[hit_labels, labels + error_labels], np.ones(len(rows)), 2 * labels)
    return _with_worst_alarms(counted, graded, int(ceiling or highest(graded))) if graded.failed.any() else counted


def _with_worst_alarms(counted: Tally, graded: Graded, most_each: int) -> Tally:
    """Failed rows have missed their labels. They also raise the false alarms that cost macro F1 the most."""
    failed, totals = np.flatnonzero(graded.failed), counted.totals()
    truth, seen = graded.truth[failed], labels_seen(totals)
    is_false = ~truth if graded.scale.output == "multi_label" else truth[:, None] != np.arange(len(seen))
    if seen.sum() >= errors_per_row(graded.scale):
        is_false &= seen
    room, (hits, errors) = is_false.sum(axis=0), halves(totals)

    def losses(label: int) -> Iterator[tuple[float, int]]:
        """What each further false alarm does to the label's F1. The first does the most."""
        f1 = label_f1(hits[label], errors[label] + np.arange(room[label] + 1))
        return ((change, label) for change in np.diff(f1))

    worst = islice(heapq.merge(*map(losses, range(len(seen)))), np.minimum(is_false.sum(axis=1), most_each).sum())
    alarms = np.bincount(np.fromiter((label for _, label in worst), int), minlength=len(seen))
    # The rows that could have raised a label's alarms share them, so that their order does not matter.
    places, labels = _cells(is_false & (alarms > 0))
    rows, columns = np.r_[counted.rows, failed[places]], np.r_[counted.columns, len(seen) + labels]
    return Tally(rows, columns, np.r_[counted.amounts, alarms[labels] / room[labels]], counted.width)


def mean_tally(values: Floats) -> Tally:
    return dense_tally(np.c_[values, np.ones(len(values))])


def dense_tally(lines: Floats) -> Tally:
    rows, columns = _cells(lines != 0)
    return Tally(rows, columns, lines[rows, columns], lines.shape[1])


def _cells(flags: Flags) -> tuple[Ints, Ints]:
    rows, columns = np.divmod(np.flatnonzero(flags), flags.shape[1])
    return rows, columns


def row_errors(graded: Graded, ceiling: float | None = None) -> Floats:
    """How wrong each row is. A failed one has the worst error."""
    return np.where(graded.failed, worst_errors(graded, ceiling), distance(graded.scale, graded.truth, graded.verdicts))


def errors_per_row(scale: Scale) -> int:
    """A wrong class is a miss and a false alarm; a wrong label in a set is one or the other."""
    return 1 if scale.output == "multi_label" else 2


def highest(graded: Graded) -> float:
    """The top of the scale. For a count it is the largest label or verdict, and for sets the largest one's size."""
    if graded.scale.output == "multi_label":
        return float(max(graded.truth.sum(axis=1).max(), graded.verdicts.sum(axis=1).max(), 1))
    if graded.scale.output == "count":
        return float(max(graded.truth.max(), graded.verdicts.max(), 1))
    return graded.scale.bounds[1] if graded.scale.is_numeric else 1.0


def worst_errors(graded: Graded, ceiling: float | None = None) -> Floats:
    """How far each label is from the verdict that is farthest from it."""
    top = highest(graded) if ceiling is None else ceiling
    if graded.scale.is_numeric:
        return np.asarray(np.maximum(graded.truth - graded.scale.bounds[0], top - graded.truth))
    if graded.scale.output == "multi_label":
        return np.asarray(np.minimum(graded.truth.sum(axis=1) + top, len(graded.scale.labels)))
    return np.ones(len(graded))


def halves(totals: Floats) -> tuple[Floats, Floats]:
    """The hits and the errors of each label."""
    labels = totals.shape[-1] // 2
    return totals[..., :labels], totals[..., labels:]


def labels_seen(totals: Floats) -> Flags:
    hits, errors = halves(totals)
    return hits + errors > 0


def label_f1(hits: Floats, errors: Floats) -> Floats:
    """0 for a label with neither hits nor errors."""
    return 2 * hits / np.maximum(2 * hits + errors, 1e-300)


def macro_f1(totals: Floats, labels: Flags) -> Floats:
    """The mean F1 of a fixed set of labels, for each line of totals."""
    return np.asarray(label_f1(*halves(totals)) @ (labels / labels.sum()))


def rmse(totals: Floats) -> Floats:
    return np.sqrt(np.maximum(totals[..., 0], 0) / totals[..., 1])
