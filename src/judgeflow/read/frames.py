"""Tables with typed columns: Parquet files, Arrow tables and pandas DataFrames."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa

from judgeflow.read.table import BATCH_BYTES, BATCH_ROWS, Block, Source

if TYPE_CHECKING:
    import pandas as pd

# A block's first row, counted from 0, and a function that gives one column's values by its place.
_Slice = tuple[int, Callable[[int], list[Any]]]


def read_parquet(name: str, opened: Callable[[], AbstractContextManager[IO[bytes]]]) -> Source:
    import pyarrow.parquet as pq

    with opened() as stream:
        names = pq.ParquetFile(stream).schema_arrow.names

    def slices() -> Iterator[_Slice]:
        with opened() as stream:
            # A repeated text is stored once, so the sizes that the file states say little of a batch's.
            parquet, first = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False), 0
            size = next((_rows_that_fit(probe) for probe in parquet.iter_batches(16, use_threads=False)), 1)
            for batch in parquet.iter_batches(size, use_threads=False):
                batch.validate(full=True)
                yield first, _columns_of(batch)
                first += batch.num_rows

    return _source(name, names, slices)


def read_arrow(table: pa.Table) -> Source:
    def slices() -> Iterator[_Slice]:
        size = _rows_that_fit(table)
        return ((first, _columns_of(table.slice(first, size))) for first in range(0, table.num_rows, size))

    return _source("the table", table.column_names, slices)


def read_frame(frame: "pd.DataFrame") -> Source:
    """An index counts as a column if it has a name."""
    if named := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(named)

    def columns_of(part: "pd.DataFrame") -> Callable[[int], list[Any]]:
        def values(place: int) -> list[Any]:
            column = part.iloc[:, place]
            cells = column.astype(str) if str(column.dtype).lower() == "float32" else column
            return [None if gone else cell for cell, gone in zip(cells.tolist(), column.isna().tolist(), strict=True)]

        return values

    def slices() -> Iterator[_Slice]:
        row_bytes = int(frame.head(100).memory_usage(deep=True).sum()) // max(min(len(frame), 100), 1)
        size = max(min(BATCH_ROWS, BATCH_BYTES // max(row_bytes, 1)), 1)
        return ((first, columns_of(frame.iloc[first : first + size])) for first in range(0, len(frame), size))

    names = [".".join(map(str, filter(None, key))) if isinstance(key, tuple) else str(key) for key in frame.columns]
    return _source("the DataFrame", names, slices)


def _source(name: str, names: list[str], slices: Callable[[], Iterator[_Slice]]) -> Source:
    def read(places: Sequence[int]) -> Iterator[Block]:
        for first, column in slices():
            values = [column(place) for place in places]
            count = len(values[0] if values else column(0))
            empty = set(range(count))
            for place in range(len(names)):
                if empty:
                    cells = values[places.index(place)] if place in places else column(place)
                    empty = {row for row in empty if _is_empty(cells[row])}
            kept = [row for row in range(count) if row not in empty]
            if empty:
                values = [[cells[row] for row in kept] for cells in values]
            if kept:
                yield [first + row + 1 for row in kept], values

    return Source(name, names, read)


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell) or (isinstance(cell, float) and cell != cell)


def _rows_that_fit(sample: pa.Table) -> int:
    return int(max(min(BATCH_ROWS, BATCH_BYTES * sample.num_rows // max(sample.nbytes, 1)), 1))


def _columns_of(batch: pa.Table) -> Callable[[int], list[Any]]:
    def values(place: int) -> list[Any]:
        column = batch.column(place)
        if pa.types.is_float32(column.type) or pa.types.is_temporal(column.type):
            # Widening would turn 0.85 into 0.8500000238, and Python's dates cover fewer years than Arrow's.
            return [None if text == "nan" else text for text in column.cast(pa.string()).to_pylist()]
        if pa.types.is_nested(column.type):
            return [_without_padding(cell) for cell in column.to_pylist(maps_as_pydicts="lossy")]
        return list(column.to_pylist())

    return values


def _without_padding(value: Any) -> Any:
    """Arrow gives every object of a column every key, with null for those that it never had."""
    if isinstance(value, dict):
        return {key: _without_padding(item) for key, item in value.items() if item is not None}
    return [_without_padding(item) for item in value] if isinstance(value, list) else value
