"""OTLP JSON, as the Collector's file exporter, the SDKs and Grafana Tempo write it: spans and log records."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from judgeflow.logs.formats.attributes import describe, hex_id, kept_of
from judgeflow.logs.formats.events import Event, conversation_in, failure
from judgeflow.logs.payloads import as_text, first, mapping, to_json
from judgeflow.logs.span import Record, Skipped, Span, each_span
from judgeflow.logs.times import nanoseconds

_SPANS = ("resourceSpans", "resource_spans", "batches")
_LOGS = ("resourceLogs", "resource_logs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans")
_LOG_SCOPES, _LOG_RECORDS = ("scopeLogs", "scope_logs"), ("logRecords", "log_records")
LISTS = (*_SPANS, *_SCOPES, "spans", *_LOGS, *_LOG_SCOPES, *_LOG_RECORDS)
# The Collector may write metrics to the same file.
_SIGNS = (*_SPANS, *_LOGS, *_SCOPES, "resourceMetrics")
_LOG_TIMES = (
    *("timeUnixNano", "time_unix_nano", "timestamp"),
    *("observedTimeUnixNano", "observed_time_unix_nano", "observed_timestamp"),
)
_ERROR = (2, "2", "STATUS_CODE_ERROR", "ERROR")


def recognises(record: Record) -> bool:
    return not record.keys().isdisjoint(_SIGNS)


def read(record: Record) -> Iterator[Span | Skipped]:
    for batch in first(record, *_SPANS) or [record]:
        resource = kept_of(attributes_of(mapping(batch.get("resource")).get("attributes")))
        for scope in first(batch, *_SCOPES) or ():
            yield from each_span(scope.get("spans") or (), partial(span_of, resource))
    for batch in first(record, *_LOGS) or ():
        for scope in first(batch, *_LOG_SCOPES) or ():
            entries = first(scope, *_LOG_RECORDS) or ()
            found = (message_record(entry, _value(entry.get("body"))) for entry in entries)
            yield from each_span(filter(None, found), lambda span: span)


def span_of(resource: Record, written: Record) -> Span:
    get = written.get
    span = Span(
        hex_id(get("traceId") or get("trace_id")),
        hex_id(get("spanId") or get("span_id")),
        hex_id(get("parentSpanId") or get("parent_span_id")),
        name=as_text(get("name")),
        start=nanoseconds(get("startTimeUnixNano") or get("start_time_unix_nano")),
        end=nanoseconds(get("endTimeUnixNano") or get("end_time_unix_nano")),
    )
    events = list(map(_event, get("events") or ()))
    attributes = attributes_of(get("attributes"))
    if (status := get("status")) and status.get("code") in _ERROR:
        span.error = failure(status.get("message") or attributes.get("error.type"), events)
    return describe(span, attributes, events, resource)


def _event(written: Record) -> Event:
    return as_text(written.get("name")), attributes_of(written.get("attributes"))


def message_record(entry: Record, body: Any) -> Span | None:
    """A log record that holds messages, as a piece of its span. Other log records are no part of any span."""
    attributes = attributes_of(entry.get("attributes"))
    name = as_text(first(entry, "eventName", "event_name") or attributes.get("event.name"))
    sent, answered = conversation_in([(name, {**attributes, **mapping(body)})])
    if not (sent or answered):
        return None
    return Span(
        hex_id(first(entry, "traceId", "trace_id")),
        hex_id(first(entry, "spanId", "span_id")),
        kind="event",
        start=nanoseconds(first(entry, *_LOG_TIMES)),
        input=to_json(sent) if sent else "",
        output=to_json(answered) if answered else "",
        tools=as_text(attributes.get("gen_ai.tool.definitions")),
    )


def attributes_of(pairs: Any) -> Record:
    if isinstance(pairs, dict):
        return pairs
    pairs = pairs or ()
    try:
        return {pair["key"]: pair["value"].get("stringValue") or _value(pair["value"]) for pair in pairs}
    except (KeyError, AttributeError):
        return {pair["key"]: _value(pair.get("value")) for pair in pairs}


def _value(typed: Any) -> Any:
    if not isinstance(typed, dict):
        return typed
    for kind, value in typed.items():
        if value is None:
            continue
        if kind in ("intValue", "int_value"):
            return int(value)
        if kind in ("arrayValue", "array_value"):
            return [_value(item) for item in value.get("values") or ()]
        if kind in ("kvlistValue", "kvlist_value"):
            return attributes_of(value.get("values"))
        return "[file]" if kind in ("bytesValue", "bytes_value") else value
    return None
