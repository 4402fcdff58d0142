"""Call the agent on every case, and judge each answer while the next calls are under way."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from judgeflow.agent.answer import read_answer
from judgeflow.agent.attempt import Agent, Attempt, CallFailed
from judgeflow.agent.journal import CUT_OFF, Journal
from judgeflow.agent.marking import Marking
from judgeflow.agent.plan import Plan
from judgeflow.errors import JudgeflowError

ANSWERS_WITH_JUDGE = 512
GRACE_SECONDS = 5
RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class Calling:
    """Adds to the plan's attempts. With no agent, it only has those judged."""

    def __init__(self, plan: Plan, agent: Agent | None, journal: Journal, marking: Marking) -> None:
        self._plan, self._agent, self._journal, self._marking = plan, agent, journal, marking
        self._finished: asyncio.Queue[int | None] = asyncio.Queue()
        self._stopping = False
        self._errors: list[Exception] = []

    async def run(self, advance: Callable[[int], None]) -> None:
        """A fault that would hit every case is raised once the calls under way have ended and been stored."""
        for position in sorted(self._plan.taken):
            self._finished.put_nowait(position)
        positions = (position for position in range(self._plan.calls) if position not in self._plan.taken)
        await self._marking.start()
        seats = self._plan.options.agent_concurrency if self._agent else 0
        callers = [self._start(self._call_each(positions)) for _ in range(seats)]
        markers = [self._start(self._judge_each(advance)) for _ in range(min(ANSWERS_WITH_JUDGE, self._plan.calls))]
        try:
            await _all_of(callers)
            for _ in markers:
                self._finished.put_nowait(None)
            if not self._errors:
                await _all_of(markers)
        except asyncio.CancelledError:
            self._stopping = True
            if not all(caller.done() for caller in callers):
                log.info("Waiting up to %d s for the agent's answers that are under way.", GRACE_SECONDS)
                await asyncio.wait(callers, timeout=GRACE_SECONDS)
            raise
        finally:
            for task in callers + markers:
                task.cancel()
            await self._journal.flush()
        if self._errors:
            raise self._errors[0]

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self._stopping = True
                self._errors.append(error)

        return asyncio.create_task(guarded())

    async def _call_each(self, positions: Iterator[int]) -> None:
        while not self._stopping and (position := next(positions, None)) is not None:
            attempt = self._plan.attempts.get(position) or Attempt(position=position, calls=0)
            while not (self._stopping or self._plan.is_final(attempt)):
                await asyncio.sleep(min(RETRY_SECONDS * 2 ** (attempt.calls - 1), 30) if attempt.calls else 0)
                attempt = await self._call_after(attempt)
            self._plan.attempts.add(attempt)
            self._finished.put_nowait(position)

    async def _call_after(self, last: Attempt) -> Attempt:
        """The call is counted in the store before it is made, and taken back if it never reached the agent."""
        await self._journal.note(Attempt(position=last.position, failure=CUT_OFF, calls=last.calls + 1))
        try:
            attempt = last if self._stopping else await self._ask(last.position, last.calls + 1)
        except JudgeflowError:
            self._stopping = True
            await self._journal.note(last)
            raise
        await self._journal.note(attempt)
        return attempt

    async def _ask(self, position: int, calls: int) -> Attempt:
        assert self._agent
        prompt, attempt = self._plan.case_at(position).prompt, Attempt(position=position, calls=calls)
        started = time.perf_counter()
        try:
            attempt.answer = read_answer(await self._agent.ask(prompt), prompt, self._plan.tools)
        except CallFailed as error:
            attempt.failure = error.failure
        attempt.seconds = time.perf_counter() - started
        return attempt

    async def _judge_each(self, advance: Callable[[int], None]) -> None:
        while (position := await self._finished.get()) is not None and not self._stopping:
            if answer := self._plan.attempts[position].answer:
                await self._marking.judge(position, answer)
            advance(1)


async def _all_of(tasks: list[asyncio.Task[None]]) -> None:
    """Unlike `gather`, this leaves the tasks running if it is cancelled."""
    if tasks:
        await asyncio.wait(tasks)
