"""Settle all that an evaluation will do, and refuse bad input, before anything is called."""

import hashlib
import os
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from judgeflow.agent.attempt import Agent, Attempt
from judgeflow.agent.case_file import read_case_file
from judgeflow.agent.cases import Case, selected_cases, stored_cases
from judgeflow.agent.checks import Check
from judgeflow.agent.journal import Paid
from judgeflow.agent.options import AgentOptions, AgentTarget
from judgeflow.agent.spool import Attempts
from judgeflow.errors import InputError
from judgeflow.judge.spec import JudgeSpec
from judgeflow.logs.messages import tool_definitions
from judgeflow.metrics.scorer_source import scorer_hash
from judgeflow.read.cells import load_json
from judgeflow.read.source import Dataset
from judgeflow.store import Store
from judgeflow.validate.snapshot import ROW_GROUP_BYTES, ROW_GROUP_ROWS

MAX_CALLS = 200_000
# These change how fast the answers come, not which agent gives them.
PACE = {"agent_timeout", "agent_concurrency", "agent_retries"}


class Plan:
    """The cases are a copy, so editing the stored ones cannot disturb the run.

    A plain class, because Prefect would walk through a dataclass or a model.
    """

    def __init__(
        self, options: AgentOptions, checks: list[Check], cases: list[Case], *, source: str, agent: str, repeat: int
    ) -> None:
        self.options, self.checks, self.cases = options, checks, cases
        self.source, self.agent, self.repeat = source, agent, repeat
        self.tools = _read_tools(options.agent_tools) if options.agent_tools else []
        # The evaluation that this one resumes or judges again, and what is taken from it.
        self.parent: str | None = None
        self.attempts, self.taken, self.paid = Attempts(), set[int](), list[Paid]()
        self.calls = len(cases) * repeat
        if self.calls > MAX_CALLS:
            raise InputError(f"{self.calls:,} calls are over the limit of {MAX_CALLS:,}. Lower --repeat or --limit.")
        self.identity = self._identity()

    def case_at(self, position: int) -> Case:
        return self.cases[position % len(self.cases)]

    def attempt_at(self, position: int) -> int:
        return position // len(self.cases) + 1

    def is_final(self, attempt: Attempt) -> bool:
        """Whether the agent has answered, or has had every call that it may have."""
        return bool(attempt.answer) or attempt.calls > self.options.agent_retries

    def batches(self, wanted: Container[int]) -> Iterator[list[int]]:
        """Positions in the cases' order, a few megabytes of answers at a time, with each case's attempts together."""
        cases = range(len(self.cases))
        step = min(ROW_GROUP_BYTES * len(cases) // (self.attempts.size + 1), ROW_GROUP_ROWS // self.repeat) or 1
        for start in cases[::step]:
            positions = (at for case in cases[start : start + step] for at in range(case, self.calls, len(cases)))
            if batch := [position for position in positions if position in wanted]:
                yield batch

    @property
    def model_specs(self) -> list[JudgeSpec]:
        """The metrics that a model judges, among them the inputs of composite ones."""
        return list(_with_voters([check.spec for check in self.checks]))

    @property
    def model(self) -> str | None:
        return " + ".join(dict.fromkeys(voter.model for spec in self.model_specs for voter in spec.voters)) or None

    def _identity(self) -> str:
        """A hash of the questions and of who answers them, down to a function's code."""
        options = self.options
        target = options.model_dump(include=AgentTarget.model_fields.keys() - PACE)
        code = options.agent and scorer_hash(options.agent, options.agent_folder)
        template = options.agent_request or ""
        request = os.path.isfile(template) and Path(template).read_bytes()
        asked = [case.id for case in self.cases], self.repeat
        return hashlib.sha256(repr((target, code, request, self.tools, asked)).encode()).hexdigest()[:16]

    def build_agent(self) -> Agent | None:
        """None where stored answers are judged again."""
        options = self.options
        if options.agent_url:
            from judgeflow.agent.http_agent import HttpAgent

            return HttpAgent(options, self.tools)
        if options.agent:
            from judgeflow.agent.function_agent import FunctionAgent

            return FunctionAgent(options)
        return None


def choose_cases(file: "Dataset | None", options: AgentOptions, store: Store) -> tuple[list[Case], str]:
    """The cases to run, and where they came from."""
    if file is not None:
        if options.all:
            raise InputError("Give either a file or --all, which stands for every stored case.")
        cases = read_case_file(file, store, sheet=options.sheet, max_mb=options.max_mb)
        return cases[: options.limit], cases[0].source
    if options.sheet or options.max_mb:
        raise InputError("--sheet and --max-mb say how a file of cases is read. Name the file, or leave them out.")
    if cases := stored_cases(store) if options.all else selected_cases(store):
        return cases[: options.limit], "all stored cases" if options.all else "selected cases"
    if stored_cases(store):
        raise InputError("No case is selected. Select some with `judgeflow cases select`, or give --all.")
    raise InputError("There are no stored cases. Name a file of them, or store one with `judgeflow cases add FILE`.")


def _with_voters(specs: Sequence[JudgeSpec]) -> Iterator[JudgeSpec]:
    for spec in specs:
        yield from [spec] if spec.voters else _with_voters(spec.parts)


def _read_tools(file: str) -> list[Any]:
    example = 'Write a JSON list such as [{"name": "search", "parameters": {"type": "object"}}].'
    try:
        tools = tool_definitions(load_json(Path(file).expanduser().read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"--agent-tools: cannot read {file}: {error}. {example}") from None
    if not tools:
        raise InputError(f"--agent-tools: {file} defines no tool. {example}")
    return tools
