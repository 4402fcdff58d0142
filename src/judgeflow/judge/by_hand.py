"""Judge one example, typed in or read from a file, with nothing stored."""

import logging
import os
import tempfile
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel

from judgeflow import loop
from judgeflow.errors import InputError
from judgeflow.judge.build import build_judge
from judgeflow.judge.example import Example
from judgeflow.judge.protocol import Status, Usage, judge_all
from judgeflow.judge.spec import judge_spec
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Scale, Value
from judgeflow.options import JudgeOptions
from judgeflow.read.cells import load_cell
from judgeflow.read.files import File
from judgeflow.read.limits import MAX_ROW_CHARACTERS, check_size
from judgeflow.rows import FIELD_NAMES, Fields, Row
from judgeflow.store import Store
from judgeflow.validate.fields import STRUCTURED, parse_field, parse_fields

log = logging.getLogger(__name__)


class Trial(BaseModel):
    """One verdict, as `--json` prints it. Without a `value`, `status` and `reason` say why."""

    value: Value | None
    explanation: str | None
    status: Status
    reason: str | None
    confidence: float | None
    votes: list[Value | None]
    replies: list[str]
    served_model: str | None
    latency_ms: float | None
    usage: Usage

    @property
    def failed(self) -> bool:
        return self.status not in (Status.OK, Status.NOT_APPLICABLE)

    def facts(self, scale: Scale) -> list[tuple[str, str]]:
        votes = [scale.format(vote) or "failed" for vote in self.votes] if len(self.votes) > 1 else []
        facts = {
            "Value": f"none ({self.status.replace('_', ' ')})" if self.value is None else scale.format(self.value),
            "Explanation": self.explanation or (None if self.failed else self.reason),
            "Votes": ", ".join(votes),
            "Reply": "\n".join(self.replies) if self.failed else None,
            "Judge": self.served_model,
        }
        return [(heading, text) for heading, text in facts.items() if text]


def try_example(metric: Metric, example: Example, options: JudgeOptions, store: Store) -> Trial:
    fields = example_fields(metric, example)
    judge = build_judge(judge_spec(metric, options).pinned(store), store)
    [outcome] = loop.run(judge_all(judge, [Row(0, fields)]))
    return Trial.model_validate(asdict(outcome))


def example_fields(metric: Metric, example: Example) -> Fields:
    """What is typed wins over a file, which wins over a log."""
    typed = {name: value for name in FIELD_NAMES if (value := getattr(example, name)) not in (None, [])}
    if unseen := [name for name in typed if name not in metric.fields]:
        remedy = "set `reference: true`" if unseen == ["reference"] else "change its `shape`"
        log.warning(f"{metric.name} does not read {', '.join(unseen)}. For the judge to see that, {remedy}.")
    given = {
        **(_from_log(example.log, metric) if example.log else {}),
        **(_from_file(example.file, metric) if example.file else {}),
        **{name: _typed(name, value) for name, value in typed.items() if name in metric.fields},
    }
    if missing := [name for name in metric.fields if name not in given]:
        flags = " and ".join(f"--{name}" for name in missing)
        other = (
            f"{example.file} has no such key; if it is a log as a tracing tool exports it, use --log."
            if example.file
            else "A JSON file with these keys can be given with --file, and a log with --log."
        )
        raise InputError(f"The metric {metric.name} reads {', '.join(metric.fields)}. Give {flags}. {other}")
    return parse_fields(metric, given)


def _typed(name: str, value: Any) -> Any:
    if name == "documents":
        try:
            return [document for text in value for document in parse_field(name, _text_or_file(text))]
        except ValueError as error:
            raise InputError(f"`documents` {error}.") from None
    return _text_or_file(value) if name in STRUCTURED else value


def _text_or_file(text: str) -> str:
    is_path = text.lower().endswith(".json") and (os.path.isfile(text) or not any(mark in text for mark in " \n:"))
    return _read(text) if is_path else text


def _from_file(name: str, metric: Metric) -> dict[str, Any]:
    try:
        content = load_cell(_read(name).strip())
    except ValueError as error:
        raise InputError(f"{name} {error}. It should hold one example; for a log, use --log.") from None
    if isinstance(content, list) and "messages" in metric.fields and not any(map(_holds_messages, content)):
        return {"messages": content}
    if isinstance(content, list) and len(content) == 1:
        [content] = content
    if not isinstance(content, dict):
        raise InputError(
            f"{name} should hold one JSON object with the keys {', '.join(metric.fields)}. "
            "For many rows, use `judgeflow test`; for a log, --log."
        )
    return {str(key).strip().lower(): value for key, value in content.items()}


def _holds_messages(item: object) -> bool:
    return isinstance(item, dict) and "messages" in item


def _from_log(name: str, metric: Metric) -> dict[str, Any]:
    """The latest unit that the metric applies to, exactly as a test on logs would see it."""
    from judgeflow.logs.importing import import_logs
    from judgeflow.logs.options import Selection, StreamOptions
    from judgeflow.logs.rows import metric_rows

    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        for problem in import_logs(store, [name], StreamOptions()).problems[:3]:
            log.warning(f"Skipped {problem}")
        row = metric_rows(store, metric, Selection(last=1)).to_pylist()[0]
    log.info(f"Judging {row['id']}, the latest {metric.level.replace('_', ' ')} in {name}.")
    return dict(row)


def _read(name: str) -> str:
    with File(name).text() as file:
        text = file.read(MAX_ROW_CHARACTERS + 1)
    check_size(name, len(text), MAX_ROW_CHARACTERS, "Give one example.")
    return text
