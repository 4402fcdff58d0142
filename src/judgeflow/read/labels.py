"""Where a table keeps its ground truth: `label`, `label.METRIC`, or a mapping of metric to value in `label`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from judgeflow.metrics.scale import Scale
from judgeflow.read.cells import as_text, load_cell
from judgeflow.read.columns import KNOWN_COLUMNS, LABEL_COLUMNS, find_column, fold_name
from judgeflow.read.table import Source

_SOUNDS_LIKE_TRUTH = re.compile(
    "label|truth|gold|human|expected|target|class|category|rating|grade|score|verdict|correct|annot"
)


def label_column(columns: Sequence[str], metric: str) -> str | None:
    return find_column(columns, *(f"{name}.{metric}" for name in LABEL_COLUMNS), *LABEL_COLUMNS)


def metric_of(column: str) -> str | None:
    """The METRIC of a column named `label.METRIC`."""
    prefix, _, metric = column.partition(".")
    return metric if metric and fold_name(prefix) in map(fold_name, LABEL_COLUMNS) else None


def label_mapping(cell: str | None) -> dict[str, Any] | None:
    if cell and cell.lstrip().startswith("{"):
        with suppress(ValueError):
            if isinstance(mapping := load_cell(cell.strip()), dict):
                return {str(metric): value for metric, value in mapping.items()}
    return None


def label_text(cell: str | None, metric: str) -> str | None:
    """A metric's ground truth in a cell, as written; None if the row is not labelled."""
    if (mapping := label_mapping(cell)) is not None:
        key = find_column(list(mapping), metric)
        cell = None if key is None else as_text(mapping[key])
    return (cell or "").strip() or None


def likely_label_columns(source: Source, scale: Scale, taken: Sequence[str]) -> list[str]:
    """The columns whose first cells fit the scale or whose names sound like ground truth; both kinds first."""
    known = set(map(fold_name, KNOWN_COLUMNS))
    others = [column for column in source.columns if column not in taken and fold_name(column) not in known]
    signs = dict.fromkeys(others, 0)
    for batch in source.batches(others, limit=50) if others else ():
        for column in others:
            signs[column] = 2 * _fit(batch.column(column), scale) + bool(_SOUNDS_LIKE_TRUTH.search(fold_name(column)))
        break
    return sorted(filter(signs.__getitem__, others), key=lambda column: -signs[column])


def _fit(cells: Sequence[str | None], scale: Scale) -> bool:
    try:
        return bool([scale.parse(cell) for cell in cells if cell and cell.strip()])
    except ValueError:
        return False
