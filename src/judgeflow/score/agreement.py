"""Verdicts and labels as arrays, and how far apart they are on each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from judgeflow.metrics.scale import Scale

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def disagreement(scale: Scale, table: pa.Table) -> Floats:
    """For each row: 0 where `value` and `label` agree or either is missing; larger is worse.

    It is the size of the error for numbers, the number of wrong labels for multi-label, and otherwise 1.
    """
    apart = distance(scale, encode(scale, table["label"]), encode(scale, table["value"]))
    return np.where(present(table["label"]) & present(table["value"]), apart, 0.0)


def distance(scale: Scale, truth: NDArray[Any], verdicts: NDArray[Any]) -> Floats:
    if scale.is_numeric:
        return np.asarray(np.abs(verdicts - truth), dtype=float)
    differ = truth != verdicts
    return np.asarray(differ.sum(axis=1) if scale.output == "multi_label" else differ, dtype=float)


def label_names(scale: Scale) -> tuple[str, ...]:
    return ("true", "false") if scale.output == "boolean" else scale.labels


def encode(scale: Scale, column: pa.ChunkedArray) -> NDArray[Any]:
    """Numbers as floats, a class as its place in `label_names` (-1 for none), label sets as a matrix of flags."""
    if scale.is_numeric:
        return array(column.cast(pa.float64()), missing=0.0)
    if scale.output == "boolean":
        return array(pc.invert(column.cast(pa.bool_())).cast(pa.int64()), missing=-1)
    names = pa.array(scale.labels, pa.string())
    column = column.cast(scale.arrow_type)
    if scale.output == "categorical":
        return array(pc.index_in(column, names).cast(pa.int64()), missing=-1)
    flags = np.zeros((len(column), len(names)), dtype=bool)
    rows = np.repeat(np.arange(len(column)), array(pc.list_value_length(column), missing=0))
    flags[rows, array(pc.index_in(pc.list_flatten(column), names))] = True
    return flags


def array(column: pa.ChunkedArray, *, missing: object = None) -> NDArray[Any]:
    filled = column if missing is None else column.fill_null(missing)
    return np.asarray(filled.to_numpy(zero_copy_only=False))


def as_floats(values: ArrayLike) -> Floats:
    """NaN where a value is missing."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return array(pa.chunked_array([values]).cast(pa.float64()), missing=np.nan)
    return np.asarray(values, dtype=float)


def present(column: pa.ChunkedArray) -> Flags:
    return array(pc.is_valid(column))


def group_codes(groups: Any, rows: int) -> Ints:
    """Group names as 0, 1, …; a row with no group stands alone."""
    if groups is None or not rows:
        return np.arange(rows)
    column = groups if isinstance(groups, pa.ChunkedArray | pa.Array) else pa.array(groups)
    codes = array(pc.index_in(column, pc.unique(column).drop_null()).cast(pa.int64()), missing=-1).copy()
    alone = codes < 0
    codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    return codes


@dataclass(frozen=True)
class Graded:
    """The rows that count towards a score: labelled, and either judged or failed."""

    scale: Scale
    truth: NDArray[Any]
    verdicts: NDArray[Any]
    failed: Flags
    groups: Ints

    @classmethod
    def of(cls, scale: Scale, table: pa.Table) -> "Graded":
        """Every row of a table that `gradable` has filtered."""
        judged = array(pc.equal(table["status"], "ok")) & present(table["value"])
        verdicts = encode(scale, table["value"]).copy()
        verdicts[~judged] = -1 if scale.output in ("boolean", "categorical") else 0
        groups = group_codes(table["group"] if "group" in table.column_names else None, len(table))
        return cls(scale, encode(scale, table["label"]), verdicts, ~judged, groups)

    def __len__(self) -> int:
        return len(self.failed)

    def judged(self) -> "Graded":
        if not self.failed.any():
            return self
        kept = ~self.failed
        groups = np.unique(self.groups[kept], return_inverse=True)[1]
        return Graded(self.scale, self.truth[kept], self.verdicts[kept], self.failed[kept], groups)


def gradable(table: pa.Table) -> Flags:
    """Which rows have a label, and should have had a verdict."""
    applies: Flags = array(pc.not_equal(table["status"].cast(pa.string()), "not_applicable"))
    return present(table["label"]) & applies
