"""One process's work on a job: all its chunks share one judge, one writer and one allowance."""

import asyncio
import threading
from contextlib import aclosing, suppress
from typing import NamedTuple

from judgeflow import loop
from judgeflow.endpoint.allowance import Allowance
from judgeflow.endpoint.limiter import limiter_for
from judgeflow.errors import CutShort, JudgeflowError
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import Outcome
from judgeflow.rows import Row
from judgeflow.runs.job import Job
from judgeflow.runs.parts import verdict_table, write_part
from judgeflow.runs.writer import VerdictWriter

# Enough rows in hand that the limiter never runs dry, and few enough that memory stays flat.
BACKLOG_ROWS = 1500
BACKLOG_BYTES = 32 * 2**20

_lock = threading.Lock()
_shifts: dict[str, "Shift"] = {}
_ended: set[str] = set()


class Standing(NamedTuple):
    """How a shift is doing. Costs are in US dollars."""

    rows: int
    committed: float
    may_spend: float
    busy: bool


class Share(NamedTuple):
    """One process's parts of the provider's limits and of the user's caps, and the dollars that it may spend in all."""

    quota: float
    caps: float
    may_spend: float


class Shift:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._allowance = Allowance(job.max_cost, job.row_cost)
        self.take_share(Share(1 / job.workers, 1 / job.workers, job.first_allowance))
        self._judge = build_judge(job.spec, job.store, self._allowance)
        self._writer = VerdictWriter(self._write, self._allowance)
        self._backlog = self._rows_done = self._chunks_in_hand = 0
        self._has_room, self._next_in_line = asyncio.Event(), asyncio.Lock()
        self._batches: set[asyncio.Task[None]] = set()
        self._flusher: asyncio.Task[None] | None = None
        self._failure: BaseException | None = None

    @property
    def standing(self) -> Standing:
        busy = self._chunks_in_hand > 0 or not self._flusher
        return Standing(self._rows_done, self._allowance.committed, self._allowance.limit, busy)

    def take_share(self, share: Share) -> None:
        self._allowance.limit = share.may_spend
        for voter in self._job.spec.all_voters:
            if voter.endpoint:
                limiter = limiter_for(voter.endpoint)
                limiter.quota_share, limiter.cap_share = share.quota, share.caps

    async def judge_range(self, start: int, stop: int) -> None:
        """Returns once every row of the range is in the store."""
        self._chunks_in_hand += 1
        if not self._flusher:
            self._flusher = asyncio.create_task(self._writer.keep_flushing())
            self._flusher.add_done_callback(self._writer_ended)
        try:
            await self._judge_pending(start, stop)
        finally:
            self._chunks_in_hand -= 1
        await self._writer.flush()

    async def _judge_pending(self, start: int, stop: int) -> None:
        pending, batches = self._job.pending(start, stop), []
        while True:
            async with self._next_in_line:
                while self._backlog >= BACKLOG_ROWS and not self._failure:
                    self._has_room.clear()
                    await self._has_room.wait()
                loaded = None if self._failure else await asyncio.to_thread(next, pending, None)
                if loaded is None or self._failure:
                    break
                batches.append(self._begin(*loaded))
        await asyncio.gather(*batches, return_exceptions=True)
        if self._failure:
            raise self._failure

    async def close(self) -> None:
        self._abandon(CutShort("The run was stopped."))
        await asyncio.gather(*self._batches, return_exceptions=True)
        if self._flusher:
            self._flusher.cancel()
        self.take_share(Share(1.0, 1.0, 0.0))
        await self._writer.flush()

    def _begin(self, rows: list[Row], row_bytes: int) -> asyncio.Task[None]:
        weight = 1 + row_bytes * BACKLOG_ROWS // BACKLOG_BYTES
        self._backlog += weight * len(rows)
        batch = asyncio.create_task(self._judge_batch(rows, weight))
        self._batches.add(batch)
        batch.add_done_callback(self._batches.discard)
        return batch

    async def _judge_batch(self, rows: list[Row], weight: int) -> None:
        try:
            async with aclosing(self._judge.judge(rows)) as outcomes:
                async for outcome in outcomes:
                    self._writer.add(outcome)
                    self._allowance.settle(outcome.position, outcome.usage.cost)
                    self._rows_done += 1
                    self._backlog -= weight
                    if self._backlog < BACKLOG_ROWS:
                        self._has_room.set()
        except Exception as error:
            # Other batches are left to finish what has been paid for.
            self._failure = self._failure or error
            self._has_room.set()

    def _writer_ended(self, flusher: asyncio.Task[None]) -> None:
        if not flusher.cancelled() and (error := flusher.exception()):
            self._abandon(error)

    def _abandon(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._has_room.set()
        for batch in self._batches:
            batch.cancel()

    def _write(self, outcomes: list[Outcome]) -> None:
        write_part(self._job.store, self._job.run_id, verdict_table(self._job.spec.metric.scale, outcomes))


def shift_for(job: Job) -> Shift:
    with _lock:
        if job.name in _ended:
            raise CutShort("The run was stopped.")
        return _shifts.get(job.name) or _shifts.setdefault(job.name, Shift(job))


def judge_range(job: Job, start: int, stop: int) -> None:
    """Judge and store the rows of a range that have no outcome yet. Safe to repeat."""
    loop.run(shift_for(job).judge_range(start, stop))


def standing_of(job_name: str) -> Standing | None:
    return shift.standing if (shift := _shifts.get(job_name)) else None


def assign_share(job_name: str, share: Share) -> None:
    if shift := _shifts.get(job_name):
        shift.take_share(share)


def end_shift(job_name: str) -> None:
    """Stop judging, and store what has been judged."""
    with _lock:
        _ended.add(job_name)
        shift = _shifts.pop(job_name, None)
    if shift:
        # Whatever stopped the writer has already been raised by a chunk.
        with suppress(JudgeflowError):
            loop.run(shift.close())
