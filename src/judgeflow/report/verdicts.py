"""What the run page draws from the verdicts: how each row stands against its label, and the charts' counts."""

from collections import Counter
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from judgeflow.judge.protocol import Status
from judgeflow.metrics.scale import Scale

# Two fractions hardly ever match exactly, so a disagreement is a gap wider than this.
PERCENTAGE_TOLERANCE = 0.1
MOST_BARS = 12
SCATTER_CELLS = 60


class Standing(IntEnum):
    """In the order shown."""

    DISAGREES = 0
    FAILED = 1
    AGREES = 2
    UNLABELLED = 3
    TUNED_ON = 4
    NOT_APPLICABLE = 5


class Dot(NamedTuple):
    label: float
    value: float
    rows: int


def gaps(scale: Scale, value: pa.Array, label: pa.Array) -> NDArray[np.float64]:
    """How far each verdict is from its label: 0 or 1 for classes, and NaN where either is missing."""
    if scale.is_numeric:
        gap = pc.abs(pc.subtract(value, label))
    elif scale.output == "multi_label":
        gap = pc.not_equal(pc.binary_join(value, "\0"), pc.binary_join(label, "\0"))
    else:
        gap = pc.not_equal(value, label)
    return np.asarray(gap.cast(pa.float64()))


def disagrees(scale: Scale, gap: NDArray[np.float64]) -> NDArray[np.bool_]:
    return gap > (PERCENTAGE_TOLERANCE + 1e-9 if scale.output == "percentage" else 0)


def standings(scale: Scale, status: pa.Array, gap: NDArray[np.float64], tuned: NDArray[np.bool_]) -> NDArray[np.int8]:
    cases = {
        Standing.NOT_APPLICABLE: np.asarray(pc.equal(status, Status.NOT_APPLICABLE.value)),
        Standing.FAILED: np.asarray(pc.not_equal(status, Status.OK.value)),
        Standing.UNLABELLED: np.isnan(gap),
        Standing.TUNED_ON: tuned,
        Standing.DISAGREES: disagrees(scale, gap),
    }
    return np.select(list(cases.values()), list(cases), Standing.AGREES).astype(np.int8)


def distribution(scale: Scale, value: pa.ChunkedArray) -> list[tuple[str, int]]:
    """How many rows got each verdict; numbers of many values are put in ranges."""
    given = pc.list_flatten(value) if scale.output == "multi_label" else value.drop_null()
    if not scale.is_numeric:
        counts = Counter({scale.format(item["values"]): item["counts"] for item in pc.value_counts(given).to_pylist()})
        return sorted(((name, counts[name]) for name in scale.labels or ("true", "false")), key=lambda bar: -bar[1])
    numbers = np.asarray(given)
    if scale.output == "percentage":
        tenths = np.bincount(np.minimum(numbers * 10 + 1e-9, 9).astype(int), minlength=10)
        return [(f"{10 * index}–{10 * index + 10}%", int(rows)) for index, rows in enumerate(tenths)]
    low, high = scale.range or (0, int(numbers.max(initial=0)))
    width = -((low - high - 1) // MOST_BARS)
    starts = range(low, high + 1, width)
    return [
        (f"{start:,}" if width == 1 else f"{start:,}–{min(start + width - 1, high):,}", int(rows))
        for start, rows in zip(starts, np.bincount((numbers - low) // width, minlength=len(starts)), strict=True)
    ]


def scatter(value: NDArray[np.float64], label: NDArray[np.float64]) -> list[Dot]:
    """Rows that fall on nearly the same spot share a dot at their mean, so that the chart's size is bounded."""
    if not len(value):
        return []
    low, high = min(value.min(), label.min()), max(value.max(), label.max())
    column, row = (np.rint((side - low) * (SCATTER_CELLS / (high - low or 1))).astype(int) for side in (label, value))
    cell = column * (SCATTER_CELLS + 1) + row
    rows, labels, values = np.bincount(cell), np.bincount(cell, label), np.bincount(cell, value)
    return [Dot(labels[at] / rows[at], values[at] / rows[at], int(rows[at])) for at in np.flatnonzero(rows)]
