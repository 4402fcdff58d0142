"""Both scores are functions of sums over rows, so resampling a run is reweighting a small matrix.

Macro F1 has two columns a label: hits, then errors (misses and false alarms). RMSE has squared error and rows.
"""

from dataclasses import dataclass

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
    """What each row adds to the score, with failed rows counted as wrong. `ceiling` overrides `highest`."""
    if graded.scale.is_numeric:
        return mean_tally(row_errors(graded, ceiling) ** 2)
    labels = len(label_names(graded.scale))
    if graded.scale.output == "multi_label":
        (hit_rows, hit_labels), (error_rows, error_labels) = _label_set_cells(graded)
    else:
        right = graded.truth == graded.verdicts
        hit_rows, missed, alarmed = map(np.flatnonzero, (right, ~right, ~right & ~graded.failed))
        hit_labels, error_rows = graded.truth[hit_rows], np.r_[missed, alarmed]
        error_labels = np.r_[graded.truth[missed], graded.verdicts[alarmed]]
    rows = np.r_[hit_rows, error_rows]
    return Tally(rows, np.r_[hit_labels, labels + error_labels], np.ones(len(rows)), 2 * labels)


def mean_tally(values: Floats) -> Tally:
    return dense_tally(np.c_[values, np.ones(len(values))])


def dense_tally(lines: Floats) -> Tally:
    rows, columns = _cells(lines != 0)
    return Tally(rows, columns, lines[rows, columns], lines.shape[1])


def _label_set_cells(graded: Graded) -> tuple[tuple[Ints, Ints], tuple[Ints, Ints]]:
    wrong = graded.truth != graded.verdicts
    if graded.failed.any():
        # A row labelled [] has nothing to miss, so its failure is a false alarm of the commonest label.
        wrong[graded.failed & ~graded.truth.any(axis=1), graded.truth.sum(axis=0).argmax()] = True
    return _cells(graded.truth & graded.verdicts), _cells(wrong)


def _cells(flags: Flags) -> tuple[Ints, Ints]:
    rows, columns = np.divmod(np.flatnonzero(flags), flags.shape[1])
    return rows, columns


def row_errors(graded: Graded, ceiling: float | None = None) -> Floats:
    """How wrong each row is. A failed one has the worst error for numbers, and otherwise at least 1."""
    apart = distance(graded.scale, graded.truth, graded.verdicts)
    worst = worst_errors(graded, ceiling) if graded.scale.is_numeric else np.maximum(apart, 1)
    return np.where(graded.failed, worst, apart)


def errors_per_row(scale: Scale) -> int:
    """A wrong class is a miss and a false alarm; a wrong label in a set is one or the other."""
    return 1 if scale.output == "multi_label" else 2


def highest(graded: Graded) -> float:
    """The top of the scale. A count has none, so it is the largest label or verdict."""
    if graded.scale.output != "count":
        return graded.scale.bounds[1]
    return float(max(graded.truth.max(), graded.verdicts.max(), 1))


def worst_errors(graded: Graded, ceiling: float | None = None) -> Floats:
    """How far each label is from the farther end of the scale."""
    top = highest(graded) if ceiling is None else ceiling
    return np.asarray(np.maximum(graded.truth - graded.scale.bounds[0], top - graded.truth))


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
