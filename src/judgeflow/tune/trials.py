"""The calls of a search: counted against its budget, and kept with the run so that it can resume."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

from pydantic import TypeAdapter

from judgeflow import loop
from judgeflow.endpoint.allowance import Allowance
from judgeflow.endpoint.chat import Chat
from judgeflow.endpoint.dialect import Messages
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import Outcome, Usage
from judgeflow.judge.served import same_model
from judgeflow.judge.spec import JudgeSpec, Voter
from judgeflow.runs.run import Run
from judgeflow.tune.parts import Case
from judgeflow.tune.proposer import SCHEMA

STEPS = "steps"
PROPOSAL = -1
# Rewriting a rubric takes far longer than giving a verdict.
PROPOSAL_TIMEOUT = 300.0

_OUTCOMES = TypeAdapter(list[Outcome])

log = logging.getLogger(__name__)


def with_prompt(spec: JudgeSpec, prompt: str, **changes: object) -> JudgeSpec:
    return spec.model_copy(update={"metric": spec.metric.model_copy(update={"prompt": prompt, **changes})})


class Trials:
    """The search is deterministic given its answers, so a resumed one asks the same questions and finds them here."""

    def __init__(
        self,
        run: Run,
        spec: JudgeSpec,
        proposer: Voter,
        calls: int,
        allowance: Allowance,
        advance: Callable[[int], None],
    ) -> None:
        self.calls_left, self.seats, self.usage = calls, len(spec.voters), Usage()
        self.positions_used: set[int] = set()
        self._run, self._spec, self._allowance, self._advance = run, spec, allowance, advance
        self._proposer = proposer
        self._chat = Chat(proposer, timeout=max(spec.timeout, PROPOSAL_TIMEOUT), allowance=allowance)
        self._steps = 0
        self._earlier: defaultdict[str, list[Outcome]] = defaultdict(list)
        for name in run.store.names(run.key(STEPS)):
            for outcome in _OUTCOMES.validate_json(run.store.read(run.key(f"{STEPS}/{name}"))):
                self._earlier[name.partition(".")[0]].append(outcome)
                self._pay(outcome)

    def forget_other_models(self, case: Case) -> None:
        """Before resuming, ask which model answers now. An edit must not get the credit for a new model."""
        if not self._earlier:
            return
        judge = build_judge(self._spec, self._run.store, self._allowance)
        probes = self._ask("probe", judge.judge([case.row]))
        kept = {name: [each for each in said if same_model(each, probes)] for name, said in self._earlier.items()}
        if sum(map(len, kept.values())) < sum(map(len, self._earlier.values())):
            log.info("The model now answers as %s, so its earlier verdicts are not used.", probes[0].served_model)
        self._earlier.update(kept)

    def judge(self, prompt: str, cases: Sequence[Case]) -> list[Outcome]:
        """The ordinary judge's outcomes, in the order of the cases."""
        judge = build_judge(with_prompt(self._spec, prompt), self._run.store, self._allowance)
        positions = [case.row.position for case in cases]
        self.positions_used.update(positions)
        outcomes = self._step(
            (prompt, positions),
            lambda known: judge.judge([case.row for case in cases if case.row.position not in known]),
        )
        return [outcomes[position] for position in positions]

    def propose(self, messages: Messages) -> Outcome:
        """The proposer's text is the outcome's one reply."""

        async def ask(known: set[int]) -> AsyncGenerator[Outcome, None]:
            if not known:
                answer = await self._chat.complete(messages, SCHEMA, PROPOSAL)
                yield Outcome(PROPOSAL, answer.status, reason=answer.reason, replies=[answer.text], usage=answer.usage)

        return self._step((self._proposer.model, messages), ask)[PROPOSAL]

    def _step(self, question: object, ask: Callable[[set[int]], AsyncGenerator[Outcome, None]]) -> dict[int, Outcome]:
        self._steps += 1
        name = f"{self._steps:04d}-{hashlib.sha256(repr(question).encode()).hexdigest()[:16]}"
        earlier = self._earlier.pop(name, [])
        self._run.resumed += len(earlier)
        outcomes = earlier + self._ask(name, ask({outcome.position for outcome in earlier}))
        self.calls_left -= sum(map(_calls, outcomes))
        return {outcome.position: outcome for outcome in outcomes}

    def _ask(self, name: str, outcomes: AsyncGenerator[Outcome, None]) -> list[Outcome]:
        fresh: list[Outcome] = []

        async def gather() -> None:
            async with aclosing(outcomes):
                async for outcome in outcomes:
                    fresh.append(outcome)
                    self._pay(outcome)

        try:
            loop.run(gather())
        finally:
            if fresh:
                key = self._run.key(f"{STEPS}/{name}.{self._run.lease.number}.json")
                self._run.store.write(key, _OUTCOMES.dump_json(fresh))
        return fresh

    def _pay(self, outcome: Outcome) -> None:
        self.usage.add(outcome.usage)
        self._allowance.settle(outcome.position, outcome.usage.cost)
        self._advance(_calls(outcome))


def _calls(outcome: Outcome) -> int:
    """Requests that were turned away are free; a reply that had to be asked for again is not."""
    return max(len(outcome.replies), len(outcome.votes), 1)
