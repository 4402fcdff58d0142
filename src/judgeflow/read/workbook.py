"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from judgeflow.errors import InputError, did_you_mean
from judgeflow.read.cells import as_text
from judgeflow.read.columns import find_column, listed
from judgeflow.read.files import File
from judgeflow.read.grid import Line, grid_source
from judgeflow.read.limits import MAX_SHEET_CELLS, MAX_WHOLE_BYTES, check_size
from judgeflow.read.table import Source

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c(?: [^<>]{0,200}?)?) t="e"')
_REMEDY = "Save the sheet as CSV."


def read_workbook(file: File, sheet: str | None, expected: Sequence[str]) -> Source:
    """The named sheet; else the visible one with the most expected columns, the first of equals."""
    with file.binary() as stream:
        content = stream.read(MAX_WHOLE_BYTES + 1)
        check_size(file.name, len(content), MAX_WHOLE_BYTES, _REMEDY)
        has_errors = _survey(file.name, content)
        book = CalamineWorkbook.from_filelike(_errors_as_text(content) if has_errors else io.BytesIO(content))
        names = [
            found.name
            for found in book.sheets_metadata
            if found.typ == SheetTypeEnum.WorkSheet and (sheet or found.visible == SheetVisibleEnum.Visible)
        ]
        if sheet:
            if not (named := find_column(names, sheet)):
                raise InputError(
                    f"{file.name} has no sheet {sheet!r}.{did_you_mean(sheet, names)} It has {listed(names)}."
                )
            names = [named]
        sheets = [found for name in names if (found := book.get_sheet_by_name(name, load_merged_cells=True)).start]
    if not sheets:
        raise InputError(f"{file.name} is empty. It needs a header and at least one row.")
    sources = {found.name: _source(file.name, found, expected) for found in sheets}
    chosen = max(sources, key=lambda name: sum(bool(find_column(sources[name].columns, want)) for want in expected))
    if others := [name for name in sources if name != chosen]:
        sources[chosen].warnings.append(
            f"{file.name}: reading the sheet {chosen!r}. For {listed(others)}, use --sheet."
        )
    return sources[chosen]


def _source(name: str, sheet: CalamineSheet, expected: Sequence[str]) -> Source:
    # A cell merged down a column shows one value for all its rows, and only the first holds it.
    merged_to = {first: last[0] for first, last in sheet.merged_cell_ranges or () if first[1] == last[1]}
    left = sheet.start[1] if sheet.start else 0

    def lines() -> Iterator[Line]:
        running: dict[int, tuple[int, str]] = {}
        for index, row in enumerate(sheet.iter_rows()):
            cells = [cell if type(cell) is str else as_text(cell) or "" for cell in row]
            for place, cell in enumerate(cells) if merged_to else ():
                if last := merged_to.get((index, left + place)):
                    running[place] = last, cell
                elif place in running and index <= running[place][0]:
                    cells[place] = running[place][1]
            yield index + 1, cells

    return grid_source(name, lines, expected)


def _errors_as_text(content: bytes) -> io.BytesIO:
    """The reader takes a cell such as #N/A for an empty one, which would pass for a row that is not labelled."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(copy, "w") as rewritten:
        for part in _xml_parts(archive):
            rewritten.writestr(part.filename, _ERROR_CELL.sub(rb'\1 t="str"', archive.read(part)))
    copy.seek(0)
    return copy


def _xml_parts(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]


def _survey(name: str, content: bytes) -> bool:
    """Refuse a workbook past the limits, and tell whether it has error cells.

    A sheet is loaded as one rectangle, so a small file with one far-off cell could take all memory.
    """
    has_errors = False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = _xml_parts(archive)
        if not any(part.filename.endswith("workbook.xml") for part in parts):
            raise InputError(f"{name} is an archive, but not an xlsx workbook. Unpack it, or save it as xlsx or CSV.")
        check_size(f"{name}, unpacked,", sum(part.file_size for part in parts), MAX_WHOLE_BYTES, _REMEDY)
        for part in parts:
            columns, rows = {b"A"}, 1
            with archive.open(part) as xml:
                tail = b""
                while piece := xml.read(2**20):
                    if cells := _FILLED_CELL.findall(tail + piece):
                        columns.update(column for column, _ in cells)
                        rows = max(rows, *(int(row) for _, row in cells))
                    has_errors = has_errors or b' t="e"' in tail + piece
                    tail = piece[-200:]
            last = max(columns, key=lambda letters: (len(letters), letters))
            if rows * sum((letter - 64) * 26**power for power, letter in enumerate(last[::-1])) > MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet of {name} reaches column {last.decode()} and row {rows:,}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the stray cells, or save the sheet as CSV."
                )
    return has_errors
