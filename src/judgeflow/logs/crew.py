"""Read the lines of a long JSONL file on several cores, and hand back their spans in file order."""

import gc
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any

from judgeflow.logs.formats.detect import FileReader
from judgeflow.logs.json_stream import Lines, Numbered
from judgeflow.logs.parquet import Packed, pack
from judgeflow.logs.span import Skipped, Span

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

    def spans(self, records: Iterable[Numbered | Lines], reader: FileReader) -> Iterator[Found]:
        waiting: deque[tuple[Lines, Future[list[Found] | None]]] = deque()

        def finished(leaving: int) -> Iterator[Found]:
            while len(waiting) > leaving:
                lines, result = waiting.popleft()
                found = result.result()
                yield from _read(lines.values(), reader) if found is None else found

        try:
            for record in records:
                if isinstance(record, Lines) and (pool := self._pool_for(record, reader)):
                    waiting.append((record, pool.submit(_read_apart, record)))
                    yield from finished(3 * self._workers)
                else:
                    yield from finished(0)
                    yield from _read(record.values() if isinstance(record, Lines) else [record], reader)
        except Exception:
            # A file that breaks off keeps what came before.
            yield from finished(0)
            raise
        yield from finished(0)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()

    def _pool_for(self, lines: Lines, reader: FileReader) -> Executor | None:
        self._characters += sum(map(len, lines.texts))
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


def _read(values: Iterable[Numbered], reader: FileReader) -> Iterator[tuple[int, Any]]:
    for line, value in values:
        for found in (value,) if type(value) is Skipped else reader.spans(value):
            yield line, found


def _read_apart(lines: Lines) -> list[Found] | None:
    """None if the lines' ids depend on the lines before them."""
    reader = FileReader()
    found = list(_read(lines.values(), reader))
    if reader.has_memory:
        return None
    skipped: list[Found] = [each for each in found if type(each[1]) is Skipped]
    spans = [span for _, span in found if type(span) is Span]
    numbers = [line for line, span in found if type(span) is Span]
    return [*skipped, (numbers[-1], pack(spans, numbers))] if spans else skipped
