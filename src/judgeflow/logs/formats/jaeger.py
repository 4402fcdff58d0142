"""Jaeger's JSON, from its query API or its Download button."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from judgeflow.logs.formats.attributes import describe, hex_id, kept_of
from judgeflow.logs.formats.events import failure
from judgeflow.logs.payloads import as_text, first, mapping
from judgeflow.logs.span import Record, Skipped, Span, each_span
from judgeflow.logs.times import nanoseconds


def recognises(record: Record) -> bool:
    return "spanID" in record or ("spans" in record and ("traceID" in record or "processes" in record))


def read(record: Record) -> Iterator[Span | Skipped]:
    resources = {name: _resource(process) for name, process in mapping(record.get("processes")).items()}
    return each_span([record] if "spanID" in record else record["spans"] or (), partial(_span, resources))


def _span(resources: dict[str, Record], written: Record) -> Span:
    references = sorted(written.get("references") or (), key=lambda reference: reference.get("refType") != "CHILD_OF")
    start = nanoseconds(written.get("startTime"))
    duration = written.get("duration")
    span = Span(
        hex_id(written.get("traceID")),
        hex_id(written.get("spanID")),
        hex_id(references[0].get("spanID") if references else written.get("parentSpanID")),
        name=as_text(written.get("operationName")),
        start=start,
        end=nanoseconds(start + int(duration * 1000)) if start and isinstance(duration, int | float) else None,
    )
    tags = _tags(written.get("tags"))
    logged = [_tags(entry.get("fields")) for entry in written.get("logs") or ()]
    events = [(as_text(first(fields, "event", "message")), fields) for fields in logged]
    if tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR":
        span.error = failure(tags.get("otel.status_description"), events)
    return describe(
        span, tags, events, resources.get(written.get("processID", "")) or _resource(written.get("process"))
    )


def _resource(process: Any) -> Record:
    process = mapping(process)
    return kept_of({"service.name": process.get("serviceName"), **_tags(process.get("tags"))})


def _tags(tags: Any) -> Record:
    return {tag["key"]: tag.get("value") for tag in tags or ()}
