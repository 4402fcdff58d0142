"""Store verdicts as they arrive, so that a crash loses at most the last second or two."""

import asyncio
from collections.abc import Callable

from judgeflow.endpoint.allowance import Allowance
from judgeflow.errors import StoreError
from judgeflow.judge.protocol import Outcome

FLUSH_SECONDS = 1.0
OVERDUE_SECONDS = 1.0
WRITE_TRIES = 4


class VerdictWriter:
    """While a write is failing or overdue, no new row is paid for."""

    def __init__(self, write: Callable[[list[Outcome]], None], allowance: Allowance) -> None:
        self._write, self._allowance = write, allowance
        self._unwritten: list[Outcome] = []
        self._lock = asyncio.Lock()

    def add(self, outcome: Outcome) -> None:
        self._unwritten.append(outcome)

    async def keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        # A cancelled caller must not abandon a write halfway, or its rows would be written twice.
        await asyncio.shield(self._flush())

    async def _flush(self) -> None:
        async with self._lock:
            storing = self._allowance.storing
            for tries_left in reversed(range(WRITE_TRIES)):
                count = len(self._unwritten)
                overdue = asyncio.get_running_loop().call_later(OVERDUE_SECONDS, storing.clear)
                try:
                    if count:
                        await asyncio.to_thread(self._write, self._unwritten[:count])
                except StoreError:
                    storing.clear()
                    if not tries_left:
                        raise
                    await asyncio.sleep(0.5)
                else:
                    del self._unwritten[:count]
                    storing.set()
                    return
                finally:
                    overdue.cancel()
