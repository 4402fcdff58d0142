"""Small logs to import, and the rows that a metric gets from them."""

import json
from pathlib import Path

from judgeflow.logs.importing import import_logs
from judgeflow.logs.options import Selection, StreamOptions
from judgeflow.logs.rows import choosing, metric_rows
from judgeflow.metrics.metric import Metric

EPOCH = 1_770_000_000


def user(text):
    return {"role": "user", "content": text}


def assistant(text, **more):
    return {"role": "assistant", "content": text, **more}


def span(trace, number, parent=None, *, at=0, seconds=0.01, name="step", attributes=None, **more):
    start = EPOCH * 10**9 + round(at * 10**9)
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + round(seconds * 10**9)),
        "attributes": [
            {"key": key, "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)}}
            for key, value in (attributes or {}).items()
        ],
        **more,
    }


def call(trace, number, question, answer, parent=None, *, extra=None, name="chat", **more):
    content = {
        "gen_ai.input.messages": [user(question)] if isinstance(question, str) else question,
        "gen_ai.output.messages": [assistant(answer)] if isinstance(answer, str) else answer,
    }
    logged = {key: value for key, value in content.items() if value}
    attributes = {"gen_ai.operation.name": "chat", **logged, **(extra or {})}
    return span(trace, number, parent, name=name, attributes=attributes, **more)


def step(kind, trace, number, given, returned, parent=None, **more):
    attributes = {"openinference.span.kind": kind, "input.value": given, "output.value": returned}
    return span(trace, number, parent, attributes=attributes, **more)


def request(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def load(store, *records, name="log.jsonl", **place):
    return import_logs(store, [write_lines(name, records)], StreamOptions(**place))


def metric(level="llm_span", shape="pair", **more):
    return Metric(output="boolean", prompt="Is it good?", level=level, shape=shape, **more)


def rows(store, level="llm_span", shape="pair", **selection):
    return metric_rows(store, metric(level, shape), Selection(**selection or {"all": True})).to_pylist()


def pairs(store, level="llm_span", **selection):
    return [(row["input"], row["output"]) for row in rows(store, level, **selection)]


def steps(store, level="trace"):
    messages = json.loads(rows(store, level, f"full_{level}")[-1]["messages"])
    return [(each["role"], each["content"] or [call["name"] for call in each["tool_calls"]]) for each in messages]


def reasons(store, level="llm_span", shape="pair"):
    with choosing(store, metric(level, shape), Selection(all=True)) as chosen:
        chosen.collect()
        return dict(chosen.reasons)


def counts(receipt):
    return receipt.traces, receipt.sessions, *dict(receipt.spans).values()
