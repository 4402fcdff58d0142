"""Several judges as one, asked only while their votes can still change the result."""

import asyncio
from collections.abc import AsyncGenerator, Sequence

from judgeflow.judge.protocol import Judge, Outcome, as_finished, judge_all
from judgeflow.judge.voting import combine, decide
from judgeflow.metrics.scale import Scale
from judgeflow.rows import Row


class Panel:
    def __init__(self, scale: Scale, seats: Sequence[Judge]) -> None:
        self._scale, self._seats = scale, seats
        # Every vote moves a mean; otherwise a bare majority may settle it.
        self._asked_at_once = len(seats) if scale.output == "percentage" else len(seats) // 2 + 1

    def judge(self, rows: Sequence[Row]) -> AsyncGenerator[Outcome, None]:
        return as_finished(rows, self._judge_row)

    async def _judge_row(self, row: Row) -> Outcome:
        first = [asyncio.create_task(judge_all(seat, [row])) for seat in self._seats[: self._asked_at_once]]
        try:
            ballots = [ballot for (ballot,) in await asyncio.gather(*first)]
        except Exception:
            # The row can no longer be decided, so the other votes would be paid for in vain.
            for vote in first:
                vote.cancel()
            raise
        for seat in self._seats[self._asked_at_once :]:
            if decide(self._scale, [ballot.value for ballot in ballots], len(self._seats)) is not None:
                break
            ballots += await judge_all(seat, [row])
        return combine(self._scale, ballots, len(self._seats))
