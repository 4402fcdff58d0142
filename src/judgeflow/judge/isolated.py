"""Call a user's function where hanging or crashing costs that call alone.

A worker process runs one call at a time, sync or async, and no call that has begun is ever repeated.
"""

import asyncio
import json
import os
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from judgeflow.errors import InputError
from judgeflow.judge.isolated_process import Launcher, Signature, Worker

IDLE_SECONDS = 30
ASYNC_CONCURRENCY = 32
PLAIN_CONCURRENCY = min(os.cpu_count() or 1, 8)
# Quick calls are sent ahead, this much work at a time, to save a round trip for each.
BATCH_SECONDS = 0.005
BATCH_CALLS = 256


@dataclass(frozen=True, slots=True)
class Returned:
    """What came of one call: the function's result as plain data, or else an `error`."""

    value: Any = None
    error: str | None = None
    timed_out: bool = False
    seconds: float = 0.0


Call = tuple[bytes, asyncio.Future[Returned]]


class IsolatedFunction:
    """`module:function`, looked for in `folders`, the current folder, then `sys.path`. Use it on one event loop.

    Workers start as calls need them and end when idle. The timeout counts from when a call begins.
    """

    def __init__(
        self, target: str, *, timeout: float, concurrency: int | None = None, folders: Sequence[str] = ()
    ) -> None:
        self._launcher = Launcher(target, folders, timeout)
        self._timeout = timeout
        self._concurrency = concurrency
        self._waiting: deque[Call] = deque()
        self._arrived = asyncio.Event()
        self._tenders: set[asyncio.Task[None]] = set()
        self._busy = 0
        self._closing = False

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def start(self) -> Signature:
        """Import the function, or raise `InputError`."""
        signature = await self._launcher.start()
        self._concurrency = self._concurrency or (ASYNC_CONCURRENCY if signature.is_async else PLAIN_CONCURRENCY)
        self._staff()
        return signature

    def call(self, /, *args: Any, **kwargs: Any) -> asyncio.Future[Returned]:
        """Queue a call with plain data as its arguments. Cancelling it before it begins withdraws it."""
        future: asyncio.Future[Returned] = asyncio.get_running_loop().create_future()
        self._waiting.append((json.dumps((args, kwargs)).encode() + b"\n", future))
        self._arrived.set()
        self._staff()
        return future

    async def close(self) -> None:
        """End every worker, busy or not."""
        self._closing = True
        tenders = list(self._tenders)
        for tender in tenders:
            tender.cancel()
        await asyncio.gather(*tenders, return_exceptions=True)
        self._tenders.clear()
        while self._waiting:
            self._waiting.pop()[1].cancel()
        await self._launcher.close()
        self._closing = False

    def _staff(self) -> None:
        wanted = min(max(self._busy + len(self._waiting), 1), self._concurrency or 1)
        while len(self._tenders) < wanted and not self._closing:
            self._tenders.add(asyncio.create_task(self._tend()))

    async def _tend(self) -> None:
        """Feed one worker until there is nothing to do, replacing it whenever it is lost."""
        try:
            while await self._work_arrives():
                await self._feed(await self._launcher.worker())
        except (InputError, OSError) as error:
            # A module that takes a port or a lock loads only once; the workers that did start carry on.
            self._concurrency = max(len(self._tenders) - 1, 1)
            while len(self._tenders) == 1 and self._waiting:
                if not (future := self._waiting.popleft()[1]).done():
                    future.set_exception(InputError(str(error)))
        self._tenders.discard(asyncio.current_task())
        if self._waiting:
            self._staff()
        elif not self._tenders:
            await self._launcher.close()

    async def _work_arrives(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(IDLE_SECONDS):
                while not self._waiting:
                    self._arrived.clear()
                    await self._arrived.wait()
        return bool(self._waiting)

    async def _feed(self, worker: Worker) -> None:
        """Run calls on a worker until it is idle or lost, and then end it."""
        size = 1
        sent: deque[Call] = deque()
        timed_out = False
        try:
            while await self._work_arrives() and not worker.reader.at_eof():
                taken = [self._waiting.popleft() for _ in range(min(size, len(self._waiting)))]
                sent.extend(call for call in taken if not call[1].done())
                seconds = await self._exchange(worker, sent)
                size = max(1, min(2 * size, BATCH_CALLS, int(BATCH_SECONDS / max(seconds, 1e-6))))
        except (EOFError, OSError, RuntimeError, ValueError) as error:
            timed_out = isinstance(error, TimeoutError)
        finally:
            lost = sent.popleft() if sent else None
            # The rest never began, so another worker can take them.
            self._waiting.extendleft(reversed(sent))
            self._arrived.set()
            if lost and self._closing:
                lost[1].cancel()
            code = await worker.end()
        if lost and timed_out:
            late = f"The function was stopped after {self._timeout:g} s."
            _settle(lost, Returned(error=late, timed_out=True, seconds=self._timeout))
        elif lost:
            how = "" if code is None else f" (signal {-code})" if code < 0 else f" (exit code {code})"
            _settle(lost, Returned(error=f"The function ended its process{how}."))

    async def _exchange(self, worker: Worker, sent: deque[Call]) -> float:
        """Send calls and settle each as it is answered. Gives the time of the slowest."""
        slowest = 0.0
        self._busy += 1
        try:
            worker.writer.write(b"".join(request for request, _ in sent))
            while sent:
                async with asyncio.timeout(self._timeout):
                    returned = Returned(**await worker.receive())
                _settle(sent.popleft(), returned)
                slowest = max(slowest, returned.seconds)
        finally:
            self._busy -= 1
        return slowest


def _settle(call: Call, returned: Returned) -> None:
    if not call[1].done():
        call[1].set_result(returned)
