"""Step through a JSON text of any size, a value at a time. Datasets and logs are both read with it.

Streaming parsers refuse the NaN that Python writes, give no line numbers, and cannot go on after damage. So values are
decoded by the standard library, from a window that slides over the file.
"""

import re
from typing import IO, Any

from judgeflow.read.cells import LENIENT_JSON, load_json

_PIECE = 2**20
# Commas are not checked, and files that were joined repeat their byte-order mark.
_BETWEEN = " \t\r\n,\ufeff\x1e"
_GAP = re.compile(f"[{_BETWEEN}]*")
# A number or an escape that the window cuts through fails a few characters before its end.
_NEAR_THE_END = 16


class BadJson(Exception):
    """`cause` is the decoder's error; None for a value that is longer than its limit."""

    def __init__(self, line: int, cause: Exception | None) -> None:
        self.line, self.cause = line, cause


def load_line(line: str) -> Any:
    """A line of JSONL. Raises `ValueError`."""
    return load_json(_checked(line.strip(_BETWEEN)))


def is_blank(line: str) -> bool:
    return _GAP.fullmatch(line) is not None


def _checked(text: str) -> str:
    """A log is read with surrogates for bytes that are not UTF-8, so that they cost only their own record."""
    if not text.isascii():
        text.encode()
    return text


class JsonText:
    def __init__(self, stream: IO[str], head: str = "") -> None:
        """`head` is what has already been read from the stream."""
        self._stream, self._text, self._at = stream, head, 0
        self._line, self._counted = 1, 0
        self.characters_read = len(head)

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self, length: int = 1) -> str:
        """Move to the next value or mark, and give its start; nothing at the end of the text."""
        while True:
            self._at = _GAP.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at + length <= len(self._text) or not self._read_more(_PIECE):
                return self._text[self._at : self._at + length]

    def take(self, mark: str) -> bool:
        """Pass over a bracket or a colon, if it is next."""
        found = self.peek() == mark
        self._at += found
        return found

    def value(self, limit: int) -> tuple[Any, str]:
        """The next value, and its text. After `BadJson` it is still next."""
        self.peek()
        while True:
            held = len(self._text) - self._at
            try:
                value, end = LENIENT_JSON.raw_decode(self._text, self._at)
                text = _checked(self._text[self._at : end])
            except (ValueError, RecursionError) as error:
                at = getattr(error, "pos", self._at + getattr(error, "start", 0))
                is_unfinished = at > len(self._text) - _NEAR_THE_END or str(error).startswith("Unterminated")
                if is_unfinished and held > limit:
                    raise BadJson(self.line, None) from None
                if not (is_unfinished and self._read_more(max(held, min(_PIECE, limit)))):
                    raise BadJson(self.line + self._text.count("\n", self._at, at), error) from None
            else:
                if end < len(self._text) or not self._read_more(_PIECE):
                    self._at = end
                    return value, text

    def skip_to_line(self, start: str) -> bool:
        """Move to the next line that starts so, or else to the end."""
        while (found := self._text.find(f"\n{start}", self._at)) < 0:
            self._at = max(self._at, len(self._text) - len(start))
            if not self._read_more(_PIECE):
                self._at = len(self._text)
                return False
        self._at = found + 1
        return True

    def _read_more(self, size: int) -> bool:
        if more := self._stream.read(size):
            self.characters_read += len(more)
            self._line, self._counted = self.line, 0
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
