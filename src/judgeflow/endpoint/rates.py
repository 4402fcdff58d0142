"""How fast to send: by what the endpoint's headers say, and by what its refusals show."""

import math
from collections import deque
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply asks for."""
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if (seconds := _number(headers.get("retry-after"))) is not None:
        return seconds
    try:
        return max((parsedate_to_datetime(headers.get("retry-after", "")) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return None


class Quota:
    """A copy of the provider's bucket of requests or tokens, corrected by each reply's headers."""

    def __init__(self, unit: str) -> None:
        self._limit_header, self._remaining_header = f"x-ratelimit-limit-{unit}", f"x-ratelimit-remaining-{unit}"
        self.per_second: float | None = None
        self.taken = 0.0
        self._level = self._capacity = self._level_at = 0.0
        self._newest_report = -math.inf

    def wait(self, amount: float, now: float) -> float:
        if not self.per_second:
            return 0.0
        self._level = min(self._capacity, self._level + (now - self._level_at) * self.per_second)
        self._level_at = now
        # A small reserve absorbs jitter, and costs no throughput.
        needed = min(amount + min(self._capacity, self.per_second) / 4, self._capacity)
        return (needed - self._level) / self.per_second

    def take(self, amount: float) -> None:
        self.taken += amount
        self._level -= amount

    def correct(self, headers: Mapping[str, str], sent_at: float, taken_then: float, now: float, share: float) -> None:
        """Headers tell of the moment a request arrived; bring them up to now."""
        if sent_at < self._newest_report:
            return
        limit, remaining = _number(headers.get(self._limit_header)), _number(headers.get(self._remaining_header))
        if not limit or remaining is None:
            return
        self._newest_report, self.per_second = sent_at, limit / 60 * share
        self._capacity = max(self._capacity, remaining * share, 1)
        self._level = remaining * share + (now - sent_at) * self.per_second - (self.taken - taken_then)
        self._level_at = now


class Pace:
    """Even spacing between requests, under the user's cap and under a rate learnt from 429s."""

    MEMORY_SECONDS = 5.0
    CATCH_UP_SECONDS = 0.02
    TOLERATED_REFUSALS = 0.02

    def __init__(self, per_minute: float | None) -> None:
        self._cap = per_minute / 60 if per_minute else math.inf
        self._learnt = math.inf
        self._learnt_at = self._next = -math.inf
        self._sent_since = 0
        self._best_accepted = 0.0
        self._sent: deque[float] = deque()
        self._refusals: deque[tuple[float, float]] = deque()

    def wait(self, now: float) -> float:
        return self._next - now

    def take(self, now: float, share: float) -> None:
        self._sent_since += 1
        self._sent.append(now)
        while self._sent[0] < now - self.MEMORY_SECONDS:
            self._sent.popleft()
        self._next = max(self._next, now - self.CATCH_UP_SECONDS) + 1 / min(self._cap * share, self._rate(now))

    def refused(self, wait: float, now: float) -> None:
        self._next = max(self._next, now + wait)
        self._refusals.append((now, wait))
        while self._refusals[0][0] < now - self.MEMORY_SECONDS:
            self._refusals.popleft()
        if now - self._learnt_at < 1 or not 0 < self.TOLERATED_REFUSALS * len(self._sent) < len(self._refusals):
            return
        accepted = (len(self._sent) - len(self._refusals)) / max(now - self._sent[0], 0.5)
        self._best_accepted = max(self._best_accepted, accepted)
        # An overloaded endpoint refuses at any rate, with short waits; slowing to a crawl would not help it.
        slowest = 0.5 / max(*(wait for _, wait in self._refusals), 0.001)
        if self._best_accepted > 0:
            slowest = min(slowest, self._best_accepted / 4)
        self._learnt = max(0.9 * min(accepted, self._rate(now)), slowest)
        self._learnt_at, self._sent_since = now, 0
        # What got through before now may have been a burst from a full bucket.
        self._sent.clear()
        self._refusals.clear()

    def _rate(self, now: float) -> float:
        """Creeps back toward the rate that was refused, then ever faster past it."""
        calm = min(now - self._learnt_at, self._sent_since / 5, 1000)
        return self._learnt * (1 + 0.03 * calm + 0.001 * calm**3)
