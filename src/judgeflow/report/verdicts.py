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
from judgeflow.score.agreement import Flags, Floats, disagreement, present
from judgeflow.score.scorecard import Confusion

# Two fractions hardly ever match exactly, so a disagreement is a gap wider than this.
PERCENTAGE_TOLERANCE = 0.1
MOST_BARS = 12
MOST_MIX_UPS = 30
SCATTER_CELLS = 50
# Label sets become a matrix of rows by labels, so they are compared a slice at a time.
SLICE_ROWS = 50_000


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


def tolerance(scale: Scale) -> float:
    """The widest gap that still counts as agreement."""
    return PERCENTAGE_TOLERANCE + 1e-9 if scale.output == "percentage" else 0


def standings(scale: Scale, table: pa.Table, tuned: Flags) -> tuple[NDArray[np.int8], Floats]:
    """Each row's standing, and how far its verdict is from its label."""
    gap = np.concatenate([disagreement(scale, table.slice(at, SLICE_ROWS)) for at in range(0, len(table), SLICE_ROWS)])
    cases = {
        Standing.NOT_APPLICABLE: np.asarray(pc.equal(table["status"], Status.NOT_APPLICABLE.value)),
        Standing.FAILED: np.asarray(pc.not_equal(table["status"], Status.OK.value)),
        Standing.UNLABELLED: ~present(table["label"]),
        Standing.TUNED_ON: tuned,
        Standing.DISAGREES: gap > tolerance(scale),
    }
    return np.select(list(cases.values()), list(cases), Standing.AGREES).astype(np.int8), gap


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


def mix_ups(confusion: Confusion) -> list[tuple[str, str, int]]:
    """The commonest mistakes, as label, verdict and rows."""
    counts = np.array(confusion.counts)
    np.fill_diagonal(counts, 0)
    cells = zip(*np.unravel_index(np.argsort(-counts, None, "stable")[:MOST_MIX_UPS], counts.shape), strict=True)
    return [(confusion.labels[i], confusion.labels[j], int(counts[i, j])) for i, j in cells if counts[i, j]]


def scatter(value: Floats, label: Floats) -> list[Dot]:
    """Rows that fall on nearly the same spot share a dot at their mean, so that the chart's size is bounded."""
    if not len(value):
        return []
    low, high = min(value.min(), label.min()), max(value.max(), label.max())
    column, row = (np.rint((side - low) * (SCATTER_CELLS / (high - low or 1))).astype(int) for side in (label, value))
    cell = column * (SCATTER_CELLS + 1) + row
    rows, labels, values = np.bincount(cell), np.bincount(cell, label), np.bincount(cell, value)
    return [Dot(labels[at] / rows[at], values[at] / rows[at], int(rows[at])) for at in np.flatnonzero(rows)]
