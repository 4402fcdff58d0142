"""The steps of a distillation: encode, train, then examine the student and write its card."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from judgeflow.judge.protocol import Outcome
from judgeflow.progress import progress
from judgeflow.rows import Fields
from judgeflow.runs.record import RunSummary
from judgeflow.runs.run import Run
from judgeflow.runs.wording import counted
from judgeflow.score.agreement import encode, group_codes, present
from judgeflow.student import exam
from judgeflow.student.card import Card, Contender
from judgeflow.student.encoder import Encoder
from judgeflow.student.judge import as_outcomes, too_long
from judgeflow.student.model import Predictions
from judgeflow.student.promise import Evidence, agree
from judgeflow.student.registry import keep_file, keep_trained
from judgeflow.student.sets import Sets
from judgeflow.student.training import train
from judgeflow.student.views import Views, in_batches, read_views

Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Student:
    """A student that has been trained, and has answered the test rows."""

    def __init__(self, sets: Sets, encoder: Encoder) -> None:
        self.sets, self.encoder, scale = sets, encoder, sets.metric.scale
        started = time.perf_counter()
        views = Views.concatenate(self._read(sets.train, "Reading the training rows", lambda views: views))
        log.info("Training on %s.", counted(len(views), "row"))
        self.trained = train(scale, views, sets.train)
        trained_at = time.perf_counter()
        # A test row that is too long fails, as it would in any run.
        self._too_long = sets.too_long(sets.test)
        self._answered = sets.test.filter(~self._too_long)
        parts = self._read(self._answered, "Judging the test rows", self.trained.model.predict)
        self.predictions = Predictions.concatenate(parts)
        self.training_seconds = trained_at - started
        self.rows_per_second = len(self._answered) / (time.perf_counter() - trained_at)

    def outcomes(self) -> list[Outcome]:
        answers = as_outcomes(self.sets.metric.scale, np.flatnonzero(~self._too_long).tolist(), self.predictions)
        return [*answers, *map(too_long, np.flatnonzero(self._too_long).tolist())]

    def keep(
        self, run: Run, summary: RunSummary, name: str, encoder_name: str, taught: RunSummary | None
    ) -> RunSummary:
        """Store the student, and add its card to the summary of the run that scored it on the test rows."""
        sets, scale, scorecard = self.sets, self.sets.metric.scale, summary.scorecard
        assert scorecard
        test, confidence = self._answered, self.predictions.confidence
        values = pa.chunked_array([pa.array(self.predictions.values, scale.arrow_type)])
        agreed = agree(scale, encode(scale, test["label"]), encode(scale, values))
        bands = exam.reliability(confidence, agreed)
        student = Contender(
            role="Student",
            name=name,
            score=scorecard.ranked,
            auc=exam.auc(scale, test["label"], self.predictions.scores),
            calibration_error=exam.calibration_error(bands),
            rows_per_second=self.rows_per_second,
        )
        teachers, with_teacher = [], agreed
        if taught:
            teachers = [exam.teacher_contender(scale, sets.test, taught, sets.test_origin.model_labelled > 0)]
            with_teacher = agree(scale, encode(scale, test["teacher"]), encode(scale, values))
            with_teacher |= ~present(test["teacher"])
        groups = group_codes(test["group"], len(test))
        card = Card(
            name=name,
            run_id=run.id,
            trained_at=run.manifest.started_at,
            trained_by=run.manifest.started_by,
            metric=sets.metric,
            metric_version=sets.metric.version,
            encoder=encoder_name,
            encoder_digest=keep_file(run.store, self.encoder.package),
            model_digest=keep_file(run.store, self.trained.model.to_bytes()),
            rows_digest=keep_file(run.store, _hashes(sets.train)),
            test_rows_digest=keep_file(run.store, _hashes(test)),
            train=sets.train_origin,
            test=sets.test_origin,
            teacher=taught.model if taught else None,
            training_seconds=self.training_seconds,
            choices=self.trained.choices,
            contenders=[student, *teachers, exam.baseline_contender(scale, scorecard)],
            reliability=bands,
            evidence=Evidence.gather(self.trained.confidence, confidence, agreed, groups, with_teacher),
            refusal=exam.refusal(scale, scorecard, test["label"], values),
            warnings=sets.warnings,
        )
        keep_trained(run.store, card)
        summary.details["student"] = card.described()
        summary.warnings += sets.warnings
        return summary

    def _read(self, table: pa.Table, doing: str, then: Callable[[Views], Result]) -> list[Result]:
        with progress(doing, len(table)) as advance:

            def work(rows: Sequence[Fields]) -> Result:
                result = then(read_views(self.encoder, self.sets.metric.fields, rows))
                advance(len(rows))
                return result

            return list(in_batches(work, list(self.sets.fields(table))))


def _hashes(rows: pa.Table) -> bytes:
    return "\n".join(rows["content_hash"].to_pylist()).encode()
