"""An evaluation's record of its calls: each is noted before it is made, and its result as it arrives."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

from pydantic import BaseModel

from judgeflow.agent.attempt import Attempt, Failure
from judgeflow.agent.spool import Attempts, json_line
from judgeflow.drafts import drafted
from judgeflow.judge.protocol import Outcome
from judgeflow.read.cells import load_json
from judgeflow.store import Damaged, Store

WHOLE = "all.jsonl"
READ_AT_ONCE = 16
CUT_OFF = Failure(
    kind="interrupted",
    message="The evaluation stopped during this call. It may have arrived, so it was not repeated.",
)


class Paid(BaseModel):
    """What a judge model said to a question, kept so that a resumed evaluation need not pay for it again."""

    question: str
    outcome: Outcome


class Journal:
    """Numbered parts in one folder, where the last attempt at a position counts.

    Whatever is noted during one write goes out together in the next, so a slow store costs few writes.
    """

    def __init__(self, store: Store, folder: str, attempts: Attempts, paid: Sequence[Paid]) -> None:
        """The first part holds all that is taken from an earlier evaluation."""
        self._store = store
        self._keys = (f"{folder}/{number:08d}.jsonl" for number in count(1))
        self._waiting: list[bytes] = []
        self._next_write: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        if attempts or paid:
            _write_part(store, next(self._keys), attempts, paid)

    async def note(self, entry: Attempt | Paid) -> None:
        """Return once the entry is in the store. It gets there even if the caller is cancelled."""
        self._waiting.append(json_line(entry))
        await self.flush()

    async def flush(self) -> None:
        self._next_write = self._next_write or asyncio.create_task(self._write())
        await asyncio.shield(self._next_write)

    async def _write(self) -> None:
        async with self._writing:
            lines, self._waiting, self._next_write = self._waiting, [], None
            if lines:
                await asyncio.to_thread(self._store.write, next(self._keys), b"".join(lines))


def read_journal(store: Store, folder: str) -> tuple[Attempts, list[Paid]]:
    """A call that began and never ended is an `interrupted` failure."""
    attempts, paid = Attempts(), []
    try:
        for line in _lines(store, folder):
            if isinstance(entry := load_json(line.decode()), dict) and "question" in entry:
                paid.append(Paid.model_validate(entry))
            else:
                attempts.add(Attempt.model_validate(entry))
    except ValueError:
        raise Damaged(f"The answers in {store.address(folder)} are damaged. Restore them, or give --fresh.") from None
    return attempts, paid


def close_journal(store: Store, folder: str, attempts: Attempts) -> None:
    """Replace the parts by one file of the attempts."""
    parts = [store.path(f"{folder}/{name}") for name in store.names(folder) if name != WHOLE]
    _write_part(store, f"{folder}/{WHOLE}", attempts, ())
    if parts:
        # Parts that stay behind are never read.
        with suppress(OSError):
            store.fs.rm(parts)


def _write_part(store: Store, key: str, attempts: Attempts, paid: Iterable[Paid]) -> None:
    with drafted(store, key) as draft, draft.open("wb") as file:
        file.writelines(map(attempts.line, attempts))
        file.writelines(map(json_line, paid))


def _lines(store: Store, folder: str) -> Iterator[bytes]:
    names = store.names(folder)
    keys = [f"{folder}/{name}" for name in ([WHOLE] if WHOLE in names else names)]
    # Only the first part can be large.
    for key in keys[:1]:
        with store.open(key) as file:
            yield from file
    with ThreadPoolExecutor(READ_AT_ONCE) as pool:
        for start in range(1, len(keys), READ_AT_ONCE):
            for part in pool.map(store.read, keys[start : start + READ_AT_ONCE]):
                yield from part.splitlines()
