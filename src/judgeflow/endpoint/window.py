"""How many requests to keep in flight: as many as make the endpoint faster, and no more."""

from enum import Enum, auto

CEILING = 1024
FLOOR = 2
FEWEST_SAMPLES = 8
REST_ROUNDS = 6
# Smaller changes in latency are this process's own scheduling, not a queue at the endpoint.
SLACK_SECONDS = 0.02


class _Trial(Enum):
    NONE = auto()
    DOUBLED = auto()
    HALVED = auto()


class Window:
    """Doubles while latency holds. A server that only queues the extra requests doubles its latency instead."""

    def __init__(self, ceiling: int | None) -> None:
        self.ceiling = ceiling or CEILING
        # The first request goes alone, so that a wrong key or a refused setting costs one call.
        self.size = 1
        self.is_open = False
        self._trial = _Trial.NONE
        self._size_before = 1
        self._latency_before = self._lowest_latency = float("inf")
        self._rest = 0
        self._begin_round(0.0)

    def open(self, now: float, *, hosted: bool) -> None:
        if not self.is_open:
            self.is_open = True
            self._resize(16 if hosted else 4, _Trial.NONE, now)

    def filled(self) -> None:
        """A request had to wait for the window. Unless one does, a larger window would change nothing."""
        self._was_full = True

    def timed_out(self, sent_at: float, now: float) -> None:
        if sent_at >= self._round_began and self.is_open:
            self._rest = 1
            self._resize(self.size // 2, _Trial.NONE, now)

    def answered(self, sent_at: float, now: float, timeout: float) -> None:
        if sent_at < self._round_began:
            return
        self._samples += 1
        self._seconds += now - sent_at
        if self._samples >= max(self.size, FEWEST_SAMPLES):
            self._end_round(self._seconds / self._samples, now, timeout)

    def _end_round(self, latency: float, now: float, timeout: float) -> None:
        before, self._latency_before = self._latency_before, latency
        self._lowest_latency = min(self._lowest_latency, latency)
        if self._trial is _Trial.DOUBLED and latency > 1.4 * before + SLACK_SECONDS:
            self._undo(now)
        elif self._trial is _Trial.HALVED and latency > 0.7 * before:
            # The requests are slower by nature, not because they queue.
            self._lowest_latency = latency
            self._undo(now)
        elif self._rest or not self._was_full:
            self._rest = max(self._rest - 1, 0)
            self._resize(self.size, _Trial.NONE, now)
        elif self._trial is not _Trial.DOUBLED and latency > 3 * (self._lowest_latency + SLACK_SECONDS):
            self._resize(self.size // 2, _Trial.HALVED, now)
        else:
            self._resize(self.size * 2 if latency < timeout / 3 else self.size, _Trial.DOUBLED, now)

    def _undo(self, now: float) -> None:
        self._rest = REST_ROUNDS
        self._resize(self._size_before, _Trial.NONE, now)

    def _resize(self, size: int, trial: _Trial, now: float) -> None:
        self._size_before, self.size = self.size, min(max(size, FLOOR), self.ceiling)
        self._trial = trial if self.size != self._size_before or trial is _Trial.HALVED else _Trial.NONE
        self._begin_round(now)

    def _begin_round(self, now: float) -> None:
        self._round_began, self._samples, self._seconds, self._was_full = now, 0, 0.0, False
