"""JSON and JSONL: one object for each row."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from judgeflow.errors import InputError
from judgeflow.read.cells import TOO_DEEP
from judgeflow.read.columns import KNOWN_COLUMNS, fold_name, listed
from judgeflow.read.files import File
from judgeflow.read.json_text import BadJson, JsonText, is_blank, load_line
from judgeflow.read.limits import MAX_FILE_BYTES, MAX_ROW_CHARACTERS, MAX_WHOLE_BYTES, check_size, check_width
from judgeflow.read.table import Block, Record, Source, in_runs

_PIECE = 2**20
_ROW_LISTS = {"data", "rows", "records", "items", "examples", "cases", "results", "dataset", "samples", "tests"}


def read_json(file: File, expected: Sequence[str]) -> Source:
    """The layout is told from the content, since .json files often hold lines and .jsonl files a list."""
    with file.text() as stream:
        start = stream.read(_PIECE).lstrip()
    first_line, _, rest = start.partition("\n")
    if start.startswith("["):
        return _source(file.name, lambda: _values(file, in_list=True), "item")
    named_as_lines = file.suffix in (".jsonl", ".ndjson") and rest.lstrip()[:1] in ("{", "")
    if named_as_lines or (rest.strip() and _is_object(first_line)):
        return _source(file.name, lambda: _lines(file), "line")
    first = list(islice(_values(file, in_list=False), 2))
    if len(first) != 1 or not isinstance(first[0][2], dict):
        return _source(file.name, lambda: _values(file, in_list=False), "item")
    rows = _rows_inside(file.name, first[0][2], expected)
    size = first[0][1] // max(len(rows), 1)
    return _source(file.name, lambda: ((number, size, row) for number, row in enumerate(rows, 1)), "item")


def _source(name: str, records: Callable[[], Iterator[Record]], unit: str) -> Source:
    """Rows may leave keys out, so the columns are known only after one pass over them all."""
    keys: dict[str, Any] = {}
    for number, _, row in records():
        if type(row) is not dict:
            raise InputError(f'{name}, {unit} {number}: a row must be an object, such as {{"input": "…"}}.')
        if not row.keys() <= keys.keys():
            keys |= dict.fromkeys(row)
            check_width(name, len(keys))
    if not keys:
        raise InputError(f'{name} is empty. It needs one object for each row, such as {{"input": "…"}}.')
    names = list(keys)

    def read(places: Sequence[int]) -> Iterator[Block]:
        for numbers, rows in in_runs(record for record in records() if not _is_empty(record[2])):
            yield numbers, [[row.get(names[place]) for row in rows] for place in places]

    return Source(name, names, read, unit=unit)


def _is_empty(row: dict[str, Any]) -> bool:
    for value in row.values():  # noqa: SIM110 (a generator for each row would double the time to read it)
        if value is not None and value != "":
            return False
    return True


def _is_object(line: str) -> bool:
    try:
        return isinstance(load_line(line), dict)
    except ValueError:
        return False


def _lines(file: File) -> Iterator[Record]:
    faults = []
    for number, line in enumerate(file.lines(), 1):
        try:
            row = load_line(line)
        except ValueError as error:
            if not is_blank(line):
                faults.append(f"{file.name}, line {number} {_fault(error)}")
            if len(faults) == 10:
                break
            continue
        if not faults:
            yield number, len(line), row
    if faults:
        raise InputError("\n".join([*faults, "Repair or remove each such line: JSONL has one whole object on each."]))


def _values(file: File, *, in_list: bool) -> Iterator[Record]:
    """The items of a list, or values one after another, without holding the whole file."""
    limit = MAX_ROW_CHARACTERS if in_list else MAX_WHOLE_BYTES
    with file.text() as stream:
        text, number = JsonText(stream), 0
        if in_list:
            text.take("[")
        while text.peek() not in ("", "]" if in_list else ""):
            try:
                value, written = text.value(limit)
            except BadJson as bad:
                if not bad.cause:
                    check_size(f"The value at line {bad.line} of {file.name}", limit + 1, limit, "Save it as JSONL.")
                where = f"{file.name}, line {bad.line}"
                raise InputError(f"{where} {_fault(bad.cause)} Repair it, or save it again.") from None
            check_size(file.name, text.characters_read, MAX_FILE_BYTES)
            number += 1
            yield number, len(written), value
        if in_list and not text.take("]"):
            raise InputError(f"{file.name} ends before its list is closed, so rows may be missing. Save it again.")
        if text.peek():
            raise InputError(f"{file.name}, line {text.line}: text follows the list. Put all rows in one list.")


def _fault(error: Exception | None) -> str:
    if isinstance(error, json.JSONDecodeError):
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20].strip()
        return f"is not valid JSON: {error.msg.removesuffix(' at').lower()}, near {near!r}."
    return f"{TOO_DEEP}." if isinstance(error, RecursionError) or str(error) == TOO_DEEP else "holds too long a number."


def _rows_inside(name: str, whole: dict[str, Any], expected: Sequence[str]) -> list[Any]:
    """A file that is one object: a list of rows under a key, one of pandas' layouts, or a single row."""
    known = {fold_name(column) for column in (*KNOWN_COLUMNS, *expected)} - {"id"}
    values = list(whole.values())
    if isinstance(columns := whole.get("columns"), list) and _all(whole.get("data"), list):
        if any(len(row) != len(columns) for row in whole["data"]):
            raise InputError(f"{name}: a row of `data` is not as long as `columns`. Save it again.")
        return [dict(zip(map(str, columns), row, strict=True)) for row in whole["data"]]
    if known & set(map(fold_name, whole)):
        if _all(values, dict):
            return [{key: cells.get(row) for key, cells in whole.items()} for row in _keys(values)]
        if _all(values, list) and len(set(map(len, values))) == 1 and set(whole) != {"messages"}:
            return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
        if not any(key in _ROW_LISTS and _all(value, dict) for key, value in whole.items()):
            return [whole]
    lists = [key for key, value in whole.items() if _all(value, dict)]
    lists = [key for key in lists if key in _ROW_LISTS] or lists
    if len(lists) > 1:
        raise InputError(f"{name} holds several lists of rows ({listed(lists)}). Save the one to use as its own file.")
    if lists:
        return list(whole[lists[0]])
    return [{"id": key, **row} for key, row in whole.items()] if _all(values, dict) else [whole]


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, list) and bool(items) and all(isinstance(item, kind) for item in items)


def _keys(mappings: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for mapping in mappings for key in mapping))
