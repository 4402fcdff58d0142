"""The fields that a metric's shape reads from a span, a trace or a session, or why it has none to judge."""

import re
from collections.abc import Sequence

from judgeflow.logs.content import arguments, documents_in, question_text, result_text
from judgeflow.logs.messages import Message, message_text, transcript
from judgeflow.logs.payloads import MEDIA_MARK, decoded, to_json, without_media
from judgeflow.logs.steps import steps_of
from judgeflow.logs.trace import Trace
from judgeflow.read.limits import MAX_CELL_BYTES, size_in_words

Cell = str | list[str]

_REDACTED = re.compile(
    r"""["'\[<_*({\s]*+(?:(?:content |fully )?(?:redacted|masked|scrubbed|elided)"""
    r"""(?:[-_ :](?:by|due to|for|content)\b[^\n\]>]{0,60}+)?)["'\]>_*)}\s]*+|\s*+\*{3,}+\s*+""",
    re.IGNORECASE,
)
_OPENS_MESSAGES = re.compile(r'\s*\[\s*\{\s*"(?:role|parts|content)"\s*:')


class NotApplicable(Exception):
    """Its text is the reason."""


def field_of(name: str, traces: Sequence[Trace], place: int | None, *, is_rag: bool) -> Cell:
    """`place` is a span of the one trace, or None for the whole trace or session."""
    trace = traces[0]
    if name == "messages":
        steps = steps_of(traces)
        _check(name, [step["content"] or message_text(step) for step in steps if step["role"] != "system"])
        cell: Cell = without_media(to_json(steps))
    elif name == "documents":
        cell = _documents(trace, place)
    elif name == "tools":
        cell = to_json(tools) if place is not None and (tools := trace.tools(place)) else _missing("tool definitions")
    elif name == "reference":
        nearest = trace.roots[-1:] if place is None else [trace.spans[place], *trace.above(place)]
        holders = [trace.own, *nearest] if place is None else [*nearest, trace.own]
        cell = next((span.reference for span in holders if span and span.reference), "") or _missing(name)
    else:
        cell = _input(trace, place, is_rag) if name == "input" else _output(trace, place)
    text = cell if isinstance(cell, str) else to_json(cell)
    if len(text) > MAX_CELL_BYTES // 4 and len(text.encode()) > MAX_CELL_BYTES:
        raise NotApplicable(f"the {name} is larger than {size_in_words(MAX_CELL_BYTES)}")
    return cell


def _missing(name: str) -> str:
    raise NotApplicable(f"no {name} in the log")


def _check(name: str, texts: Sequence[str]) -> None:
    """At least one of a field's texts must be real text."""
    faults = {_fault(name, text) for text in texts if text.strip()}
    if None not in faults:
        raise NotApplicable(min(filter(None, faults), default=None) or _missing(name))


def _fault(name: str, text: str) -> str | None:
    if _REDACTED.fullmatch(text):
        return f"redacted {name}"
    if text.lstrip().startswith("[") and not MEDIA_MARK.sub("", text).strip():
        return f"no text in the {name}, only media"
    if _OPENS_MESSAGES.match(text) and isinstance(decoded(text), str):
        return f"{name} cut off in the log"
    return None


def _input(trace: Trace, place: int | None, is_rag: bool) -> str:
    if place is None:
        text = without_media(trace.input)
    elif (span := trace.spans[place]).kind != "llm":
        text = arguments(span.input) if span.kind == "tool" else question_text(span.input)
    else:
        messages = trace.sent(place)
        if messages and all(message["role"] != "user" for message in messages) and trace.input:
            # An API that keeps the conversation is sent only the tools' results.
            messages = [{"role": "user", "content": trace.input}, *messages]
        asked = [message["content"] for message in messages if message["role"] == "user"]
        _check("input", asked[-1:] or [message["content"] for message in messages])
        return _question(trace, place, messages) if is_rag and asked else transcript(messages)
    _check("input", [text])
    return text


def _question(trace: Trace, call: int, messages: list[Message]) -> str:
    """The conversation without the documents, which the judge gets apart."""
    talk: list[Message] = [
        {"role": message["role"], "content": message["content"]}
        for message in messages
        if message["role"] in ("user", "assistant") and message["content"] and "tool_calls" not in message
    ]
    if trace.input and trace.input in talk[-1]["content"] and not trace.within(call):
        documents = trace.documents(call) or []
        if any(document.strip()[:80] in talk[-1]["content"] for document in documents if len(document) > 20):
            talk[-1]["content"] = trace.input
    return transcript(talk)


def _output(trace: Trace, place: int | None) -> str:
    speaker = trace.answering_call if place is None else place
    span = None if speaker is None else trace.spans[speaker]
    if place is None or not span or span.kind == "llm":
        answer = trace.output if place is None else trace.said(place)
        text = message_text(answer) if answer else ""
        if not text and span and span.error:
            raise NotApplicable("the model call failed")
    else:
        text = result_text(span.output) if span.kind == "tool" else "\n\n".join(documents_in(span.output))
        # A tool's failure is its result, which a metric may be looking for.
        text = f"[failed: {span.error}] {text}".strip() if span.error else text
    _check("output", [text])
    return text


def _documents(trace: Trace, place: int | None) -> list[str]:
    if place is not None and trace.spans[place].kind == "retriever":
        output = trace.spans[place].output
        documents = documents_in(output) if output else None
    else:
        documents = trace.documents(place)
    if documents is None:
        raise NotApplicable("nothing was retrieved or returned by a tool")
    if documents:
        _check("documents", documents)
    return [document for document in documents if not _REDACTED.fullmatch(document)]
