"""Judge a job through the Batch API, in rounds: what expires or comes back garbled goes into the next round.

Each upload is recorded before its batch is made. A restart replays the records, so it pays for nothing twice.
"""

import asyncio
import logging
import re
import time
from collections.abc import Iterator
from typing import Any

import orjson
from openai.types import Batch
from pydantic import BaseModel

from judgeflow import loop
from judgeflow.drafts import draft_file
from judgeflow.endpoint import batch_api
from judgeflow.endpoint.allowance import cap_reached
from judgeflow.endpoint.answer import Answer, read_completion
from judgeflow.endpoint.batch_api import BatchApi
from judgeflow.endpoint.dialect import Dialect
from judgeflow.endpoint.faults import ROW_STATUS, Cause, fault_of
from judgeflow.endpoint.prices import BATCH_DISCOUNT, price_of
from judgeflow.errors import CutShort, InputError, JudgeflowError
from judgeflow.judge.llm import take_answer
from judgeflow.judge.prompt import instructions, judge_messages, reply_schema
from judgeflow.judge.protocol import Outcome, Status, Usage
from judgeflow.judge.voting import combine, decide
from judgeflow.progress import progress
from judgeflow.runs.job import LARGEST_CHUNK, Job
from judgeflow.runs.part_names import list_parts
from judgeflow.runs.parts import verdict_table, write_part, written_positions

ROUNDS = 3
FIRST_POLL_SECONDS = 0.5
LONGEST_POLL_SECONDS = 60

log = logging.getLogger(__name__)


class Upload(BaseModel):
    """A file of requests for one voter. It holds all that were needed from `first` to `last`."""

    round: int
    voter: int
    first: int
    last: int
    requests: int
    mode: str
    file_id: str


class BatchRounds:
    def __init__(self, job: Job) -> None:
        self._job, self._spec, self._scale = job, job.spec, job.spec.metric.scale
        self._voters = list(dict.fromkeys(job.spec.voters))
        self._apis = [BatchApi(voter.endpoint, voter.model) for voter in self._voters if voter.endpoint]
        self._dialects = [Dialect() for _ in self._voters]
        self._written = written_positions(job.store, job.run_id, 0, job.snapshot.rows)
        self._ballots: dict[int, dict[int, Outcome]] = {}
        self._final: set[tuple[int, int]] = set()
        self._unwritten: list[Outcome] = []
        self._stop: JudgeflowError | None = None

    def run(self) -> None:
        for round_ in range(ROUNDS):
            uploads = [upload for upload in self._recorded() if upload.round == round_]
            batches = [(upload, self._batch_id(upload, maybe_made=True)) for upload in uploads]
            batches += [(upload, self._batch_id(upload)) for upload in self._upload_the_rest(round_, uploads)]
            with progress("Waiting for batches", sum(upload.requests for upload, _ in batches)) as advance:
                for upload, batch_id in batches:
                    self._collect(upload, self._wait(upload, batch_id))
                    advance(upload.requests)
            if self._stop:
                raise self._stop
        self._fail_the_rest("The provider's batches never answered it.")

    def _upload_the_rest(self, round_: int, uploads: list[Upload]) -> Iterator[Upload]:
        affordable = self._affordable_requests(uploads)
        for voter in range(len(self._voters)):
            covered = [(upload.first, upload.last) for upload in uploads if upload.voter == voter]
            lines, size, first, last = list[bytes](), 0, 0, 0
            for position, wanted in self._requests(voter, covered):
                if (affordable := affordable - len(wanted)) < 0:
                    self._stop = cap_reached(self._job.max_cost or 0)
                    break
                more = sum(map(len, wanted))
                if lines and (len(lines) + len(wanted) > batch_api.MOST_REQUESTS or size + more > batch_api.MOST_BYTES):
                    yield self._upload(round_, voter, first, last, lines)
                    lines, size = [], 0
                first, last, size = first if lines else position, position, size + more
                lines += wanted
            if lines:
                yield self._upload(round_, voter, first, last, lines)

    def _affordable_requests(self, uploads: list[Upload]) -> float:
        job = self._job
        if job.max_cost is None or not job.row_cost:
            return float("inf")
        left = job.max_cost - sum(part.cost for part in list_parts(job.store, job.run_id))
        uncollected = sum(upload.requests for upload in uploads if upload.last not in self._written)
        return left / (job.row_cost * BATCH_DISCOUNT / len(self._spec.voters)) - uncollected

    def _requests(self, voter: int, covered: list[tuple[int, int]]) -> Iterator[tuple[int, list[bytes]]]:
        spec, model = self._spec, self._voters[voter].model
        system, schema = instructions(spec.metric), reply_schema(spec.metric)
        seats = [seat for seat, sitter in enumerate(spec.voters) if sitter == self._voters[voter]]
        for row in (row for rows, _ in self._job.pending() for row in rows):
            open_seats = [seat for seat in seats if (row.position, seat) not in self._final]
            if open_seats and not any(first <= row.position <= last for first, last in covered):
                messages = judge_messages(system, spec.metric, row.fields)
                body = self._dialects[voter].request(model, messages, schema, spec.sampling)
                request = {"method": "POST", "url": batch_api.CHAT_PATH, "body": body}
                ids = (f"{row.position}-{seat}" for seat in open_seats)
                yield row.position, [orjson.dumps({"custom_id": name, **request}) + b"\n" for name in ids]

    def _upload(self, round_: int, voter: int, first: int, last: int, lines: list[bytes]) -> Upload:
        with draft_file() as draft:
            with (path := draft.with_name("requests.jsonl")).open("wb") as file:
                file.writelines(lines)
            file_id = loop.run(self._apis[voter].upload(path))
        mode = self._dialects[voter].mode
        upload = Upload(
            round=round_, voter=voter, first=first, last=last, requests=len(lines), mode=mode, file_id=file_id
        )
        self._job.store.write(self._key(upload), upload.model_dump_json().encode())
        return upload

    def _batch_id(self, upload: Upload, *, maybe_made: bool = False) -> str:
        api = self._apis[upload.voter]
        if maybe_made and (found := loop.run(api.find(upload.file_id))):
            log.info("Picking up batch %s.", found)
            return found
        made = loop.run(api.create(upload.file_id))
        log.info("Submitted batch %s, of %s requests. It may take a day.", made, f"{upload.requests:,}")
        return made

    def _wait(self, upload: Upload, batch_id: str) -> Batch:
        pause = FIRST_POLL_SECONDS
        while (batch := loop.run(self._apis[upload.voter].look(batch_id))).status not in batch_api.ENDED:
            time.sleep(pause)
            pause = min(pause * 1.5, LONGEST_POLL_SECONDS)
        return batch

    def _collect(self, upload: Upload, batch: Batch) -> None:
        if batch.status in ("failed", "cancelled"):
            errors = "; ".join(str(error.message) for error in (batch.errors and batch.errors.data) or [])[:400]
            passing = batch.status == "cancelled" or "limit" in errors.lower()
            message = f"Batch {batch.id} {batch.status}{errors and ': '}{errors}"
            self._stop = self._stop or (CutShort if passing else InputError)(message)
        loop.run(self._read(upload, batch))
        self._write()
        if batch.status in ("failed", "cancelled"):
            # Its unanswered rows were not paid for, so the next attempt submits them again.
            self._job.store.delete(self._key(upload))

    async def _read(self, upload: Upload, batch: Batch) -> None:
        async for line in self._apis[upload.voter].lines(batch):
            # A line that names no request of ours leaves its row unanswered, for the next round.
            if not (name := isinstance(line, dict) and re.fullmatch(r"(\d+)-(\d+)", str(line.get("custom_id")))):
                continue
            position, seat = int(name[1]), int(name[2])
            never_run = line.get("response") is None and batch.status == "cancelled"
            if never_run or position in self._written or (position, seat) in self._final:
                continue
            ballot = self._ballots.setdefault(position, {}).setdefault(seat, Outcome(position, Status.ERROR))
            answer, may_pass = self._answer(upload, line)
            take_answer(ballot, answer, self._scale)
            if not (may_pass or ballot.status is Status.UNREADABLE):
                self._final.add((position, seat))
            self._settle(position)
            if len(self._unwritten) >= LARGEST_CHUNK:
                await asyncio.to_thread(self._write)

    def _answer(self, upload: Upload, line: dict[str, Any]) -> tuple[Answer, bool]:
        """A line's answer, and whether asking again might give a better one."""
        response = line.get("response") or {}
        status = response.get("status_code") or 503
        if status == 200:
            try:
                answer = read_completion(response.get("body"), price_of(self._voters[upload.voter]))
            except ValueError:
                status = 502
            else:
                answer.mode, answer.usage.cost = upload.mode, answer.usage.cost and answer.usage.cost * BATCH_DISCOUNT
                return answer, False
        fault = fault_of(status, line.get("error") or response.get("body"), self._apis[upload.voter].key)
        dialect = self._dialects[upload.voter]
        if fault.cause is Cause.BAD_REQUEST and dialect.mode == upload.mode:
            self._dialects[upload.voter] = dialect.without(fault.message) or dialect
        failure = Answer(ROW_STATUS.get(fault.cause, Status.ERROR), reason=fault.message, usage=Usage(requests=1))
        return failure, fault.cause not in (Cause.FILTERED, Cause.TOO_LONG)

    def _settle(self, position: int, *, regardless: bool = False) -> None:
        """Every seat is paid for, so a row waits for all of them."""
        seats, ballots = len(self._spec.voters), [ballot for _, ballot in sorted(self._ballots[position].items())]
        decided = decide(self._scale, [ballot.value for ballot in ballots], seats) is not None
        all_final = all((position, seat) in self._final for seat in range(seats))
        if regardless or all_final or (decided and len(ballots) == seats):
            self._unwritten.append(combine(self._scale, ballots, seats))
            self._written.add(position)
            self._final.difference_update((position, seat) for seat in self._ballots.pop(position))

    def _fail_the_rest(self, reason: str) -> None:
        for position in range(self._job.snapshot.rows):
            if position not in self._written:
                self._ballots.setdefault(position, {0: Outcome(position, Status.ERROR, reason=reason)})
                self._settle(position, regardless=True)
        self._write()

    def _write(self) -> None:
        write_part(self._job.store, self._job.run_id, verdict_table(self._scale, self._unwritten))
        self._unwritten = []

    def _key(self, upload: Upload) -> str:
        return f"runs/{self._job.run_id}/batches/{upload.round}-{upload.voter}-{upload.first}.json"

    def _recorded(self) -> list[Upload]:
        store, folder = self._job.store, f"runs/{self._job.run_id}/batches"
        return [store.load(f"{folder}/{name}", Upload) for name in store.names(folder)]
