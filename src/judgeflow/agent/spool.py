"""Keep an evaluation's answers on disk, since together they can be far larger than memory."""

import os
import tempfile
import weakref
from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from judgeflow.agent.attempt import Attempt
from judgeflow.drafts import scratch_space
from judgeflow.read.cells import load_json


class Attempts(Mapping[int, Attempt]):
    """The latest attempt at each position. One with neither answer nor failure takes the position back."""

    def __init__(self) -> None:
        with scratch_space():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: dict[int, int] = {}

    def add(self, attempt: Attempt) -> None:
        if not (attempt.answer or attempt.failure):
            self._offsets.pop(attempt.position, None)
            return
        with scratch_space():
            self._offsets[attempt.position] = self.size
            self._file.write(json_line(attempt))
            self._file.flush()

    @property
    def size(self) -> int:
        """In bytes."""
        return self._file.seek(0, os.SEEK_END)

    def line(self, position: int) -> bytes:
        self._file.seek(self._offsets[position])
        return self._file.readline()

    def __getitem__(self, position: int) -> Attempt:
        return Attempt.model_validate(load_json(self.line(position).decode()))

    def __contains__(self, position: object) -> bool:
        return position in self._offsets

    def __iter__(self) -> Iterator[int]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)


def json_line(entry: BaseModel) -> bytes:
    return entry.model_dump_json(exclude_defaults=True).encode() + b"\n"
