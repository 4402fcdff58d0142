"""Spreadsheets quote cells in TSV and most programs do not, so a quote may be syntax or text. This tells which."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from judgeflow.errors import InputError
from judgeflow.read.files import File
from judgeflow.read.grid import Header, filled

_BREAK = re.compile(r"[\t\r\n]")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')
_ROWS_COMPARED = 1000
_MALFORMED = ['"']


def tabs_are_quoted(file: File, header: Header) -> bool:
    """Quotes are syntax if the header has them, if each is well placed, or if rows would be torn without them."""
    seen, well_placed = 0, True
    for line in file.lines():
        if line.strip() and (seen := seen + 1) >= header.first:
            if seen == header.first and line.startswith('"') and '"\t"' in line:
                return True
            cells = line.rstrip("\r\n").split("\t") if '"' in line else []
            if not (well_placed := all(_QUOTED_CELL.fullmatch(cell) for cell in cells if '"' in cell)):
                break
    return well_placed or _quotes_hold_breaks(file, header)


def _quotes_hold_breaks(file: File, header: Header) -> bool:
    """Two stray quotes that have paired up look just like one cell that holds tabs and line breaks."""
    width, surely_quoted, doubtful_row = len(header.names), False, 0
    plain: list[list[str]] = []
    doubtful: list[list[str]] = []
    has_strays = False
    for number, cells in islice(filled(enumerate(_records(file), 1)), header.first, None):
        if cells is _MALFORMED:
            has_strays = True
        elif not any(map(_BREAK.search, cells)):
            if len(plain) < _ROWS_COMPARED:
                plain.append(cells)
        elif not (lines := _as_rows(cells, width)):
            surely_quoted = surely_quoted or len(cells) <= width
        elif len(cells) != width:
            has_strays = True
        elif len(doubtful) < _ROWS_COMPARED:
            doubtful_row = doubtful_row or number
            doubtful += lines
    # A file with both kinds of quote is read as quoted, which refuses it at the first stray one.
    if has_strays or not doubtful:
        return surely_quoted
    if surely_quoted != _look_alike(doubtful, plain, width):
        return surely_quoted
    raise InputError(
        f"{file.name}, row {doubtful_row}: the text between two double quotes holds tabs, and may be one cell or "
        "several rows. Save the table as CSV, xlsx or JSONL, where there is no such doubt."
    )


def _records(file: File) -> Iterator[list[str]]:
    reader = csv.reader(file.lines(), delimiter="\t", strict=True)
    while True:
        try:
            yield from reader
            return
        except csv.Error:
            yield _MALFORMED


def _as_rows(cells: list[str], width: int) -> list[list[str]]:
    """The rows that a record would be if its quotes were text; none if its lines could not be rows."""
    marked = (f'"{cell}"' if _BREAK.search(cell) else cell for cell in cells)
    rows = [line.split("\t") for line in re.split(r"[\r\n]", "\t".join(marked)) if line.strip()]
    whole = width > 1 and all(len(row) == width for row in rows)
    # A row may leave out its empty last cell, but indented text is no row.
    nearly = all(max(width - 1, 2) <= len(row) <= width and row[0] for row in rows)
    return rows if whole or (nearly and any("\t" in cell for cell in cells)) else []


def _look_alike(doubtful: list[list[str]], plain: list[list[str]], width: int) -> bool:
    """Whether the doubtful rows fit every column that has few kinds of cell, as ids and labels do."""
    fits = []
    for place in range(width):
        usual, found = _kinds(plain, place), _kinds(doubtful, place)
        if 0 < len(usual) <= len(plain) / 2 and not any('"' in kind for kind in found):
            fits.append(found <= usual)
    return bool(fits) and all(fits)


def _kinds(rows: Iterable[list[str]], place: int) -> set[str]:
    return {re.sub(r"-?[\d.]+", "0", cell) for row in rows if place < len(row) and (cell := row[place].strip())}
