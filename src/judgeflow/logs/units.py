"""The units of a trace or a session that a metric judges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from judgeflow.logs.fields import Cell, NotApplicable, field_of
from judgeflow.logs.index import key_of
from judgeflow.logs.options import Scope
from judgeflow.logs.payloads import as_text
from judgeflow.logs.times import moment
from judgeflow.logs.trace import Order, Trace
from judgeflow.metrics.metric import Metric
from judgeflow.rows import content_hash

SPAN_KINDS = {"llm_span": "llm", "tool_span": "tool", "retriever_span": "retriever"}


@dataclass(slots=True)
class Unit:
    """A span, a trace or a session. It has either `fields` or the `reason` why the metric does not apply."""

    id: str
    order: Order
    time: int | None
    arrival: int
    session_id: str
    trace_id: str = ""
    span_id: str = ""
    name: str = ""
    fields: dict[str, Cell] | None = None
    reason: str | None = None
    group_mark: int = 0
    """Stands for its trace or session with the records that it now has."""

    @property
    def mark(self) -> int:
        """Stands for this unit with this content, so a session that has grown is new again."""
        return key_of(f"{self.id} {content_hash(self.fields) if self.fields else self.reason}")


def takes_answering_call(metric: Metric, scope: Scope) -> bool:
    return metric.shape == "rag" and metric.level == "llm_span" and not (scope.span_name or scope.metadata)


class UnitMaker:
    def __init__(self, metric: Metric, scope: Scope) -> None:
        self.metric, self.span_name = metric, scope.span_name
        self.since = moment(scope.since) if scope.since else None
        self.wanted = [(key.strip(), value.strip()) for key, _, value in (p.partition("=") for p in scope.metadata)]
        self.answering_only = takes_answering_call(metric, scope)
        self.names_seen: set[str] = set()

    def units(self, traces: Sequence[Trace]) -> Iterator[tuple[Unit, int | None]]:
        """The units of one trace, or the one unit of a session's traces, each with its span's place."""
        trace = traces[0]
        if kind := SPAN_KINDS.get(self.metric.level):
            answering = trace.answering_call if self.answering_only else None
            for place in trace.places(kind):
                span = trace.spans[place]
                if (not self.answering_only or place == answering) and self._matches(trace, place):
                    order, time = trace.order_of(span), span.start or trace.start
                    ids = trace.session_id, trace.id, span.span_id, span.name
                    yield Unit(f"{trace.id}/{span.span_id}", order, time, span.arrival, *ids), place
        elif any(self._matches(each, place) for each in traces for place in (None, *range(len(each.spans)))):
            if self.metric.level == "session":
                latest, arrival = traces[-1], max(each.arrival for each in traces)
                yield Unit(trace.session_id, latest.order, latest.start, arrival, trace.session_id), None
            else:
                yield Unit(trace.id, trace.order, trace.start, trace.arrival, trace.session_id, trace.id), None

    def is_recent(self, unit: Unit) -> bool:
        return self.since is None or (unit.time or 0) >= self.since

    def fill(self, unit: Unit, traces: Sequence[Trace], place: int | None) -> None:
        is_rag = self.metric.shape == "rag"
        # A failed call is the better reason, and it shows in the output.
        names = sorted(self.metric.fields, key=lambda name: name != "output")
        try:
            unit.fields = {name: field_of(name, traces, place, is_rag=is_rag) for name in names}
        except NotApplicable as reason:
            unit.reason = str(reason)

    def _matches(self, trace: Trace, place: int | None) -> bool:
        if self.span_name:
            # A call also goes by the name of the step around it, such as a graph's node.
            spans = [trace.own] if place is None else [trace.spans[place], *list(trace.above(place))[:1]]
            names = [span.name for span in spans if span and span.name]
            if len(self.names_seen) < 100:
                self.names_seen.update(names)
            pattern = self.span_name.casefold().replace("[", "[[]")
            if not any(fnmatchcase(name.casefold(), pattern) for name in names):
                return False
        metadata = trace.metadata(place) if self.wanted else {}
        return all(_has(metadata, key, value) for key, value in self.wanted)


def _has(metadata: dict[str, Any], key: str, wanted: str) -> bool:
    """A key also matches the end of a dotted name, and a value any item of a list."""
    values = [metadata[key]] if key in metadata else [metadata[name] for name in metadata if name.endswith(f".{key}")]
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return any(as_text(item).casefold() == wanted.casefold() for item in items)
