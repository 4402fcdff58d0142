"""Galileo's exports: rows of traces, rows of spans, and sessions or traces with their spans nested inside."""

from collections.abc import Iterator
from typing import Any

from judgeflow.logs.formats.attributes import kind_named
from judgeflow.logs.formats.conversation import spans_of
from judgeflow.logs.messages import find_messages
from judgeflow.logs.payloads import as_text, content_id, decoded, first, listed, mapping
from judgeflow.logs.span import MALFORMED, TRACE_RECORD, Record, Skipped, Span, malformed, metadata_json
from judgeflow.logs.times import nanoseconds

_SPAN_TYPES = {"llm", "tool", "retriever", "workflow", "agent", "control"}
_SHORTEST_UNIQUE_ID = 16


def recognises(record: Record) -> bool:
    if _type(record) in ("session", "trace", *_SPAN_TYPES):
        return _type(record) == "session" or not record.keys().isdisjoint(("input", "output", "spans"))
    nested = listed(record.get("traces"))
    if nested and ("id" in record or "session_id" in record):
        return "input" in mapping(nested[0]) and "timestamp" not in mapping(nested[0])
    return "input" in record and ("output" in record or "spans" in record)


def read(record: Record) -> Iterator[Span | Skipped]:
    if _type(record) == "session" or "traces" in record:
        for trace in listed(record.get("traces")):
            yield from _trace(mapping(trace), record)
    elif is_span(record):
        # A row has no place among its trace's spans to be known by.
        name = first(record, "id", "span_id") or content_id(record)
        yield from _spans([{**record, "id": name}], as_text(record.get("trace_id")), "")
    elif _is_step(record):
        yield from _untyped_step(record)
    else:
        yield from _trace(record, {})


def is_span(record: Record) -> bool:
    return _type(record) in _SPAN_TYPES


def _is_step(record: Record) -> bool:
    """A row of no type that names its trace may be one of several, so it cannot stand for the whole trace."""
    trace_id = as_text(record.get("trace_id"))
    return _type(record) != "trace" and trace_id not in ("", as_text(record.get("id"))) and not record.get("spans")


def _untyped_step(record: Record) -> Iterator[Span]:
    step = _step(record, as_text(record["trace_id"]), "", as_text(first(record, "parent_id", "parent_span_id")))
    named = as_text(first(record, "span_id", "id"))
    step.span_id = named or content_id([step.name, step.start, step.input, step.output])
    yield step
    for span in _implied_spans(step):
        span.span_id, span.parent_id = f"{step.span_id}.{span.span_id}", step.span_id
        yield span


def _type(record: Record) -> str:
    return as_text(record.get("type")).strip().lower()


def _trace(written: Record, session: Record) -> Iterator[Span | Skipped]:
    name = as_text(first(written, "id", "trace_id"))
    # A sheet's own row numbers would join the traces of different files.
    is_unique = len(name) >= _SHORTEST_UNIQUE_ID or _type(written) == "trace" or written.get("trace_id") or session
    trace = _step(written, name if is_unique else "", TRACE_RECORD, "")
    trace.kind = "trace"
    trace.session_id = as_text(first(session, "id", "session_id")) or trace.session_id
    trace.metadata = metadata_json(_labels(session), _labels(written))
    if children := listed(written.get("spans")):
        yield trace
        yield from _spans(children, trace.trace_id, "")
    elif not (trace.input or trace.output):
        yield Skipped("a trace has no input, output or spans")
    else:
        yield trace
        yield from _implied_spans(trace)


def _implied_spans(trace: Span) -> Iterator[Span]:
    answered = find_messages(trace.output, "assistant")
    if answered:
        sent = find_messages(trace.input) or [{"role": "user", "content": trace.input}]
        # An agent's output is its whole state, which repeats the input.
        repeats = any(message["role"] == "user" for message in answered)
        yield from spans_of(trace, answered if repeats else [*sent, *answered])


def _spans(children: list[Any], trace_id: str, parent_id: str) -> Iterator[Span | Skipped]:
    for number, child in enumerate(children, 1):
        try:
            span_id = as_text(child.get("id")) or f"{parent_id or 'span'}.{number}"
            span = _step(child, trace_id, span_id, parent_id or as_text(first(child, "parent_id", "parent_span_id")))
        except MALFORMED as error:
            yield malformed(error)
        else:
            yield span
            yield from _spans(listed(child.get("spans")), trace_id, span_id)


def _step(written: Record, trace_id: str, span_id: str, parent_id: str) -> Span:
    status = as_text(written.get("status_code"))
    return Span(
        trace_id,
        span_id,
        parent_id,
        session_id=as_text(written.get("session_id")),
        kind=kind_named(_type(written)) or "chain",
        name=as_text(written.get("name")),
        start=nanoseconds(first(written, "created_at", "timestamp", "start_time")),
        input=as_text(written.get("redacted_input") or written.get("input")),
        output=as_text(written.get("redacted_output") or written.get("output")),
        tools=as_text(written.get("tools")),
        reference=as_text(written.get("dataset_output")),
        call_id=as_text(written.get("tool_call_id")),
        model=as_text(written.get("model")),
        error=f"status {status}" if status[:1] in ("4", "5") else "",
        metadata=metadata_json(_labels(written)),
    )


def _labels(written: Record) -> Record:
    columns = {
        key.removeprefix("user_metadata/").removeprefix("metadata/"): value
        for key, value in written.items()
        if key.startswith(("feedback/", "user_metadata/", "metadata/"))
    }
    return {"tags": decoded(written.get("tags")), **mapping(first(written, "user_metadata", "metadata")), **columns}
