"""CSV and TSV, whatever the separator, with or without quoting."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from judgeflow.errors import InputError
from judgeflow.read.files import File
from judgeflow.read.grid import HEAD_ROWS, Header, Line, filled, find_header, grid_source
from judgeflow.read.limits import MAX_CELL_BYTES, size_in_words
from judgeflow.read.table import Source
from judgeflow.read.tabs import tabs_are_quoted

SEPARATORS = (",", "\t", ";", "|")
_HEAD_CHARACTERS = 2**20

# The limit is the process's, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))


def read_delimited(file: File, expected: Sequence[str]) -> Source:
    head = _head(file)
    if "\0" in "".join(head[:1]):
        raise InputError(f"{file.name} is not UTF-8 text. Save it as UTF-8 CSV, TSV, JSON or JSONL, Parquet or xlsx.")
    separators = sorted(SEPARATORS, key=lambda separator: (separator == "\t") != (file.suffix in (".tsv", ".tab")))
    fits = {separator: _fit(head, separator, expected) for separator in separators}
    separator = max(fits, key=lambda separator: fits[separator][0])
    header = fits[separator][1]
    dialect: dict[str, Any] = {"delimiter": separator}
    if separator == "\t":
        dialect["quoting"] = csv.QUOTE_MINIMAL if tabs_are_quoted(file, header) else csv.QUOTE_NONE
    elif len(header.names) > 1 and all(name.startswith(" ") for name in header.names[1:] if name):
        dialect["skipinitialspace"] = True
    return grid_source(file.name, lambda: _lines(file, dialect), expected)


def _head(file: File) -> list[str]:
    head, size = [], 0
    for line in file.lines():
        head.append(line)
        if (size := size + len(line)) > _HEAD_CHARACTERS:
            break
    return head


def _fit(head: list[str], separator: str, expected: Sequence[str]) -> tuple[tuple[int, float], Header]:
    """How well a separator explains the first rows: by the names it reveals, then by rows as wide as the header."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        for _, cells in islice(filled(enumerate(csv.reader(head, delimiter=separator))), HEAD_ROWS):
            rows.append(cells)
    if not rows:
        return (0, 0), Header([], 0)
    header = find_header(rows, expected)
    even = sum(len(row) == len(header.names) for row in rows) / len(rows)
    return (header.recognised, even if len(header.names) > 1 else 0.5), header


def _lines(file: File, dialect: dict[str, Any]) -> Iterator[Line]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(file.lines(), strict=True, **dialect), 1):
            yield number, cells
    except csv.Error as error:
        if "field limit" in str(error):
            fault = f"a cell is larger than the limit of {size_in_words(MAX_CELL_BYTES)}. Shorten it or close its quote"
        else:
            fault = (
                "a cell opens with a double quote that does not close at the cell's end. "
                'Put quotes around the whole cell, and write each quote inside it twice ("")'
            )
        raise InputError(f"{file.name}, row {number + 1}: {fault}.") from None
