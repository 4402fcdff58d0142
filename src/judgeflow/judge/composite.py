"""Gather the verdicts that a composite metric combines."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing

from judgeflow.judge.protocol import Judge, Outcome
from judgeflow.metrics.metric import Metric
from judgeflow.rows import Row


class InputAnswers:
    """Has each input judge the rows, on its own fields alone. A row is ready once every input has answered it."""

    def __init__(self, parts: Sequence[tuple[Metric, Judge]], rows: Sequence[Row]) -> None:
        future = asyncio.get_running_loop().create_future
        self._ready: dict[int, asyncio.Future[None]] = {row.position: future() for row in rows} if parts else {}
        self._found: list[dict[int, Outcome]] = [{} for _ in parts]
        self._failure: Exception | None = None
        self._tasks = [
            asyncio.create_task(self._ask(judge, part.fields, rows, found))
            for (part, judge), found in zip(parts, self._found, strict=True)
        ]

    async def of(self, row: Row) -> list[Outcome]:
        await self._ready[row.position]
        if self._failure and not self._has_all(row.position):
            raise self._failure
        return [found[row.position] for found in self._found]

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _has_all(self, position: int) -> bool:
        return all(position in found for found in self._found)

    async def _ask(self, judge: Judge, names: Sequence[str], rows: Sequence[Row], found: dict[int, Outcome]) -> None:
        try:
            shown = [Row(row.position, {name: row.fields[name] for name in names}) for row in rows]
            async with aclosing(judge.judge(shown)) as outcomes:
                async for outcome in outcomes:
                    found[outcome.position] = outcome
                    if self._has_all(outcome.position):
                        self._release(outcome.position)
        except Exception as error:
            self._failure = self._failure or error
            for position in self._ready:
                self._release(position)

    def _release(self, position: int) -> None:
        if not self._ready[position].done():
            self._ready[position].set_result(None)
