"""A model at an endpoint as a judge."""

from collections.abc import AsyncGenerator, Sequence
from typing import TYPE_CHECKING

from judgeflow.endpoint.answer import Answer
from judgeflow.judge.prompt import instructions, judge_messages, reply_schema
from judgeflow.judge.protocol import Outcome, Status, as_finished
from judgeflow.judge.reply import read_reply
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Scale
from judgeflow.rows import Row

if TYPE_CHECKING:
    from judgeflow.endpoint.chat import Chat

ASKS = 4
# Asking again pays for the odd garbled reply, not for a model that cannot follow the format.
SPARE_ASKS = 50


class LlmJudge:
    def __init__(self, metric: Metric, chat: "Chat") -> None:
        self._metric, self._chat = metric, chat
        self._system, self._schema = instructions(metric), reply_schema(metric)
        self._spare_asks = SPARE_ASKS

    def judge(self, rows: Sequence[Row]) -> AsyncGenerator[Outcome, None]:
        return as_finished(rows, self._judge_row)

    async def _judge_row(self, row: Row) -> Outcome:
        messages = judge_messages(self._system, self._metric, row.fields)
        outcome = Outcome(row.position, Status.UNREADABLE)
        for _ in range(ASKS):
            take_answer(outcome, await self._chat.complete(messages, self._schema, row.position), self._metric.scale)
            if outcome.status is not Status.UNREADABLE:
                self._spare_asks += 1
                break
            if self._spare_asks <= 0:
                break
            self._spare_asks -= 1
        return outcome


def take_answer(outcome: Outcome, answer: Answer, scale: Scale) -> None:
    """Make an answer the row's verdict, keeping the replies and the usage of earlier tries."""
    outcome.status, outcome.reason, outcome.latency_ms = answer.status, answer.reason, answer.latency_ms
    outcome.served_model, outcome.fingerprint = answer.served_model, answer.fingerprint
    outcome.reply_mode = answer.mode
    outcome.usage.add(answer.usage)
    if answer.text or answer.status is Status.OK:
        outcome.replies.append(answer.text)
    if answer.status is Status.OK:
        try:
            outcome.value, outcome.explanation = read_reply(answer.text, scale)
        except ValueError as error:
            outcome.status, outcome.reason = Status.UNREADABLE, f"Unreadable: {error}."
    outcome.votes = [outcome.value]
