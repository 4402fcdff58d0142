"""One trace, put together from its records: its spans in time order, and what each model call was sent and said."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

from judgeflow.logs.content import answer_in, answer_text, documents_in, prompt_in, question_text, result_text
from judgeflow.logs.messages import Message, tool_definitions
from judgeflow.logs.nesting import ancestors, enclosing_call
from judgeflow.logs.payloads import listed, mapping, to_json
from judgeflow.logs.span import KINDS, Span

Order = tuple[int, int]

_OVERWRITTEN = [field.name for field in fields(Span) if field.name not in ("kind", "metadata", "arrival")]
# Clocks of different libraries disagree a little, and some formats keep only milliseconds.
_SLACK = 2_000_000


class Trace:
    """Spans are known by their place in `spans`."""

    def __init__(self, records: list[Span]) -> None:
        """`records` come in the order of their import."""
        self.id = records[0].trace_id
        self.arrival = records[0].arrival
        self.start = min((record.start for record in records if record.start), default=None)
        named = (record for record in records if record.session_id)
        self.session_id = min(named, key=lambda record: record.start or 0, default=records[0]).session_id
        by_id: dict[str, list[Span]] = {}
        for record in records:
            by_id.setdefault(record.span_id, []).append(record)
        spans = [_joined(same) for same in by_id.values()]
        self.own = next((span for span in spans if span.kind == "trace"), None)
        has_own_calls = any(span.kind == "llm" and not span.derived for span in spans)
        kept = (span for span in spans if span.kind != "trace" and not (span.derived and has_own_calls))
        self.spans = sorted(kept, key=self.order_of)
        places = {span.span_id: place for place, span in enumerate(self.spans)}
        self.parents = [places.get(span.parent_id, -1) for span in self.spans]
        self._sent: dict[int, list[Message]] = {}
        self._said: dict[int, Message | None] = {}
        self._fold_nested_calls()

    @property
    def order(self) -> Order:
        return self.start or self.arrival, self.arrival

    def order_of(self, span: Span) -> Order:
        """By time, else by file order."""
        return span.start or self.start or self.arrival, span.arrival

    def _fold_nested_calls(self) -> None:
        """Of the spans that describe one call the innermost stays, and takes what it lacks from the others."""
        kinds = [span.kind for span in self.spans]
        outer_of = {call: enclosing_call(call, self.parents, kinds) for call in self.places("llm")}
        wrappers = Counter(outer for outer in outer_of.values() if outer is not None)
        for call in outer_of.keys() - wrappers:
            span, outer = self.spans[call], outer_of[call]
            while outer is not None and wrappers[outer] == 1:
                around = self.spans[outer]
                span.input, span.tools = span.input or around.input, span.tools or around.tools
                span.output = span.output or ("" if span.error else around.output)
                outer = outer_of[outer]
        for outer in wrappers:
            self.spans[outer].kind = "chain"

    def places(self, kind: str) -> list[int]:
        return [place for place, span in enumerate(self.spans) if span.kind == kind]

    def enclosing(self, place: int) -> Iterator[int]:
        return ancestors(place, self.parents)

    def above(self, place: int) -> Iterator[Span]:
        return map(self.spans.__getitem__, self.enclosing(place))

    def within(self, place: int) -> str | None:
        """The name of the tool or retriever that a span ran inside."""
        return next((span.name or span.kind for span in self.above(place) if span.kind in ("tool", "retriever")), None)

    def metadata(self, place: int | None) -> dict[str, Any]:
        """A span's metadata over that of the spans around it."""
        spans = [] if place is None else [self.spans[place], *self.above(place)]
        found: dict[str, Any] = {"trace_id": self.id, "session_id": self.session_id}
        for span in filter(None, [self.own, *reversed(spans)]):
            found |= mapping(span.metadata)
        return {"model": spans[0].model, **found} if spans and spans[0].model else found

    def new_messages(self, call: int) -> list[Message]:
        """What a call was sent, less the earlier turns of a conversation that was logged whole."""
        if call not in self._sent:
            span = self.spans[call]
            sent = self._sent[call] = prompt_in(span.input)
            # The Responses API repeats its instructions in the response, where some libraries leave them.
            echoed = mapping(span.output).get("instructions") if '"instructions"' in span.output else None
            if sent and sent[0]["role"] != "system" and isinstance(echoed, str) and "model" in mapping(span.output):
                sent.insert(0, {"role": "system", "content": echoed})
        return self._sent[call]

    def sent(self, call: int) -> list[Message]:
        earlier: list[Message] = []
        for before in self.calls if self.spans[call].derived else ():
            if before < call and self.parents[before] == self.parents[call]:
                earlier += [*self.new_messages(before), *filter(None, [self.said(before)])]
        return [*earlier, *self.new_messages(call)]

    def said(self, call: int) -> Message | None:
        if call not in self._said:
            self._said[call] = answer_in(self.spans[call].output)
        return self._said[call]

    def tools(self, call: int) -> list[dict[str, Any]]:
        span = self.spans[call]
        agent = next((above.tools for above in self.above(call) if above.kind == "agent"), "")
        return next(filter(None, map(tool_definitions, (span.tools, span.input, span.output, agent))), [])

    @cached_property
    def calls(self) -> list[int]:
        """The application's own model calls, without those that its tools made."""
        calls = self.places("llm")
        return [call for call in calls if not self.within(call)] or calls

    @cached_property
    def roots(self) -> list[Span]:
        """The spans that hold the trace's input and output: one, or several exchanges in turn. Orphans are steps."""
        tops = [span for span, parent in zip(self.spans, self.parents, strict=True) if parent < 0]
        tops = [span for span in tops if not span.parent_id] or tops
        if len(tops) == 1:
            return tops if tops[0].kind in ("chain", "agent") or not self.calls else []
        return tops if all(span.kind in ("chain", "agent") and not span.parent_id for span in tops) else []

    @cached_property
    def input(self) -> str:
        """The root's input, else the user's message."""
        call = self.calls[0] if self.calls else None
        if call is not None and self.spans[call].derived:
            call = self.calls[-1]
        around = [] if call is None else [span for span in self.above(call) if span.kind in ("chain", "agent")]
        roots = [*filter(None, [self.own]), *self.roots[:1]]
        for span in (*roots, *reversed(around)):
            if text := question_text(span.input):
                return text
        sent = [] if call is None else self.sent(call)
        asked = [message["content"] for message in sent if message["role"] == "user"]
        return asked[-1] if asked else next((root.input for root in roots if root.input), "")

    @cached_property
    def _root_output(self) -> str:
        return next(filter(None, (answer_text(root.output) for root in (self.own, *self.roots[-1:]) if root)), "")

    @cached_property
    def output(self) -> Message | None:
        """The root's output, else the final answer."""
        if self._root_output:
            return {"role": "assistant", "content": self._root_output}
        return None if self.answering_call is None else self.said(self.answering_call)

    @cached_property
    def answering_call(self) -> int | None:
        """The call whose words reached the user: not a router or a rewriter before it, nor a check after it."""
        texts = {call: said["content"].strip() for call in self.calls if (said := self.said(call)) and said["content"]}
        final = self._root_output.strip()
        matching = [call for call, text in texts.items() if text == final] or [
            call for call, text in texts.items() if min(len(text), len(final)) > 20 and (text in final or final in text)
        ]
        if matching or not self.calls:
            return matching[-1] if matching else None
        found = [text for place in self.places("retriever") for text in documents_in(self.spans[place].output)]
        openings = [text.strip()[:80] for text in found if text.strip()]
        for call in reversed(self.calls) if openings else ():
            if any(opening in message["content"] for message in self.sent(call) for opening in openings):
                return call
        return self.calls[-1]

    def documents(self, call: int | None) -> list[str] | None:
        """What was retrieved or returned by tools before a call, or in all. None if nothing was looked up."""
        found: list[str] | None = None
        answered = set()
        around = set() if call is None else set(self.enclosing(call))
        for place, span in enumerate(self.spans[:call]):
            if span.kind in ("tool", "retriever") and span.output and place not in around and self._ended(span, call):
                found = found or []
                found += documents_in(span.output) if span.kind == "retriever" else [result_text(span.output)]
                answered.add(span.call_id or None)
        last = self.calls[-1] if call is None and self.calls else call
        known = {"".join(text.split()) for text in found or ()}
        for message in [] if last is None else self.sent(last):
            is_result = message["role"] == "tool" and message.get("tool_call_id", "") not in answered
            if is_result and "".join(message["content"].split()) not in known:
                found = [*(found or []), message["content"]]
        return found and [text for text in found if text.strip()]

    def _ended(self, span: Span, call: int | None) -> bool:
        start = None if call is None else self.spans[call].start
        return not (span.end and start) or span.end <= start + _SLACK


def _joined(records: list[Span]) -> Span:
    """A later record's fields replace an earlier one's; messages logged as events fill what is still empty."""
    if len(records) == 1 and records[0].kind != "event":
        return records[0]
    events = sorted((record for record in records if record.kind == "event"), key=lambda event: event.start or 0)
    first, *rest = [record for record in records if record.kind != "event"] or [replace(events[0], input="", output="")]
    span = replace(first, kind=max((record.kind for record in records), key=KINDS.index))
    for record in rest:
        for name in _OVERWRITTEN:
            setattr(span, name, getattr(record, name) or getattr(span, name))
        span.metadata = to_json(mapping(span.metadata) | mapping(record.metadata))
    distinct = {(event.start, event.input, event.output): event for event in events}.values()
    for name in ("input", "output"):
        messages = [message for event in distinct for message in listed(getattr(event, name))]
        setattr(span, name, getattr(span, name) or (to_json(messages) if messages else ""))
    span.tools = span.tools or next((event.tools for event in events if event.tools), "")
    span.kind = "llm" if span.kind == "event" else span.kind
    return span
