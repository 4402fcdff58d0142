"""OpenAI's JSONL: fine-tuning conversations, logged requests with their responses, and Batch input and output."""

from collections.abc import Iterator
from typing import Any

from judgeflow.logs.formats.conversation import spans_of
from judgeflow.logs.messages import find_messages
from judgeflow.logs.payloads import as_text, first, mapping, to_json
from judgeflow.logs.span import TRACE_RECORD, Record, Skipped, Span, metadata_json
from judgeflow.logs.times import nanoseconds

_SENT = ("messages", "input", "prompt", "instructions", "system")
_RESPONSES = ("chat.completion", "response")
_ANSWERED = ("choices", "output", "content", "role")


def recognises(record: Record) -> bool:
    if "custom_id" in record and any(key in record for key in ("body", "response", "error")):
        return True
    if record.get("object") in _RESPONSES:
        return True
    return "messages" in record or not mapping(record.get("request")).keys().isdisjoint(_SENT)


def read(record: Record) -> Iterator[Span | Skipped]:
    if "custom_id" in record and "messages" not in record:
        yield _batch_line(record)
        return
    request = mapping(record.get("request")) or record
    is_response = "choices" in record or record.get("object") in _RESPONSES
    response = record if is_response else first(record, "response", "completion", "output")
    span = _call(Span("", "call"), request if request is not response or "messages" in record else {}, response)
    span.start = nanoseconds(first(record, "created", "created_at", "timestamp")) or span.start
    span.session_id = as_text(first(record, "session_id", "sessionId", "conversation_id", "thread_id"))
    span.error = span.error or _reason(record.get("error"))
    span.metadata = metadata_json(mapping(request.get("metadata")), mapping(record.get("metadata")))
    if response or span.error:
        yield span
        return
    messages = find_messages(span.input)
    if not messages:
        yield Skipped("`messages` holds no messages")
    elif all(message["role"] != "assistant" for message in messages):
        yield span
    else:
        yield Span("", TRACE_RECORD, kind="trace", session_id=span.session_id, start=span.start, metadata=span.metadata)
        yield from spans_of(span, messages, span.tools)


def _batch_line(record: Record) -> Span | Skipped:
    name = as_text(record["custom_id"])
    if not name:
        return Skipped("a Batch line has no custom_id")
    response = mapping(record.get("response"))
    span = _call(Span(name, "call"), mapping(record.get("body")), response.get("body"))
    status = response.get("status_code")
    failed = isinstance(status, int) and status >= 400
    span.error = span.error or _reason(record.get("error")) or (f"HTTP {status}" if failed else "")
    # A failed request may be sent again under its id, so only an answer claims it.
    span.claim = "request" if span.input else "answer" if span.output else ""
    if "embeddings" in as_text(record.get("url")) or mapping(response.get("body")).get("object") == "list":
        span.kind, span.input, span.output = "other", "", ""
    return span


def _call(span: Span, request: Record, response: Any) -> Span:
    body = mapping(response)
    span.kind, span.name = "llm", "chat"
    span.model = as_text(body.get("model") or request.get("model"))
    if sent := {key: request[key] for key in _SENT if request.get(key)}:
        span.input = to_json({"model": span.model, **sent})
    span.tools = as_text(first(request, "tools", "functions"))
    span.start = nanoseconds(first(body, "created", "created_at"))
    span.error = _reason(body.get("error"))
    answered = {key: body[key] for key in _ANSWERED if body.get(key)}
    span.output = to_json(answered) if answered else "" if span.error else as_text(response or None)
    return span


def _reason(error: Any) -> str:
    return as_text(first(mapping(error), "message", "code") or error or None)
