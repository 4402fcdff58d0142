"""Cut a JSON or JSONL log of any size into short JSON texts, each with its line number, and pass over damage."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any

from judgeflow.logs.formats import otlp
from judgeflow.logs.formats.detect import WRAPPERS
from judgeflow.logs.payloads import to_json
from judgeflow.logs.span import Skipped
from judgeflow.read.json_text import BadJson, JsonText, is_blank, load_line

LONGEST_LINE = 32 * 2**20
LONGEST_VALUE = 8 * 2**20
MAX_DEPTH = 10
# Keys whose values may be too long to hold at once, and are then read an item at a time.
_CONTAINERS = {*WRAPPERS, *otlp.LISTS, "observations"}
_FIRST_ITEM = re.compile(r"\[[ \t]*\n([ \t]*)\{")
_LOOK_AHEAD_LINES = 5
_RUN_CHARACTERS = 2**17

Piece = tuple[int, str | Skipped]


def json_pieces(file: IO[str]) -> Iterator[Piece]:
    """A long document comes as short ones of its shape."""
    head = [file.readline(LONGEST_VALUE)]
    while head[-1].endswith("\n") and len(head) < 1000 and sum(not is_blank(line) for line in head) < _LOOK_AHEAD_LINES:
        head.append(file.readline(LONGEST_LINE))
    if _is_line_by_line([line for line in head if not is_blank(line)]):
        return _lines(chain(head, iter(lambda: file.readline(LONGEST_LINE), "")))
    return _document(JsonText(file, "".join(head)))


def parsed(piece: str | Skipped) -> Any:
    if isinstance(piece, Skipped):
        return piece
    try:
        return load_line(piece)
    except ValueError as error:
        return Skipped(f"the line is not {'UTF-8' if isinstance(error, UnicodeError) else 'valid JSON'}")


def _is_line_by_line(head: list[str]) -> bool:
    if not head or head[0].strip() in ("[", "{", "[{") or len(head[0]) >= LONGEST_VALUE:
        return False
    whole = [line for line in head if line.lstrip()[:1] in ("{", "[") and not isinstance(parsed(line), Skipped)]
    return bool(whole) and (whole[0] is head[0] or (not head[0].startswith("[") and whole[0][0] == "{"))


def _lines(lines: Iterator[str]) -> Iterator[Piece]:
    for number, line in enumerate(lines, 1):
        if len(line) == LONGEST_LINE and not line.endswith("\n"):
            next((rest for rest in lines if rest.endswith("\n")), None)
            yield number, Skipped(f"the line is longer than {LONGEST_LINE // 2**20} million characters")
        elif not is_blank(line):
            yield number, line


def _document(text: JsonText) -> Iterator[Piece]:
    indent = ""
    while start := text.peek(100):
        # The end of a list that was picked up again after a damaged item.
        if text.take("]"):
            continue
        if items := _FIRST_ITEM.match(start):
            indent = items[1]
        try:
            yield from _pieces(text, "", "")
        except BadJson as bad:
            fault = "the text is not UTF-8" if isinstance(bad.cause, UnicodeError) else "the JSON is damaged or cut off"
            fault = fault if bad.cause else f"a value is longer than {LONGEST_VALUE // 2**20} million characters"
            where = f"line {text.line}" if text.skip_to_line(f"{indent}{{") else "the end of the file"
            yield bad.line, Skipped(f"{fault}; nothing is read from there to {where}")


def _pieces(text: JsonText, before: str, after: str) -> Iterator[Piece]:
    """The next value, whole if it can be and otherwise in parts. `before` and `after` spell the JSON around it."""
    opening, line = text.peek(), text.line
    # A list at the top is always stepped through, so that each record has its own line number.
    if after or opening != "[":
        try:
            yield line, before + text.value(LONGEST_VALUE)[1] + after
            return
        except BadJson:
            if len(after) > MAX_DEPTH or opening not in ("[", "{"):
                raise
    text.take(opening)
    yield from _items(text, f"{before}[", f"]{after}") if opening == "[" else _members(text, before, f"}}{after}")


def _items(text: JsonText, before: str, after: str) -> Iterator[Piece]:
    while not text.take("]"):
        line, run, size = text.line, [], 0
        # Deep in a document, repeating all that is around each item would cost more than reading it.
        with suppress(BadJson):
            while len(after) > 1 and size < _RUN_CHARACTERS and text.peek() == "{":
                run.append(text.value(LONGEST_VALUE)[1])
                size += len(run[-1])
        if run:
            yield line, before + ",".join(run) + after
        else:
            yield from _pieces(text, before, after)


def _members(text: JsonText, before: str, after: str) -> Iterator[Piece]:
    members: list[str] = []
    stepped_inside = False
    while not text.take("}"):
        key = text.value(LONGEST_VALUE)[0]
        if not isinstance(key, str) or not text.take(":"):
            raise BadJson(text.line, ValueError("no key"))
        if key in _CONTAINERS:
            stepped_inside = True
            yield from _pieces(text, before + "{" + ",".join([*members, f"{to_json(key)}:"]), after)
        else:
            members.append(f"{to_json(key)}:{text.value(LONGEST_VALUE)[1]}")
    if not stepped_inside:
        yield text.line, before + "{" + ",".join(members) + after
