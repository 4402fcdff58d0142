"""An evaluation's record of its calls: each is noted before it is made, and its result as it arrives."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import orjson

from judgeflow.agent.attempt import Attempt, Failure
from judgeflow.store import Damaged, Store

WHOLE = "all.jsonl"
CUT_OFF = Failure(
    kind="interrupted",
    message="The evaluation stopped during this call. It may have arrived, so it was not repeated.",
)


class Journal:
    """Numbered parts in one folder, where the last entry for a position counts.

    An entry with neither answer nor failure takes a start back: the agent did not get that call.
    Whatever is noted during one write goes out together in the next, so a slow store costs few writes.
    """

    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder
        self._numbers = count(1)
        self._waiting: list[bytes] = []
        self._next_write: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()

    async def note_start(self, position: int) -> None:
        await self.note([Attempt(position=position, failure=CUT_OFF)])

    async def note(self, attempts: Iterable[Attempt]) -> None:
        """Return once the attempts are in the store. They get there even if the caller is cancelled."""
        self._waiting.extend(map(_line, attempts))
        await self.flush()

    async def flush(self) -> None:
        self._next_write = self._next_write or asyncio.create_task(self._write())
        await asyncio.shield(self._next_write)

    async def _write(self) -> None:
        async with self._writing:
            lines, self._waiting, self._next_write = self._waiting, [], None
            if lines:
                key = f"{self._folder}/{next(self._numbers):08d}.jsonl"
                await asyncio.to_thread(self._store.write, key, b"\n".join(lines))


def read_journal(store: Store, folder: str) -> dict[int, Attempt]:
    """The attempts by position. A call that began and never ended is an `interrupted` failure."""
    names = store.names(folder)
    attempts = {}
    with ThreadPoolExecutor(1 if store.is_local else 16) as pool:
        for part in pool.map(lambda name: store.read(f"{folder}/{name}"), [WHOLE] if WHOLE in names else names):
            for line in part.splitlines():
                try:
                    attempt = Attempt.model_validate(orjson.loads(line))
                except ValueError:
                    raise Damaged(
                        f"The answers in {store.address(folder)} are damaged. Restore them, or give --fresh."
                    ) from None
                attempts[attempt.position] = attempt
    return {position: attempt for position, attempt in attempts.items() if attempt.answer or attempt.failure}


def close_journal(store: Store, folder: str, attempts: Iterable[Attempt]) -> None:
    """Replace the parts by one file."""
    parts = [store.path(f"{folder}/{name}") for name in store.names(folder) if name != WHOLE]
    store.write(f"{folder}/{WHOLE}", b"\n".join(map(_line, attempts)))
    if parts:
        # Parts that stay behind are never read.
        with suppress(OSError):
            store.fs.rm(parts)


def _line(attempt: Attempt) -> bytes:
    return attempt.model_dump_json(exclude_defaults=True).encode()
