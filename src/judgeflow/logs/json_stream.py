"""The values in a JSON or JSONL file of any size, each with its line number, in bounded memory."""

import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import orjson

from judgeflow.logs.span import Skipped

LONGEST_LINE = 32 * 2**20
LINES_AT_ONCE = 2 * 2**20
WINDOW = 8 * 2**20
MAX_DEPTH = 10
# Keys whose values may be too long to hold at once, and are then read an item at a time.
_CONTAINERS = {
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
    *("resourceLogs", "scopeLogs", "logRecords", "spans", "observations", "data", "runs", "records", "traces"),
    *("sessions", "trace", "result", "results"),
}
_SPACE = re.compile(r"[\s,\ufeff\x1e]*")
_FIRST_ITEM = re.compile(r"\[[ \t]*\n([ \t]{0,80})\{")
_LOOK_AHEAD_LINES = 5
_RUN = 2**18

Numbered = tuple[int, Any]
Wrap = Callable[[Any], Any]


@dataclass(frozen=True)
class Lines:
    """Lines of JSONL that are not parsed yet. `first` is the number of the first."""

    first: int
    texts: list[str]

    def values(self) -> Iterator[Numbered]:
        return (
            (number, _parsed(text)) for number, text in enumerate(self.texts, self.first) if text and not text.isspace()
        )


class _Damaged(Exception):
    pass


def json_values(file: IO[str]) -> Iterator[Numbered | Lines]:
    """Runs of JSONL lines; or values, with `Skipped` for damage. A long document comes as short ones of its shape."""
    head: list[str] = []
    while len(head) < 1000 and sum(bool(line.strip()) for line in head) < _LOOK_AHEAD_LINES:
        head.append(file.readline(LONGEST_LINE))
        if not head[-1].endswith("\n"):
            break
    if _is_line_by_line([line for line in head if line.strip()]):
        yield from _lines(chain(head, iter(lambda: file.readline(LONGEST_LINE), "")))
    else:
        yield from _Document("".join(head), file).values()


def _is_line_by_line(head: list[str]) -> bool:
    if not head or head[0].strip() in ("[", "{", "[{") or len(head[0]) >= WINDOW:
        return False
    whole = [line for line in head if line.lstrip()[0] in "{[" and not isinstance(_parsed(line), Skipped)]
    return bool(whole) and (whole[0] is head[0] or (not head[0].startswith("[") and whole[0][0] == "{"))


def _lines(lines: Iterator[str]) -> Iterator[Numbered | Lines]:
    run, size = Lines(1, []), 0
    try:
        for number, line in enumerate(lines, 1):
            is_too_long = len(line) == LONGEST_LINE and not line.endswith("\n")
            run.texts.append("" if is_too_long else line)
            if (size := size + len(line)) >= LINES_AT_ONCE or is_too_long:
                yield run
                run, size = Lines(number + 1, []), 0
            if is_too_long:
                next((rest for rest in lines if rest.endswith("\n")), None)
                yield number, Skipped(f"the line is longer than {LONGEST_LINE // 2**20} million characters")
    except (OSError, EOFError, zlib.error):
        yield run
        raise
    yield run


def _parsed(line: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        pass
    try:
        line.encode()
        # Python writes NaN, and JavaScript half an emoji, which orjson refuses. Joined files repeat a byte-order mark.
        return json.loads(line.strip().lstrip("\ufeff").removesuffix(","))
    except UnicodeEncodeError:
        return Skipped("the line is not UTF-8")
    except (ValueError, RecursionError):
        return Skipped("the line is not valid JSON")


def _under(key: str, siblings: dict[str, Any], wrap: Wrap) -> Wrap:
    return lambda inner: wrap({**siblings, key: inner})


class _Document:
    """Decodes whole values where they fit in a window of the file, and steps inside those that do not."""

    def __init__(self, head: str, file: IO[str]) -> None:
        self.text, self.file = head, file
        self.at = self.counted = 0
        self.lines_before = 0
        self.decode = json.JSONDecoder().raw_decode

    def values(self) -> Iterator[Numbered]:
        indent = ""
        while self._peek():
            if self._peek() == "]":
                # The end of a list that was picked up again after a damaged item.
                self.at += 1
                continue
            if items := _FIRST_ITEM.match(self.text, self.at):
                indent = items[1]
            try:
                yield from self._pieces(lambda value: value, 0)
            except _Damaged as damage:
                line = self._line(max(self.at, damage.args[1]))
                resumed = self._resume(indent)
                where = f"line {self._line(self.at)}" if resumed else "the end of the file"
                yield line, Skipped(f"{damage.args[0]}; nothing is read from there to {where}")

    def _pieces(self, wrap: Wrap, depth: int) -> Iterator[Numbered]:
        opening, line = self._peek(), self._line(self.at)
        try:
            # A list at the top is always stepped through, so that each record has its own line number.
            if depth or opening != "[":
                yield line, wrap(self._whole())
                return
        except _Damaged:
            if depth > MAX_DEPTH or opening not in ("[", "{"):
                raise
        self.at += 1
        yield from self._items(wrap, depth) if opening == "[" else self._members(wrap, depth)

    def _items(self, wrap: Wrap, depth: int) -> Iterator[Numbered]:
        while not self._closes("]"):
            line, stop = self._line(self.at), self.at + _RUN
            run: list[Any] = []
            # Deep in a document, wrapping each item alone would cost more than reading it.
            with suppress(_Damaged):
                while depth and self._peek() == "{" and self.at < stop and len(run) < 100:
                    run.append(self._whole())
            if run:
                yield line, wrap(run)
            else:
                yield from self._pieces(lambda item: wrap([item]), depth + 1)

    def _members(self, wrap: Wrap, depth: int) -> Iterator[Numbered]:
        before: dict[str, Any] = {}
        stepped_inside = False
        while not self._closes("}"):
            key = self._whole()
            if not isinstance(key, str) or not self._closes(":"):
                raise _Damaged("the JSON is damaged", self.at)
            if key in _CONTAINERS:
                stepped_inside = True
                yield from self._pieces(_under(key, before, wrap), depth + 1)
            else:
                before[key] = self._whole()
        if not stepped_inside:
            yield self._line(self.at), wrap(before)

    def _whole(self) -> Any:
        self._peek()
        try:
            value, end = self.decode(self.text, self.at)
        except (ValueError, RecursionError) as error:
            position = getattr(error, "pos", self.at)
            unfinished = "Unterminated" in str(error) or position >= len(self.text) - 5
            too_long = unfinished and len(self.text) - self.at >= WINDOW
            reason = (
                f"a value is longer than {WINDOW // 2**20} million characters" if too_long else "the JSON is damaged"
            )
            raise _Damaged(reason, position) from None
        try:
            self.text[self.at : end].encode()
        except UnicodeEncodeError as error:
            raise _Damaged("the text is not UTF-8", self.at + error.start) from None
        self.at = end
        return value

    def _closes(self, mark: str) -> bool:
        if not (found := self._peek()):
            raise _Damaged("the JSON is cut off", self.at)
        self.at += found == mark
        return found == mark

    def _peek(self) -> str:
        """The next character that matters, with at least a window's worth of the file behind it."""
        while True:
            self.at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
            if len(self.text) - self.at >= WINDOW or not self._read_more():
                return self.text[self.at : self.at + 1]

    def _read_more(self) -> bool:
        if more := self.file.read(WINDOW):
            self._line(self.at)
            self.text, self.at, self.counted = self.text[self.at :] + more, 0, 0
        return bool(more)

    def _line(self, position: int) -> int:
        if position > self.counted:
            self.lines_before += self.text.count("\n", self.counted, position)
        else:
            self.lines_before -= self.text.count("\n", position, self.counted)
        self.counted = position
        return self.lines_before + 1

    def _resume(self, indent: str) -> bool:
        """Move to the next record that begins a line."""
        while (found := self.text.find(f"\n{indent}{{", self.at)) < 0:
            self.at = max(self.at, len(self.text) - len(indent) - 2)
            if not self._read_more():
                self.at = len(self.text)
                return False
        self.at = found + 1
        return True
