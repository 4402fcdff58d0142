"""A cascade: the student answers the rows that it is sure of, and the model answers the rest."""

import random
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.special import bdtrc

from judgeflow.judge.protocol import Judge, Outcome, Status
from judgeflow.judge.spec import JudgeSpec
from judgeflow.rows import Row, content_hash
from judgeflow.runs.wording import counted
from judgeflow.score.agreement import encode, group_codes
from judgeflow.store import Store
from judgeflow.student.judge import StudentJudge
from judgeflow.student.promise import agree, one_per_group
from judgeflow.student.registry import load_card

BY_STUDENT, BY_AUDITED_STUDENT, BY_MODEL = "student", "student, audited", "model"
FALSE_ALARMS = 0.025


class CascadeJudge:
    """An audited row keeps the student's value; its `votes` are the student's and then the model's."""

    def __init__(self, spec: JudgeSpec, store: Store, fallback: Judge) -> None:
        assert spec.cascade
        self._student, self._fallback = StudentJudge(spec.cascade.student, spec.metric, store), fallback
        self._threshold = self._student.card.evidence.threshold(spec.cascade.agreement)
        self._audit = spec.cascade.audit

    async def judge(self, rows: Sequence[Row]) -> AsyncGenerator[Outcome, None]:
        left = {row.position: row for row in rows}
        audited: dict[int, Outcome] = {}
        if self._threshold:
            async with aclosing(self._student.judge(rows)) as answers:
                async for answer in answers:
                    if answer.confidence is None or answer.confidence < self._threshold.confidence:
                        continue
                    if self._is_audited(left[answer.position]):
                        audited[answer.position] = answer
                    else:
                        del left[answer.position]
                        answer.answered_by = BY_STUDENT
                        yield answer
        if left:
            async with aclosing(self._fallback.judge(list(left.values()))) as verdicts:
                async for verdict in verdicts:
                    verdict.answered_by = BY_MODEL
                    yield _checked(audited[verdict.position], verdict) if verdict.position in audited else verdict

    def _is_audited(self, row: Row) -> bool:
        # Seeded by the row, so that a resumed run or another worker makes the same choice.
        return random.Random(f"{row.position} {content_hash(row.fields)}").random() < self._audit


def _checked(answer: Outcome, check: Outcome) -> Outcome:
    answer.answered_by, answer.votes = BY_AUDITED_STUDENT, [answer.value, check.value]
    answer.usage, answer.replies = check.usage, check.replies
    if check.status == Status.OK and check.explanation:
        answer.explanation = f"{answer.explanation} The model checked it, and said: {check.explanation}"
    return answer


def cascade_details(store: Store, spec: JudgeSpec, results_key: str) -> tuple[dict[str, Any], list[str]]:
    """Who answered a run's rows and what the audit found, with any warnings. `text` says it in a line."""
    assert spec.cascade
    card, agreement = load_card(store, spec.cascade.student), spec.cascade.agreement
    with store.open(results_key) as file:
        table = pq.ParquetFile(file).read(["answered_by", "votes", "group"])
    by_student = len(table.filter(pc.is_in(table["answered_by"], pa.array([BY_STUDENT, BY_AUDITED_STUDENT]))))
    checked = table.filter(pc.equal(table["answered_by"], BY_AUDITED_STUDENT))
    checked = checked.filter(pc.is_valid(pc.list_element(checked["votes"], 1)))
    scale = spec.metric.scale
    agreed = agree(scale, *(encode(scale, pc.list_element(checked["votes"], vote)) for vote in (1, 0)))
    threshold, warnings = card.evidence.threshold(agreement), []

    text = f"{card.reference} answered {by_student:,} of {counted(len(table), 'row')}"
    text += f"; the model checked {len(agreed):,} and agreed with {agreed.sum():,}" if len(agreed) else ""
    drifted = False
    if threshold:
        independent = agreed[one_per_group(group_codes(checked["group"], len(checked)))]
        # A model that differs from the test labels differed from the student then too, and that is no drift.
        expected = min(agreement, threshold.teacher_agreement)
        misses = int((~independent).sum())
        drifted = bool(misses and bdtrc(misses - 1, len(independent), 1 - expected) < FALSE_ALARMS)
        if drifted:
            warnings.append(
                f"Drift: the model agreed with {agreed.sum():,} of the {len(agreed):,} answers of {card.reference} "
                f"that it checked, where {expected:.0%} was expected. The rows or the model are not those that the "
                "student was tested with. Distill it again on recent rows, or judge without --cascade."
            )
    else:
        warnings.append(
            f"To agree {agreement * 100:g}% of the time, the student {card.reference} {card.promise(agreement)}. "
            "Distill it with more rows, or lower --agreement."
        )
    details = {
        "text": text,
        "student": card.reference,
        "agreement": agreement,
        "threshold": threshold and threshold.confidence,
        "expected_share": threshold.share if threshold else 0.0,
        "by_student": by_student,
        "by_model": len(table) - by_student,
        "audited": len(agreed),
        "audit_agreed": int(agreed.sum()),
        "drifted": drifted,
    }
    return details, warnings
