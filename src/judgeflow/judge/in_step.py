"""Keep a judge's endpoints on the same rows. A row is stored once it has every answer, so a lead could be lost."""

import asyncio
from collections.abc import AsyncGenerator, Sequence

from judgeflow.endpoint.limiter import limiter_for
from judgeflow.judge.protocol import Judge, Outcome, as_finished, judge_all
from judgeflow.judge.spec import JudgeSpec
from judgeflow.rows import Row

SPARE_ROWS = 16


class InStep:
    """Begins only enough rows to keep a queue at the slowest endpoint."""

    def __init__(self, judge: Judge, spec: JudgeSpec) -> None:
        self._judge = judge
        self._limiters = {limiter_for(voter.endpoint) for voter in spec.all_voters if voter.endpoint}
        self._under_way = 0
        self._row_ended, self._next_in_line = asyncio.Event(), asyncio.Lock()

    def judge(self, rows: Sequence[Row]) -> AsyncGenerator[Outcome, None]:
        return as_finished(rows, self._judge_row)

    async def _judge_row(self, row: Row) -> Outcome:
        async with self._next_in_line:
            while self._under_way >= SPARE_ROWS + 2 * sum(limiter.in_flight for limiter in self._limiters):
                self._row_ended.clear()
                await self._row_ended.wait()
            self._under_way += 1
        try:
            return (await judge_all(self._judge, [row]))[0]
        finally:
            self._under_way -= 1
            self._row_ended.set()


def in_step(judge: Judge, spec: JudgeSpec) -> Judge:
    """One endpoint needs no help: its limiter serves earlier rows first."""
    return InStep(judge, spec) if len({voter.endpoint for voter in spec.all_voters}) > 1 else judge
