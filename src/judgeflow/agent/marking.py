"""Judge an agent's answers within the cost cap, and pay for no verdict twice."""

import asyncio
from contextlib import suppress

from judgeflow.agent.attempt import Answer
from judgeflow.agent.checks import Check
from judgeflow.agent.fields import NotApplicable, fields_for
from judgeflow.agent.journal import Journal, Paid
from judgeflow.agent.plan import Plan
from judgeflow.endpoint.allowance import UNCOUNTED, Allowance, cap_reached
from judgeflow.errors import InputError
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import Judge, Outcome, Status, Usage, judge_all
from judgeflow.judge.served import same_model
from judgeflow.rows import FIELD_NAMES, Fields, Row, content_hash
from judgeflow.store import Store

PROBE_SECONDS = 20
PROBE_POSITION = -1
PROBE: Fields = {**dict.fromkeys(FIELD_NAMES, "Hello."), "documents": ["Hello."], "tools": "[]", "messages": "[]"}
# With any guess above nothing, the allowance lets one answer show its true cost before the next is judged.
LEAST_GUESS = 1e-9


class Marking:
    """`outcomes` has each check's by position. `usage` and the cap cover the evaluations that this one resumes."""

    def __init__(self, plan: Plan, journal: Journal, store: Store) -> None:
        self.outcomes: dict[str, dict[int, Outcome]] = {check.name: {} for check in plan.checks}
        self.usage = Usage.total(paid.outcome.usage for paid in plan.paid)
        self._plan, self._journal, self._reusable = plan, journal, dict[str, Outcome]()
        judged = {paid.outcome.position for paid in plan.paid} - {PROBE_POSITION}
        self._answer_cost = (self.usage.cost or 0) / len(judged) if judged else LEAST_GUESS
        self._allowance = Allowance(plan.options.max_cost, self._answer_cost)
        self._judges = {check.name: build_judge(check.spec, store, self._allowance) for check in plan.checks}
        self._identities = {check.name: check.spec.identity for check in plan.checks}
        at_endpoints = {spec.voters: spec for spec in plan.model_specs if any(voter.endpoint for voter in spec.voters)}
        self._probed = [(spec.metric, build_judge(spec.without_cascade(), store)) for spec in at_endpoints.values()]

    async def start(self) -> None:
        """One small row for each judge finds a wrong key before the agent has done anything, and a changed model."""
        cap, probes = self._plan.options.max_cost, []
        if cap and (self.usage.cost or 0) + self._answer_cost > cap:
            raise cap_reached(cap)
        for metric, judge in self._probed:
            row = Row(PROBE_POSITION, {name: PROBE[name] for name in metric.fields})
            with suppress(TimeoutError):
                probes.append(await asyncio.wait_for(self._ask(judge, "probe", row), PROBE_SECONDS))
        if cap and any(probe.usage.cost is None for probe in probes):
            raise InputError(UNCOUNTED)
        self._allowance.limit -= self.usage.cost or 0
        self._reusable = {
            paid.question: paid.outcome
            for paid in self._plan.paid
            if paid.outcome.status is Status.OK and same_model(paid.outcome, probes)
        }

    async def judge(self, position: int, answer: Answer) -> None:
        """The allowance takes all the checks of an answer as one row."""
        spent = Usage()
        checks = (self._check(check, position, answer, spent) for check in self._plan.checks)
        ended = await asyncio.gather(*checks, return_exceptions=True)
        self._allowance.settle(position, spent.cost)
        for error in filter(None, ended):
            raise error

    async def _check(self, check: Check, position: int, answer: Answer, spent: Usage) -> None:
        try:
            fields = fields_for(check.spec.metric, self._plan.case_at(position), answer)
        except NotApplicable as why:
            self.outcomes[check.name][position] = Outcome(position, Status.NOT_APPLICABLE, reason=str(why))
            return
        question = f"{self._identities[check.name]} {position} {content_hash(fields)}"
        if not (outcome := self._reusable.get(question)):
            outcome = await self._ask(self._judges[check.name], question, Row(position, fields))
            spent.add(outcome.usage)
        self.outcomes[check.name][position] = outcome

    async def _ask(self, judge: Judge, question: str, row: Row) -> Outcome:
        (outcome,) = await judge_all(judge, [row])
        if outcome.usage.requests:
            self.usage.add(outcome.usage)
            await self._journal.note(Paid(question=question, outcome=outcome))
        return outcome
