"""OpenTelemetry spans and log records as plain records: the SDKs' console exporters, Phoenix and hand-made dumps."""

from collections.abc import Iterator
from typing import Any

from judgeflow.logs.formats import galileo
from judgeflow.logs.formats.attributes import describe, hex_id, kept_of
from judgeflow.logs.formats.conventions import NUMBERED
from judgeflow.logs.formats.events import failure
from judgeflow.logs.formats.otlp import attributes_of, message_record
from judgeflow.logs.payloads import as_text, decoded, first, listed, mapping
from judgeflow.logs.span import Record, Skipped, Span, each_span
from judgeflow.logs.times import nanoseconds

_SPAN_IDS = ("span_id", "spanId", "context.span_id")
_STARTS = ("start_time", "startTime", "startTimeUnixNano", "start_time_unix_nano", "timestamp")
_ENDS = ("end_time", "endTime", "endTimeUnixNano", "end_time_unix_nano")
_NAMESPACES = {"llm", "input", "output", "openinference", "retrieval", "tool", "session", "gen_ai", "user", *NUMBERED}


def recognises(record: Record) -> bool:
    if any(key in record for key in _SPAN_IDS) or "span_id" in mapping(record.get("context")):
        if "attributes" in record:
            return "messages" not in record
        # An application's own log lines may name the span that was open, and their logger.
        is_other = galileo.is_span(record) or not record.keys().isdisjoint(("messages", "message", "msg"))
        return not is_other and ("name" in record or "span_name" in record)
    return {"traceId", "id", "attributes"} <= record.keys()


def read(record: Record) -> Iterator[Span | Skipped]:
    if "body" in record and not record.keys().isdisjoint(("severity_number", "severityNumber")):
        return each_span(filter(None, [message_record(record, record["body"])]), lambda span: span)
    return each_span([record], _span)


def _span(written: Record) -> Span:
    ids = {**written, **mapping(written.get("context"))}
    parent = first(written, "parent_span_id", "parent_id", "parentSpanId", "parentId")
    span = Span(
        hex_id(first(ids, "trace_id", "traceId", "context.trace_id")),
        hex_id(first(ids, *_SPAN_IDS, "id")),
        hex_id(parent or mapping(written.get("parentSpanContext")).get("spanId")),
        name=as_text(first(written, "name", "span_name")),
        start=nanoseconds(first(written, *_STARTS)),
        end=nanoseconds(first(written, *_ENDS)),
    )
    logged = map(mapping, listed(first(written, "events", "span_events")))
    events = [(as_text(first(each, "name", "event_name")), _plain(each.get("attributes"))) for each in logged]
    attributes, status = _attributes(written), mapping(written.get("status"))
    code = first(status, "status_code", "code") or first(written, "status_code", "status")
    if code == 2 or as_text(code).upper().endswith("ERROR"):
        message = first(status, "description", "message") or written.get("status_message")
        span.error = failure(message or attributes.get("error.type"), events)
    resource = mapping(written.get("resource"))
    return describe(span, attributes, events, kept_of(_plain(resource.get("attributes", resource))))


def _plain(attributes: Any) -> Record:
    return attributes_of(decoded(attributes) or None)


def _attributes(written: Record) -> Record:
    """Phoenix nests attributes, or spreads them over columns; either way they become dotted names."""
    given = _plain(written.get("attributes"))
    columns = {key.removeprefix("attributes."): cell for key, cell in written.items() if key.startswith("attributes.")}
    flat = {f"{key}.value": written[key] for key in ("input", "output") if written.get(key)}
    if "." not in (kind := as_text(written.get("span_kind"))) and kind not in ("", "INTERNAL", "CLIENT", "SERVER"):
        flat["openinference.span.kind"] = kind
    for key, value in {**given, **columns}.items():
        if key in _NAMESPACES and (key in columns or not isinstance(value, str)):
            _spread(flat, key, decoded(value))
        elif value is not None:
            flat[key] = value
    return flat


def _spread(flat: Record, key: str, value: Any) -> None:
    if isinstance(value, dict) and not key.endswith((".value", ".json_schema", ".arguments", ".result")):
        for name, inner in value.items():
            _spread(flat, f"{key}.{name}", inner)
    elif isinstance(value, list) and key.startswith(NUMBERED):
        _spread(flat, key, dict(enumerate(value)))
    elif value is not None:
        flat[key] = value
