"""The spans of a conversation logged as messages alone: a model call for each answer, a tool for each result."""

from collections.abc import Iterator

from judgeflow.logs.messages import Message, ToolCall
from judgeflow.logs.payloads import as_text, to_json
from judgeflow.logs.span import Span


def spans_of(trace: Span, messages: list[Message], tools: str = "") -> Iterator[Span]:
    unanswered: list[Message] = []
    asked: list[ToolCall] = []
    for number, message in enumerate(messages, 1):
        span = Span(trace.trace_id, f"message-{number}", start=trace.start, derived=True)
        if message["role"] == "assistant":
            span.kind, span.name, span.model, span.tools = "llm", "chat", trace.model, tools
            span.input, span.output = to_json(unanswered), to_json([message])
            unanswered, asked = [], list(message.get("tool_calls", ()))
            yield span
            continue
        unanswered.append(message)
        if message["role"] == "tool":
            span.kind, span.call_id, span.output = "tool", message.get("tool_call_id", ""), message["content"]
            call = take_call(asked, span.call_id, message.get("name", ""))
            span.name = call["name"] if call else message.get("name", "tool")
            span.input = as_text(call["arguments"]) if call else ""
            yield span


def take_call(asked: list[ToolCall], call_id: str, name: str) -> ToolCall | None:
    """Remove and return the call that a result answers: by its id, else by its name, else the earliest."""
    by_id = [call for call in asked if call_id and call.get("id") == call_id]
    found = by_id or [call for call in asked if call["name"] == name or not name]
    if not found:
        return None
    asked.remove(found[0])
    return found[0]
