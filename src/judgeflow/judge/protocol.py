"""What every judge is: rows in, outcomes out."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from judgeflow.metrics.scale import Value
from judgeflow.rows import Row


class Status(StrEnum):
    """Whether a row has a verdict, or why not."""

    OK = "ok"
    ERROR = "error"
    TIMEOUT = "timeout"
    REFUSED = "refused"
    FILTERED = "filtered"
    CUT_OFF = "cut_off"
    TOO_LONG = "too_long"
    UNREADABLE = "unreadable"
    UNDECIDED = "undecided"
    BLANK = "blank"
    NOT_APPLICABLE = "not_applicable"


@dataclass(slots=True)
class Usage:
    """What the calls for a row or a run took. `cost` is in US dollars, and None where a price is unknown."""

    requests: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        whole = cls()
        for part in parts:
            whole.add(part)
        return whole

    def add(self, other: "Usage") -> None:
        self.requests += other.requests
        self.input_tokens += other.input_tokens
        self.cached_tokens += other.cached_tokens
        self.output_tokens += other.output_tokens
        self.cost = None if self.cost is None or other.cost is None else self.cost + other.cost


@dataclass(slots=True)
class Outcome:
    """A row's verdict. `value` is set exactly when `status` is OK; otherwise `reason` says what went wrong."""

    position: int
    status: Status
    value: Value | None = None
    explanation: str | None = None
    reason: str | None = None
    confidence: float | None = None
    votes: list[Value | None] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    served_model: str | None = None
    fingerprint: str | None = None
    reply_mode: str | None = None
    answered_by: str | None = None
    latency_ms: float | None = None
    reused: bool = False
    usage: Usage = field(default_factory=Usage)


class Judge(Protocol):
    def judge(self, rows: Sequence[Row]) -> AsyncGenerator[Outcome, None]:
        """Yield one outcome for each row, as they finish. Runs on the shared loop, and never blocks it.

        A row's own failure is an outcome. Only what would fail every row raises, as a `JudgeflowError`.
        """
        ...


async def as_finished(
    rows: Sequence[Row], judge_row: Callable[[Row], Coroutine[Any, Any, Outcome]]
) -> AsyncGenerator[Outcome, None]:
    """Judge rows side by side. If one raises, the others are still yielded first."""
    if len(rows) == 1:
        yield await judge_row(rows[0])
        return
    finished: asyncio.Queue[asyncio.Task[Outcome]] = asyncio.Queue()
    pending = {asyncio.create_task(judge_row(row)) for row in rows}
    for task in pending:
        task.add_done_callback(finished.put_nowait)
    failure: BaseException | None = None
    try:
        while pending:
            task = await finished.get()
            pending.remove(task)
            if error := task.exception():
                # The rest end soon: an endpoint that has stopped refuses new requests, and lets paid ones finish.
                failure = failure or error
            else:
                yield task.result()
    finally:
        for task in pending:
            task.cancel()
    if failure:
        raise failure


async def judge_all(judge: Judge, rows: Sequence[Row]) -> list[Outcome]:
    """The outcomes of a few rows, by position, with nothing stored."""
    return sorted([outcome async for outcome in judge.judge(rows)], key=lambda outcome: outcome.position)
