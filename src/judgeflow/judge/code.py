"""A Python function as the judge: of a row's fields, or of other metrics' values."""

import os
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, closing
from functools import lru_cache
from typing import Any

import orjson

from judgeflow import loop
from judgeflow.errors import InputError, did_you_mean
from judgeflow.judge.composite import InputAnswers
from judgeflow.judge.isolated import IsolatedFunction, Returned
from judgeflow.judge.isolated_process import Signature
from judgeflow.judge.protocol import Judge, Outcome, Status, as_finished
from judgeflow.judge.spec import JudgeSpec
from judgeflow.judge.voting import account_for
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scorer_source import scorer_hash
from judgeflow.rows import Row

EVERYTHING = "row"
JSON_FIELDS = ("tools", "messages")
RETURN_FORMS = 'Return a value, {"value": …, "explanation": …} or {"not_applicable": "the reason"}.'


class CodeJudge:
    """`parts` judge a composite metric's inputs, in their order."""

    def __init__(self, spec: JudgeSpec, parts: Sequence[Judge] = ()) -> None:
        self._metric = metric = spec.metric
        self._parts = list(zip(metric.inputs, parts, strict=True))
        if metric.scorer_hash and metric.scorer_hash != scorer_hash(str(metric.scorer), metric.scorer_folder):
            raise InputError(
                f"The code of {metric.scorer} is missing here, or has changed since this run began, "
                "so its verdicts would not belong together. Start a new run."
            )
        self._function = _function_of(metric)

    async def judge(self, rows: Sequence[Row]) -> AsyncGenerator[Outcome, None]:
        wanted = _parameters(self._metric, await self._function.start())
        names = self._metric.fields
        answers = InputAnswers(self._parts, rows)

        async def judge_row(row: Row) -> Outcome:
            if self._parts:
                return await self._combine(row.position, await answers.of(row), wanted)
            fields = {name: _argument(name, row.fields[name]) for name in names}
            return await self._score(row.position, fields, wanted)

        with closing(answers):
            async with aclosing(as_finished(rows, judge_row)) as outcomes:
                async for outcome in outcomes:
                    yield outcome

    async def _score(self, position: int, given: Mapping[str, Any], wanted: Sequence[str]) -> Outcome:
        returned = await self._function.call(**{name: given.get(name, given) for name in wanted})
        outcome = self._read(position, returned)
        outcome.latency_ms = returned.seconds * 1000
        return outcome

    def _read(self, position: int, returned: Returned) -> Outcome:
        if returned.error:
            return Outcome(position, Status.TIMEOUT if returned.timed_out else Status.ERROR, reason=returned.error)
        result = returned.value if isinstance(returned.value, dict) else {"value": returned.value}
        if why := result.get("not_applicable"):
            return Outcome(position, Status.NOT_APPLICABLE, reason=str(why))
        if result.get("value") is None:
            return Outcome(position, Status.UNREADABLE, reason=f"The function returned no value. {RETURN_FORMS}")
        try:
            value = self._metric.scale.parse(result["value"])
        except ValueError as error:
            return Outcome(position, Status.UNREADABLE, reason=f"The function's result {error}.")
        explanation = result.get("explanation")
        return Outcome(position, Status.OK, value, None if explanation is None else str(explanation))

    async def _combine(self, position: int, answers: Sequence[Outcome], wanted: Sequence[str]) -> Outcome:
        inputs = list(zip(self._metric.inputs, answers, strict=True))
        if missing := [(part, answer) for part, answer in inputs if answer.status != Status.OK]:
            # A failure outranks "not applicable", which would hide it from the count of failed rows.
            part, answer = min(missing, key=lambda pair: pair[1].status == Status.NOT_APPLICABLE)
            outcome = Outcome(position, answer.status, reason=f"{part.name}: {answer.reason}")
        else:
            outcome = await self._score(position, {part.parameter: answer.value for part, answer in inputs}, wanted)
            outcome.explanation = outcome.explanation or "\n".join(
                f"{part.name}: {part.scale.format(answer.value)}. {answer.explanation or ''}".strip()
                for part, answer in inputs
            )
        account_for(outcome, answers)
        return outcome


def check_scorers(metric: Metric) -> None:
    """Import a metric's function and those of its inputs, and refuse any that cannot be called."""
    if metric.scorer:
        _parameters(metric, loop.run(_function_of(metric).start()))
    for part in metric.inputs:
        check_scorers(part)


def _function_of(metric: Metric) -> IsolatedFunction:
    code = metric.scorer_hash or scorer_hash(str(metric.scorer), metric.scorer_folder)
    return _shared(str(metric.scorer), metric.scorer_folder, metric.timeout, metric.concurrency, (code, os.getcwd()))


@lru_cache(maxsize=256)
def _shared(
    scorer: str, folder: str | None, timeout: float, concurrency: int | None, _which_code: object
) -> IsolatedFunction:
    """Every chunk of a run uses the same workers."""
    return IsolatedFunction(scorer, timeout=timeout, concurrency=concurrency, folders=[folder] if folder else [])


def _parameters(metric: Metric, signature: Signature) -> list[str]:
    """The names by which the function is given its arguments."""
    offered = [part.parameter for part in metric.inputs] or list(metric.fields)
    wanted = [name for name in signature.parameters if name in (*offered, EVERYTHING)]
    unknown = [name for name in signature.required if name not in wanted]
    if not unknown and (wanted or signature.any_keyword):
        return list(dict.fromkeys([*wanted, *offered])) if signature.any_keyword else wanted
    takes = f"`{unknown[0]}`" if unknown else "nothing that it could judge"
    raise InputError(
        f"{metric.scorer} takes {takes}, but the metric {metric.name!r} supplies {', '.join(offered)}."
        f"{did_you_mean(unknown[0], offered) if unknown else ''} Name its parameters after these, "
        f"or take `{EVERYTHING}` for all of them as a mapping. "
        f"What is supplied follows {'`inputs`' if metric.inputs else '`shape` and `reference`'}."
    )


def _argument(name: str, field: str | list[str]) -> Any:
    return orjson.loads(field) if name in JSON_FIELDS and isinstance(field, str) else field
