"""One queue for each endpoint, which lets requests go as fast as that endpoint allows."""

import asyncio
import heapq
import itertools
import time
from collections.abc import Mapping
from dataclasses import dataclass

from judgeflow.endpoint.rates import Pace, Quota
from judgeflow.endpoint.window import Window
from judgeflow.settings import Endpoint

FIRST_REPLY_PATIENCE = 2.0


@dataclass(frozen=True, slots=True)
class Slot:
    """Leave to send one request, with what the quotas had given out by then."""

    sent_at: float
    requests_taken: float
    tokens_taken: float


class Limiter:
    """Earlier rows go first, so that a retry or a deciding vote never waits behind new rows."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.quota_share = self.cap_share = 1.0
        """This process's parts of the provider's limits and of the user's, where several share the endpoint."""
        self._cap = endpoint.concurrency
        self._window = Window(endpoint.concurrency)
        self._pace = Pace(endpoint.rpm)
        self._requests, self._tokens = Quota("requests"), Quota("tokens")
        self.in_flight = 0
        self._waiting: list[tuple[int, int, float, object, asyncio.Future[Slot]]] = []
        self._arrivals = itertools.count()
        self._timer: asyncio.TimerHandle | None = None

    async def acquire(self, position: int, tokens: float, owner: object) -> Slot:
        loop = asyncio.get_running_loop()
        granted: asyncio.Future[Slot] = loop.create_future()
        if not self._window.is_open and not self._waiting:
            loop.call_later(FIRST_REPLY_PATIENCE, self._open)
        heapq.heappush(self._waiting, (position, next(self._arrivals), tokens, owner, granted))
        self._dispatch()
        try:
            return await granted
        except asyncio.CancelledError:
            if granted.done() and not granted.cancelled() and not granted.exception():
                self.release()
            raise

    def release(self) -> None:
        self.in_flight -= 1
        self._dispatch()

    def answered(self, slot: Slot, headers: Mapping[str, str], timeout: float) -> None:
        now = time.monotonic()
        self._read(slot, headers, now)
        self._window.open(now, hosted=self._requests.per_second is not None)
        self._window.answered(slot.sent_at, now, timeout)

    def refused(self, slot: Slot, headers: Mapping[str, str], wait: float) -> None:
        now = time.monotonic()
        self._read(slot, headers, now)
        self._pace.refused(wait, now)

    def timed_out(self, slot: Slot) -> None:
        self._window.timed_out(slot.sent_at, time.monotonic())

    def dismiss(self, owner: object, error: Exception) -> None:
        """End the waits of a caller that has stopped."""
        for *_, waiter_owner, granted in self._waiting:
            if waiter_owner is owner and not granted.done():
                granted.set_exception(error)

    def _read(self, slot: Slot, headers: Mapping[str, str], now: float) -> None:
        self._requests.correct(headers, slot.sent_at, slot.requests_taken, now, self.quota_share)
        self._tokens.correct(headers, slot.sent_at, slot.tokens_taken, now, self.quota_share)

    def _open(self) -> None:
        self._window.open(time.monotonic(), hosted=False)
        self._dispatch()

    def _dispatch(self) -> None:
        while self._waiting:
            _, _, tokens, _, granted = self._waiting[0]
            if not granted.done():
                if self.in_flight >= self._window.size:
                    self._window.filled()
                    return
                if self._cap and self.in_flight >= max(int(self._cap * self.cap_share + 1e-9), 1):
                    return
                now = time.monotonic()
                wait = max(self._pace.wait(now), self._requests.wait(1, now), self._tokens.wait(tokens, now))
                if wait > 0:
                    self._wake_in(wait)
                    return
                self._pace.take(now, self.cap_share)
                self._requests.take(1)
                self._tokens.take(tokens)
                self.in_flight += 1
                granted.set_result(Slot(now, self._requests.taken, self._tokens.taken))
            heapq.heappop(self._waiting)

    def _wake_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(max(seconds, 0.001), self._dispatch)


_limiters: dict[Endpoint, Limiter] = {}


def limiter_for(endpoint: Endpoint) -> Limiter:
    return _limiters.get(endpoint) or _limiters.setdefault(endpoint, Limiter(endpoint))
