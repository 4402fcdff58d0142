"""Whether a run may begin paying for another row."""

import asyncio
import math

from judgeflow.errors import CutShort, JudgeflowError


def cap_reached(max_cost: float) -> CutShort:
    return CutShort(f"Stopped at the cost cap of ${max_cost:g}. Raise --max-cost or leave it out.")


class Allowance:
    """Holds new rows while verdicts cannot be stored, and refuses those that would pass the cost cap."""

    def __init__(self, max_cost: float | None = None, row_cost: float = 0.0) -> None:
        self.max_cost = max_cost
        self.limit = math.inf if max_cost is None else max_cost
        """What this process may spend in all: the cap, less what earlier attempts and other workers took."""
        self.spent = 0.0
        self.storing = asyncio.Event()
        self.storing.set()
        self._estimate = row_cost
        self._settled = 0
        self._begun: set[int] = set()
        self._next_in_line, self._changed = asyncio.Lock(), asyncio.Event()
        self._stopped: JudgeflowError | None = None

    @property
    def committed(self) -> float:
        """What is spent, and what the rows under way are likely to add."""
        return self.spent + len(self._begun) * self._row_cost

    @property
    def _row_cost(self) -> float:
        return self.spent / self._settled if self._settled else self._estimate

    async def admit(self, position: int) -> None:
        """A row that has begun may finish, so that its votes are not wasted. Each must be settled."""
        if self.max_cost is None or position in self._begun:
            return
        async with self._next_in_line:
            while position not in self._begun:
                # The more rows have shown their true cost, the more may be under way on the strength of it.
                room = len(self._begun) <= 2 * self._settled
                if self._stopped:
                    raise self._stopped.with_traceback(None)
                if room and self.committed + self._row_cost <= self.limit:
                    self._begun.add(position)
                elif self._begun:
                    self._changed.clear()
                    await self._changed.wait()
                else:
                    self.stop(cap_reached(self.max_cost))

    def settle(self, position: int, cost: float | None) -> None:
        self._begun.discard(position)
        self._settled += 1
        self.spent += cost or 0.0
        self._changed.set()

    def stop(self, error: JudgeflowError) -> None:
        """Rows under way may now never settle, so nothing waits for them."""
        self._stopped = self._stopped or error
        self._changed.set()
