"""What every reader gives: named columns of text, in Arrow batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any

import pyarrow as pa

from judgeflow.errors import InputError
from judgeflow.read.cells import as_text
from judgeflow.read.limits import MAX_CELL_BYTES, check_width, size_in_words

BATCH_ROWS = 2000
BATCH_BYTES = 4 * 2**20

# A row's number, its rough size in bytes, and the row.
Record = tuple[int, int, Any]
# Some rows' numbers, and their values column by column.
Block = tuple[Sequence[int], Sequence[Sequence[Any]]]


@dataclass(frozen=True, slots=True)
class Batch:
    """`cells` has string columns, null where a cell is empty. `numbers` says where each row is in the file."""

    numbers: Sequence[int]
    cells: pa.Table

    def column(self, name: str) -> list[str | None]:
        cells: list[str | None] = self.cells[name].to_pylist()
        return cells


class Source:
    """An opened table. It holds no open file, and can be read any number of times."""

    def __init__(
        self,
        name: str,
        columns: Sequence[str],
        read: Callable[[Sequence[int]], Iterator[Block]],
        *,
        unit: str = "row",
        warnings: Sequence[str] = (),
        header_is_guessed: bool = False,
    ) -> None:
        """`read` takes the places of the wanted columns. `unit` is what the numbers count, for messages."""
        check_width(name, len(columns))
        self.name = name
        self.columns = _distinct(columns)
        self.unit = unit
        self.warnings = list(warnings)
        self.header_is_guessed = header_is_guessed
        self._read = read

    def batches(self, columns: Sequence[str] | None = None, limit: int | None = None) -> Iterator[Batch]:
        """The rows in file order, without the wholly empty ones."""
        names = list(dict.fromkeys(self.columns if columns is None else columns))
        for numbers, values in self._read([self.columns.index(name) for name in names]):
            kept = numbers[:limit]
            arrays = [self._array(name, kept, column[:limit]) for name, column in zip(names, values, strict=True)]
            yield Batch(kept, pa.Table.from_arrays(arrays, names))
            if limit is not None and (limit := limit - len(kept)) <= 0:
                return

    def records(self) -> Iterator[tuple[int, dict[str, str | None]]]:
        """Each row's number and cells, for small tables."""
        for batch in self.batches():
            yield from zip(batch.numbers, batch.cells.to_pylist(), strict=True)

    def place(self, number: int, column: str | None = None) -> str:
        return f"{self.name}, {self.unit} {number}" + (f", column {column!r}" if column else "")

    def _array(self, column: str, numbers: Sequence[int], values: Sequence[Any]) -> pa.Array:
        try:
            is_text = set(map(type, values)) <= {str, NoneType} and "" not in values
            texts = values if is_text else [as_text(value) for value in values]
            array = pa.array(texts, pa.string())
        except ValueError:
            self._name_bad_cell(column, numbers, values)
            raise
        if array.nbytes > MAX_CELL_BYTES:
            self._name_bad_cell(column, numbers, texts)
        return array

    def _name_bad_cell(self, column: str, numbers: Sequence[int], values: Sequence[Any]) -> None:
        for number, value in zip(numbers, values, strict=True):
            try:
                if len((as_text(value) or "").encode()) > MAX_CELL_BYTES:
                    raise ValueError(f"is larger than the limit of {size_in_words(MAX_CELL_BYTES)}; shorten it")
            except UnicodeEncodeError:
                fault = "holds half of a character (a lone surrogate), as when an emoji is cut in two; remove it"
                raise InputError(f"{self.place(number, column)}: the cell {fault}.") from None
            except ValueError as error:
                raise InputError(f"{self.place(number, column)}: the cell {error}.") from None


def in_runs(records: Iterable[Record]) -> Iterator[tuple[list[int], list[Any]]]:
    """Gather rows until there are enough of them, by count or by size."""
    numbers: list[int] = []
    rows: list[Any] = []
    filled = 0
    for number, size, row in records:
        numbers.append(number)
        rows.append(row)
        filled += size
        if len(rows) >= BATCH_ROWS or filled >= BATCH_BYTES:
            yield numbers, rows
            numbers, rows, filled = [], [], 0
    if rows:
        yield numbers, rows


def _distinct(names: Sequence[str]) -> list[str]:
    """A column with no name is called by its place, and a repeated name gets a count."""
    taken: dict[str, None] = {}
    for place, written in enumerate(names, 1):
        name = first = written.encode(errors="replace").decode().strip() or f"column{place}"
        copies = 1
        while name in taken:
            copies += 1
            name = f"{first} ({copies})"
        taken[name] = None
    return list(taken)
