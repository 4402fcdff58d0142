"""Read the pieces of a long log on several cores, and hand back their spans in file order."""

import gc
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import chain
from typing import Any

from judgeflow.errors import InputError
from judgeflow.logs.formats.detect import FileReader
from judgeflow.logs.json_stream import Piece, parsed
from judgeflow.logs.parquet import Packed, pack
from judgeflow.logs.span import Skipped, Span

BATCH_CHARACTERS = 2 * 2**20
# Starting the workers takes about as long as reading this many characters.
WORTH_STARTING = 24 * 2**20
# One process writes what they read, and cannot keep up with more.
MOST_WORKERS = 4
IDLE_SECONDS = 30

Found = tuple[int, Span | Skipped | Packed]


class Crew:
    """Workers start only once an import proves long."""

    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._workers = min(cores, MOST_WORKERS)
        self._pool: Executor | None = None
        self._characters = 0

    def spans(self, pieces: Iterable[Piece], reader: FileReader) -> Iterator[Found]:
        waiting: deque[tuple[list[Piece], Future[list[Found] | None]]] = deque()
        batch: list[Piece] = []

        def finished(leaving: int) -> Iterator[Found]:
            while len(waiting) > leaving:
                sent, result = waiting.popleft()
                found = result.result()
                yield from _read(sent, reader) if found is None else found

        size, fault = 0, None
        try:
            for piece in pieces:
                batch.append(piece)
                size += len(piece[1]) if isinstance(piece[1], str) else 0
                if size < BATCH_CHARACTERS:
                    continue
                if pool := self._pool_for(size, reader):
                    waiting.append((batch, pool.submit(_read_apart, batch)))
                    yield from finished(3 * self._workers)
                else:
                    yield from chain(finished(0), _read(batch, reader))
                batch, size = [], 0
        # A file that breaks off keeps what came before.
        except InputError as error:
            fault = error
        self._characters += size
        yield from chain(finished(0), _read(batch, reader))
        if fault:
            raise fault

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()

    def _pool_for(self, size: int, reader: FileReader) -> Executor | None:
        self._characters += size
        if self._workers < 2 or self._characters < WORTH_STARTING or not reader.recognised or reader.has_memory:
            return None
        if self._pool is None:
            # Unlike the standard library's, these workers do not run the user's script again.
            from joblib.externals.loky import ProcessPoolExecutor

            self._pool = ProcessPoolExecutor(self._workers, timeout=IDLE_SECONDS, initializer=collect_rarely)
        return self._pool


def collect_rarely() -> None:
    """Parsed JSON has no cycles, so searching it for them is wasted."""
    gc.set_threshold(1_000_000)


def _read(pieces: list[Piece], reader: FileReader) -> Iterator[tuple[int, Any]]:
    for line, piece in pieces:
        value = parsed(piece)
        for found in (value,) if type(value) is Skipped else reader.spans(value):
            yield line, found


def _read_apart(pieces: list[Piece]) -> list[Found] | None:
    """None if their ids depend on the records before them."""
    reader = FileReader()
    found = list(_read(pieces, reader))
    if reader.has_memory:
        return None
    skipped: list[Found] = [each for each in found if type(each[1]) is Skipped]
    spans = [span for _, span in found if type(span) is Span]
    numbers = [line for line, span in found if type(span) is Span]
    return [*skipped, (numbers[-1], pack(spans, numbers))] if spans else skipped
