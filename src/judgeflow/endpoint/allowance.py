"""Whether a run may begin paying for another row."""

import asyncio
import math
from collections import OrderedDict

from judgeflow.errors import CutShort, InputError, JudgeflowError

UNCOUNTED = "The endpoint does not report its tokens, so the cost cap cannot be kept. Leave out --max-cost."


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
        self._row_cost = row_cost
        self._paid_rows = 0
        self._begun: set[int] = set()
        # By row, so that all of a row's calls are let in together, wherever each joined the line.
        self._waiting = OrderedDict[int, asyncio.Event]()
        self._stopped: JudgeflowError | None = None

    @property
    def committed(self) -> float:
        """What is spent, and what the rows under way are likely to add."""
        return self.spent + len(self._begun) * self._row_cost

    async def admit(self, position: int) -> None:
        """A row that has begun may finish, so that its votes are not wasted. Each must be settled."""
        if self.max_cost is None or position in self._begun:
            return
        if not self._stopped:
            turn = self._waiting.setdefault(position, asyncio.Event())
            self._let_in(self.max_cost)
            await turn.wait()
        if self._stopped and position not in self._begun:
            raise self._stopped.with_traceback(None)

    def settle(self, position: int, cost: float | None) -> None:
        if self.max_cost is None:
            return
        self._begun.discard(position)
        if cost is None and not self._paid_rows:
            self.stop(InputError(UNCOUNTED))
        # A free row, such as a student's or a failed one, says nothing of what a call costs.
        elif cost != 0:
            self._paid_rows += 1
            self.spent += cost or self._row_cost
            self._row_cost = self.spent / self._paid_rows
        self._let_in(self.max_cost)

    def stop(self, error: JudgeflowError) -> None:
        """Rows under way may now never settle, so nothing waits for them."""
        self._stopped = self._stopped or error
        while self._waiting:
            self._waiting.popitem()[1].set()

    def _let_in(self, max_cost: float) -> None:
        while self._waiting:
            # The more rows have shown their true cost, the more may be under way on the strength of it.
            room = len(self._begun) <= 2 * self._paid_rows or not self._row_cost
            if not room or self.committed + self._row_cost > self.limit:
                if not self._begun:
                    self.stop(cap_reached(max_cost))
                return
            position, turn = self._waiting.popitem(last=False)
            self._begun.add(position)
            turn.set()
