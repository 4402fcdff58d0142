"""Call the agent on every case, and judge each answer while the next calls are under way."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from typing import Any

from judgeflow.agent.answer import read_answer
from judgeflow.agent.attempt import Agent, Attempt, CallFailed
from judgeflow.agent.checks import Check
from judgeflow.agent.fields import NotApplicable, fields_for
from judgeflow.agent.journal import Journal
from judgeflow.agent.plan import Plan
from judgeflow.errors import JudgeflowError
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import Outcome, Status, Usage, judge_all
from judgeflow.rows import FIELD_NAMES, Fields, Row
from judgeflow.store import Store

ANSWERS_WITH_JUDGE = 512
GRACE_SECONDS = 5
PROBE_SECONDS = 20
RETRY_SECONDS = 0.5
PROBE: Fields = {**dict.fromkeys(FIELD_NAMES, "Hello."), "documents": ["Hello."], "tools": "[]", "messages": "[]"}

log = logging.getLogger(__name__)


class Findings:
    """By position: each attempt, and each check's outcome for the attempts that have an answer."""

    def __init__(self, plan: Plan) -> None:
        self.attempts = dict(plan.earlier)
        self.outcomes: dict[str, dict[int, Outcome]] = {check.name: {} for check in plan.checks}
        self.probes = Usage()


class Calling:
    """With no agent, it judges the plan's earlier attempts alone."""

    def __init__(self, plan: Plan, agent: Agent | None, journal: Journal, store: Store) -> None:
        self._plan, self._agent, self._earlier, self._journal = plan, agent, plan.earlier, journal
        distinct = {spec.voters: spec for spec in plan.model_specs if any(voter.endpoint for voter in spec.voters)}
        self._probed = [(spec.metric, build_judge(spec, store)) for spec in distinct.values() if agent]
        self._judges = {check.name: build_judge(check.spec, store) for check in plan.checks}
        self.findings = Findings(plan)
        self._answered: asyncio.Queue[Attempt | None] = asyncio.Queue()
        self._stopping = False
        self._errors: list[Exception] = []

    async def run(self, advance: Callable[[int], None]) -> None:
        """A fault that would hit every case is raised once the calls under way have ended and been stored."""
        await self._journal.note(self._earlier.values())
        for attempt in self._earlier.values():
            self._answered.put_nowait(attempt)
        positions = iter([position for position in range(self._plan.calls) if position not in self._earlier])
        await self._probe_judges()
        seats = self._plan.options.agent_concurrency if self._agent else 0
        callers = [self._start(self._call_each(positions)) for _ in range(seats)]
        markers = [self._start(self._judge_each(advance)) for _ in range(min(ANSWERS_WITH_JUDGE, self._plan.calls))]
        try:
            await _all_of(callers)
            for _ in markers:
                self._answered.put_nowait(None)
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
        return asyncio.create_task(self._guarded(work))

    async def _guarded(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception as error:
            self._stopping = True
            self._errors.append(error)

    async def _probe_judges(self) -> None:
        """One small row for each judge finds a wrong key or model before the agent has done anything."""
        for metric, judge in self._probed:
            row = Row(0, {name: PROBE[name] for name in metric.fields})
            with suppress(TimeoutError):
                (outcome,) = await asyncio.wait_for(judge_all(judge, [row]), PROBE_SECONDS)
                self.findings.probes.add(outcome.usage)

    async def _call_each(self, positions: Iterator[int]) -> None:
        while not self._stopping and (position := next(positions, None)) is not None:
            await self._journal.note_start(position)
            attempt = await self._call(position)
            if attempt.calls:
                self.findings.attempts[position] = attempt
                self._answered.put_nowait(attempt)

    async def _call(self, position: int) -> Attempt:
        attempt = Attempt(position=position, calls=0)
        try:
            while not self._stopping:
                attempt = await self._ask(position, attempt.calls + 1)
                if attempt.answer or attempt.calls > self._plan.options.agent_retries:
                    break
                await asyncio.sleep(min(RETRY_SECONDS * 2 ** (attempt.calls - 1), 30))
        except JudgeflowError:
            self._stopping = True
            await self._journal.note([attempt])
            raise
        await self._journal.note([attempt])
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
        while (attempt := await self._answered.get()) and not self._stopping:
            if attempt.answer:
                async with asyncio.TaskGroup() as checks:
                    for check in self._plan.checks:
                        checks.create_task(self._guarded(self._judge(check, attempt)))
            advance(1)

    async def _judge(self, check: Check, attempt: Attempt) -> None:
        assert attempt.answer
        try:
            fields = fields_for(check.spec.metric, self._plan.case_at(attempt.position), attempt.answer)
        except NotApplicable as why:
            outcome = Outcome(attempt.position, Status.NOT_APPLICABLE, reason=str(why))
        else:
            (outcome,) = await judge_all(self._judges[check.name], [Row(attempt.position, fields)])
        self.findings.outcomes[check.name][attempt.position] = outcome


async def _all_of(tasks: list[asyncio.Task[None]]) -> None:
    """Unlike `gather`, this leaves the tasks running if it is cancelled."""
    if tasks:
        await asyncio.wait(tasks)
