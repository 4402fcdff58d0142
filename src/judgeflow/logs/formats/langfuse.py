"""Langfuse: a downloaded trace, the public API's traces and observations, and batch exports of either."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from judgeflow.logs.formats.attributes import describe, kind_named
from judgeflow.logs.payloads import as_text, decoded, first, listed, mapping
from judgeflow.logs.span import TRACE_RECORD, Record, Skipped, Span, each_span, metadata_json
from judgeflow.logs.times import nanoseconds

_TYPES = {"GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"}
_TRACE_SIGNS = ("htmlPath", "bookmarked", "projectId", "project_id", "sessionId", "userId", "release", "environment")
_PARENTS = ("parentObservationId", "parent_observation_id")
_LABELS = ("environment", "release", "version", "userId", "user_id", "tags", "promptName", "promptVersion")


def recognises(record: Record) -> bool:
    kinds = _is_observation, _is_trace, _is_session, _is_score
    return "observations" in record or any(is_kind(record) for is_kind in kinds)


def _is_session(record: Record) -> bool:
    traces = listed(record.get("traces"))
    return bool(traces) and {"id", "timestamp"} <= mapping(traces[0]).keys()


def _is_observation(record: Record) -> bool:
    has_ids = "id" in record and ("traceId" in record or "trace_id" in record)
    return (
        has_ids
        and ("startTime" in record or "start_time" in record)
        and (as_text(record.get("type")).strip().upper() in _TYPES or not record.keys().isdisjoint(_PARENTS))
    )


def _is_trace(record: Record) -> bool:
    keys = record.keys()
    has_signs = {"id", "timestamp"} <= keys and not keys.isdisjoint(_TRACE_SIGNS)
    return has_signs and not keys.isdisjoint(("name", "input", "output")) and keys.isdisjoint(("messages", "request"))


def _is_score(record: Record) -> bool:
    """Every export to a bucket includes them, and they have a trace's id, time and name."""
    return {"id", "timestamp", "name"} <= record.keys() and not record.keys().isdisjoint(("data_type", "dataType"))


def read(record: Record) -> Iterator[Span | Skipped]:
    if _is_observation(record):
        yield from each_span([record], partial(_observation, ""))
        return
    if _is_score(record):
        return
    if _is_session(record):
        session = mapping(record.get("session")) or record
        for each in listed(record["traces"]):
            yield from read({"sessionId": first(session, "sessionId", "id"), **mapping(each), "traces": None})
        return
    trace = mapping(record.get("trace")) or record
    if trace.get("id"):
        yield from each_span([trace], _trace)
    # A list of traces names each one's observations by id alone.
    whole = [item for item in listed(record.get("observations") or trace.get("observations")) if type(item) is not str]
    yield from each_span(whole, partial(_observation, as_text(trace.get("id"))))


def _trace(written: Record) -> Span:
    return Span(
        as_text(written["id"]),
        TRACE_RECORD,
        kind="trace",
        session_id=as_text(first(written, "sessionId", "session_id")),
        name=as_text(written.get("name")),
        start=nanoseconds(written.get("timestamp")),
        input=_content(written.get("input")),
        output=_content(written.get("output")),
        metadata=_metadata(written),
    )


def _observation(trace_id: str, written: Record) -> Span:
    span = Span(
        as_text(first(written, "traceId", "trace_id")) or trace_id,
        as_text(written.get("id")),
        as_text(first(written, *_PARENTS)),
        name=as_text(written.get("name")),
        start=nanoseconds(first(written, "startTime", "start_time")),
        end=nanoseconds(first(written, "endTime", "end_time")),
    )
    # What came in over OpenTelemetry keeps its attributes, which may hold more than Langfuse took from them.
    describe(span, mapping(mapping(written.get("metadata")).get("attributes")), [], {})
    span.input = _content(written.get("input")) or span.input
    span.output = _content(written.get("output")) or span.output
    if kind := kind_named(written.get("type")):
        span.kind = kind
    elif span.kind in ("other", "chain") and written.get("type") != "EMBEDDING":
        is_tool_message = '"tool_call_id"' in span.output and mapping(span.output).get("type") == "tool"
        span.kind = "tool" if is_tool_message else "chain" if span.input or span.output else "other"
    if span.kind == "llm":
        span.model = as_text(first(written, "model", "providedModelName", "provided_model_name")) or span.model
        settings = {
            **mapping(written.get("metadata")),
            **mapping(first(written, "modelParameters", "model_parameters")),
        }
        span.tools = span.tools or as_text(settings.get("tools"))
    if written.get("level") == "ERROR":
        span.error = as_text(first(written, "statusMessage", "status_message")) or "error"
    span.session_id = as_text(first(written, "sessionId", "session_id")) or span.session_id
    span.metadata = _metadata(written)
    return span


def _content(value: Any) -> str:
    """Exports encode a value as JSON once or twice more."""
    if isinstance(value, str) and value.startswith('"'):
        value = decoded(value)
    return "" if value in ({}, [], "null", "{}") else as_text(value)


def _metadata(written: Record) -> str:
    return metadata_json({key: decoded(written.get(key)) for key in _LABELS}, mapping(written.get("metadata")))
