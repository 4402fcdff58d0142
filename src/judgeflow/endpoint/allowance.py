"""Whether a run may begin paying for another row."""

import asyncio
import math

from judgeflow.errors import CutShort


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

    @property
    def committed(self) -> float:
        """What is spent, and what the rows under way are likely to add."""
        return self.spent + len(self._begun) * self.row_cost

    @property
    def row_cost(self) -> float:
        return self.spent / self._settled if self._settled else self._estimate

    async def admit(self, position: int) -> None:
        """A row that has begun may finish, so that its votes are not wasted."""
        await self.storing.wait()
        if self.max_cost is None or position in self._begun:
            return
        if self.committed + self.row_cost > self.limit:
            raise CutShort(f"Stopped at the cost cap of ${self.max_cost:g}. Raise --max-cost or leave it out.")
        self._begun.add(position)

    def settle(self, position: int, cost: float | None) -> None:
        self._begun.discard(position)
        self._settled += 1
        self.spent += cost or 0.0
