"""A registered student as a judge."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Sequence
from functools import lru_cache

from judgeflow.judge.protocol import Outcome, Status
from judgeflow.judge.spec import STUDENT
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Scale
from judgeflow.report.verdicts import PERCENTAGE_TOLERANCE
from judgeflow.rows import Row
from judgeflow.store import Store
from judgeflow.student.blas import one_blas_thread
from judgeflow.student.encoder import Encoder
from judgeflow.student.model import Model, Predictions
from judgeflow.student.registry import card_for, read_file
from judgeflow.student.views import MAX_ROW_CHARACTERS, batch_bounds, characters, read_views

# Rounding must not turn a likely answer into a certain one.
SUREST = 0.99

_loading = threading.Lock()


class StudentJudge:
    """`name` is NAME or NAME@VERSION. Building one reads the store; its model is loaded once a process."""

    def __init__(self, name: str, metric: Metric, store: Store) -> None:
        self.card = card = card_for(name, metric, store)
        with _loading:
            self._encoder = _stored_encoder(store.url, card.encoder_digest)
            self._model = _stored_model(store.url, card.model_digest, metric.scale)

    async def judge(self, rows: Sequence[Row]) -> AsyncGenerator[Outcome, None]:
        for bounds in batch_bounds([row.fields for row in rows]):
            for outcome in await asyncio.to_thread(self._judge_batch, rows[bounds]):
                yield outcome

    @one_blas_thread()
    def _judge_batch(self, rows: Sequence[Row]) -> list[Outcome]:
        started, card = time.perf_counter(), self.card
        outcomes = [too_long(row.position) for row in rows if characters(row.fields) > MAX_ROW_CHARACTERS]
        if fitting := [row for row in rows if characters(row.fields) <= MAX_ROW_CHARACTERS]:
            predictions = self._model.predict(
                read_views(self._encoder, card.metric.fields, [row.fields for row in fitting])
            )
            outcomes += as_outcomes(card.metric.scale, [row.position for row in fitting], predictions)
        served, latency = STUDENT + card.reference, (time.perf_counter() - started) * 1000 / len(rows)
        for outcome in outcomes:
            outcome.served_model, outcome.fingerprint, outcome.latency_ms = served, card.model_digest, latency
        return outcomes


def as_outcomes(scale: Scale, positions: Sequence[int], predictions: Predictions) -> list[Outcome]:
    right = f"within {PERCENTAGE_TOLERANCE}" if scale.output == "percentage" else "right"
    return [
        Outcome(
            position,
            Status.OK,
            value,
            f"The student puts its chance of being {right} at {min(confidence, SUREST):.0%}.",
            confidence=confidence,
        )
        for position, value, confidence in zip(
            positions, predictions.values, predictions.confidence.tolist(), strict=True
        )
    ]


def too_long(position: int) -> Outcome:
    reason = f"The row is longer than the {MAX_ROW_CHARACTERS:,} characters that a student reads."
    return Outcome(position, Status.TOO_LONG, reason=reason)


@lru_cache(maxsize=4)
def _stored_encoder(store: str, digest: str) -> Encoder:
    return Encoder(read_file(Store(store), digest))


@lru_cache(maxsize=16)
def _stored_model(store: str, digest: str, scale: Scale) -> Model:
    return Model.from_bytes(scale, read_file(Store(store), digest))
