"""Turn batches of cells into snapshot rows, and into the scalar columns that Great Expectations checks.

Its checks can wrongly pass on lists, so each cell is reduced to a length, a number or a word.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa

from judgeflow.errors import InputError, did_you_mean
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Value
from judgeflow.read.ingest import Staged
from judgeflow.read.labels import label_text
from judgeflow.read.table import Batch
from judgeflow.rows import content_hash
from judgeflow.validate.fields import STRUCTURED, plain_text
from judgeflow.validate.groups import group_keys, keys_column

WELL_FORMED = "well formed"

# A label's value, the scalar that is checked, and what is wrong with it.
_Label = tuple[Value | None, str | float | None, str | None]


def form_column(field: str) -> str:
    return f"{field} form"


class Parser:
    """Takes the batches of one dataset in order."""

    def __init__(self, staged: Staged, metric: Metric) -> None:
        self.staged, self.metric = staged, metric
        self.rows = 0
        self._known_label: Callable[[str | None], _Label] = lru_cache(maxsize=4096)(self._label)

    def parse(self, batch: Batch) -> tuple[dict[str, pa.Array], dict[str, pa.Array]]:
        """The rows' columns, with a key for each way to group them; and the columns to check."""
        staged, scale, count = self.staged, self.metric.scale, len(batch.numbers)
        positions = range(self.rows, self.rows + count)
        self.rows += count
        checked = {"number": pa.array(batch.numbers, pa.int64())}

        if staged.id:
            ids = [cell and (cell.strip() or None) for cell in batch.column(staged.id)]
        else:
            ids = [str(position + 1) for position in positions]
        columns = {"position": pa.array(positions, pa.int64()), "row_id": pa.array(ids, pa.string())}

        fields = {}
        for field in self.metric.fields:
            cells = batch.column(staged.fields[field]) if field in staged.fields else [None] * count
            fields[field] = _field(field, cells, checked)
            columns[field] = pa.array(fields[field], pa.list_(pa.string()) if field == "documents" else pa.string())

        cells = batch.column(staged.label) if staged.label else [None] * count
        # Long cells are not labels, and would fill the cache.
        labels = [self._label(cell) if cell and len(cell) > 1000 else self._known_label(cell) for cell in cells]
        values, scalars, faults = zip(*labels, strict=True)
        columns["label"] = pa.array(values, scale.arrow_type)
        checked["label"] = pa.array(scalars, pa.float64() if scale.is_numeric else pa.string())
        checked["label fault"] = pa.array(faults, pa.string())

        columns["content_hash"] = pa.array(_hashes(fields, ids), pa.string())
        for column in staged.related:
            columns[keys_column(column)] = pa.array(group_keys(batch.column(column)), pa.string())
        for name, column in staged.carried.items():
            columns[name] = batch.cells[column].combine_chunks()
        return columns, checked

    def _label(self, cell: str | None) -> _Label:
        scale, text = self.metric.scale, None
        try:
            if (text := label_text(cell, self.metric.name)) is None:
                return None, None, None
            value = scale.parse(text)
        except (ValueError, InputError) as error:
            written = (text or cell or "")[:200]
            remedy = did_you_mean(written, scale.labels) or " Correct it, or empty the cell if the row has no label."
            return None, math.inf if scale.is_numeric else repr(written), f"{str(error).rstrip('.')}.{remedy}"
        if isinstance(value, list):
            return value, WELL_FORMED, None
        return value, float(value) if scale.is_numeric else scale.format(value), None


def _field(field: str, cells: Sequence[str | None], checked: dict[str, pa.Array]) -> Sequence[Any]:
    texts = [None if cell is None or cell.isspace() else cell for cell in cells]
    checked[field] = pa.array([len(text) if text else None for text in texts], pa.int32())
    if field not in STRUCTURED:
        return [plain_text(text) if text and "\r" in text else text for text in texts]
    values, forms = [], []
    for text in texts:
        value, form = None, WELL_FORMED
        try:
            value = text and STRUCTURED[field](text)
        except ValueError as error:
            form = f"the cell {error}."
        values.append(value)
        forms.append(form)
    checked[form_column(field)] = pa.array(forms, pa.string())
    return values


def _hashes(fields: dict[str, Sequence[Any]], ids: Sequence[str | None]) -> list[str]:
    """A row that lacks a field cannot be known by its content, so its id stands in."""
    names, hashes = list(fields), []
    for row_id, values in zip(ids, zip(*fields.values(), strict=True), strict=True):
        row = dict(zip(names, values, strict=False))
        if None in values:
            row["row_id"] = row_id
        hashes.append(content_hash(row))
    return hashes
