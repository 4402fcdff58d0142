"""Rows of cells, from delimited text or a workbook: find the header, and line the rows up under it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from judgeflow.errors import InputError
from judgeflow.read.columns import KNOWN_COLUMNS, fold_name
from judgeflow.read.sheet import unguard
from judgeflow.read.table import Block, Record, Source, in_runs

HEAD_ROWS = 60
_FENCE = "```"
_BY_PLACE = re.compile(r"column\d+")
_NEVER_A_NAME = re.compile(r"[-+]?[\d.,]+%?|true|false|[\[{].*|.{80,}", re.IGNORECASE | re.DOTALL)

# A row's number and its cells.
Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Header:
    """`names` are empty where the file has no header. `first` counts the filled rows above the data."""

    names: list[str]
    first: int
    recognised: int = 0

    @property
    def is_written(self) -> bool:
        return any(self.names)


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if any(map(str.strip, line[1])))


def find_header(head: Sequence[list[str]], expected: Sequence[str]) -> Header:
    """The header is the row with the most known names; without any, the first full row, unless that is data."""
    asked = {fold_name(name) for name in expected}
    known = asked | {fold_name(name) for name in KNOWN_COLUMNS}
    by_place = any(map(_BY_PLACE.fullmatch, asked))
    sizes = [sum(1 for cell in row if cell.strip()) for row in head]
    best = None
    for index, row in enumerate(head):
        names = {fold_name(cell) for cell in row if len(cell) < 200}
        hits = sum(1 for name in names if name in known or name.startswith("label."))
        # One known word may be a cell of data, so it counts only below rows that are too short to be data.
        alone = not by_place or any(map(_BY_PLACE.fullmatch, names))
        below_titles = max(sizes[:index], default=0) < sizes[index] or max(sizes) == 1
        if (hits > 1 or (hits and alone and below_titles)) and (best is None or hits > best.recognised):
            best = Header(row, index + 1, hits)
    if best:
        return best
    usual = max(sorted(set(sizes), reverse=True), key=sizes.count)
    index = next(index for index, size in enumerate(sizes) if size >= usual)
    if by_place or any(_NEVER_A_NAME.fullmatch(cell.strip()) for cell in head[index]):
        return Header([""] * max(map(len, head)), 0)
    return Header(head[index], index + 1)


def grid_source(name: str, lines: Callable[[], Iterator[Line]], expected: Sequence[str]) -> Source:
    head = list(islice(filled(lines()), HEAD_ROWS))
    if not head:
        raise InputError(f"{name} is empty. It needs a header and at least one row.")
    header = find_header([cells for _, cells in head], expected)
    names = list(header.names)
    # Spreadsheets pad rows with empty cells, and a stray separator must not hide in the padding.
    while not names[-1].strip() and not any("".join(cells[len(names) - 1 :]).strip() for _, cells in head):
        names.pop()

    def read(places: Sequence[int]) -> Iterator[Block]:
        data = islice(filled(lines()), header.first, None)
        for numbers, rows in in_runs(_records(name, data, names, head[0][1][0].startswith(_FENCE))):
            yield numbers, [unguard([row[place] for row in rows]) for place in places]

    warnings = []
    if not header.is_written:
        warnings.append(f"{name} has no header, so every row is data and the columns are column1, column2 and so on.")
    elif header.first > 1:
        warnings.append(f"{name}: the header is row {head[header.first - 1][0]}; the text above it is left out.")
    return Source(
        name, unguard(names), read, warnings=warnings, header_is_guessed=header.is_written and not header.recognised
    )


def _records(name: str, lines: Iterator[Line], names: list[str], is_fenced: bool) -> Iterator[Record]:
    width = len(names)
    for number, cells in lines:
        if len(cells) != width:
            if _overflows(cells, width):
                raise _too_wide(name, width, [number, *(other for other, row in lines if _overflows(row, width))])
            cells = (cells + [""] * width)[:width]
        # Files that were joined repeat their header, and a table copied from Markdown ends with its fence.
        if (cells != names or width == 1) and not (cells[0] == _FENCE and is_fenced):
            yield number, sum(map(len, cells)), cells


def _overflows(cells: list[str], width: int) -> bool:
    return any(map(str.strip, cells[width:]))


def _too_wide(name: str, width: int, numbers: list[int]) -> InputError:
    rows = ", ".join(map(str, numbers[:10])) + (f" and {len(numbers) - 10:,} more" if len(numbers) > 10 else "")
    return InputError(
        f"{name}, row{'s' * (len(numbers) > 1)} {rows}: more cells than the {width} that the header names. "
        "Put double quotes around a cell that holds the separator, or give the extra column a name."
    )
