"""Find the question, the answer, a tool's result or the documents in what a framework logged."""

from itertools import takewhile
from typing import Any

from judgeflow.logs.message_parts import content_text
from judgeflow.logs.messages import Message, find_messages, normalise
from judgeflow.logs.payloads import as_text, decoded, first, mapping, without_media

_QUESTIONS = (
    "input",
    "question",
    "query",
    "prompt",
    "message",
    "user_input",
    "user_message",
    "query_str",
    "user_query",
    "task",
)
_ANSWERS = ("answer", "output", "final_output", "final_answer", "response", "result", "generation", "outputs")
_CALL_ENVELOPE = {"args", "kwargs", "inputs", "input_str", "tags", "metadata", "sanitize_inputs_outputs"}
_DOCUMENT_LISTS = ("documents", "output", "outputs", "results", "result", "docs", "nodes", "matches", "context")
_DOCUMENT_TEXTS = ("page_content", "pageContent", "content", "text", "document.content", "chunk")
_MAX_UNWRAPPING = 6


def prompt_in(logged: str) -> list[Message]:
    """What a model call was sent. A completion's bare prompt may be the one argument of a function."""
    if (messages := find_messages(logged)) is not None:
        return messages
    prompt = first(mapping(logged), "prompts", "prompt", "args") or decoded(logged)
    prompt = prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt
    return normalise(prompt if isinstance(prompt, str) else logged)


def answer_in(output: str) -> Message | None:
    """A model call's answer as one message. Some libraries log it in pieces, or after the whole conversation."""
    inner = decoded(output)
    if isinstance(inner, dict) and inner.keys() == {"output"} and isinstance(inner["output"], str):
        # LangSmith wraps whatever is not a dictionary.
        output = inner["output"]
    messages = normalise(output, "assistant")
    pieces = list(takewhile(lambda message: message["role"] == "assistant", reversed(messages)))
    if not pieces:
        return None
    answer: Message = {"role": "assistant", "content": next(filter(None, (piece["content"] for piece in pieces)), "")}
    if calls := [call for piece in reversed(pieces) for call in piece.get("tool_calls", ())]:
        answer["tool_calls"] = calls
    return answer


def question_text(logged: str) -> str:
    """The user's latest message, or the one field that holds the question, or else all of it."""
    messages = find_messages(logged)
    if messages is not None:
        return next((message["content"] for message in reversed(messages) if message["role"] == "user"), "")
    return _field(arguments(logged), _QUESTIONS)


def answer_text(logged: str) -> str:
    """Like `question_text`, for what a trace or a chain gave back."""
    state = mapping(logged)
    if isinstance(text := first(state, *_ANSWERS), str) and "messages" in state:
        return without_media(text)
    if find_messages(logged, "assistant") is not None:
        answer = answer_in(logged)
        return answer["content"] if answer else ""
    return _field(logged, _ANSWERS)


def _field(value: Any, names: tuple[str, ...]) -> str:
    for _ in range(_MAX_UNWRAPPING):
        record = mapping(value)
        inner = first(record, *names)
        if inner is None and len(record) == 1 and names is _QUESTIONS:
            (inner,) = record.values()
        if not isinstance(inner, str | dict):
            break
        value = inner
    return "" if decoded(value) in ({}, [], "null", "None") else without_media(as_text(value))


def arguments(logged: str) -> str:
    """A function's arguments, without the wrapping that tracing decorators add."""
    value = decoded(logged)
    if isinstance(value, dict) and value and value.keys() <= _CALL_ENVELOPE:
        positional, named = value.get("args") or [], mapping(value.get("kwargs"))
        if value.get("inputs") or value.get("input_str"):
            value = decoded(value.get("inputs") or value["input_str"])
        elif value.keys() & {"args", "kwargs"} and isinstance(positional, list) and not (positional and named):
            value = positional[0] if len(positional) == 1 else positional or named
    elif isinstance(value, dict) and value.keys() == {"input"} and isinstance(value["input"], str):
        value = decoded(value["input"])
    return without_media(as_text(value))


def result_text(logged: str) -> str:
    """What a tool returned, without the message that carries it."""
    value: Any = logged
    record = mapping(logged)
    if "output" in record and record.keys() <= {"output", "kwargs"}:
        value = record["output"]
    elif "response" in record and record.keys() <= {"id", "name", "response"}:
        value = record["response"]
    messages = find_messages(value, "tool")
    if messages and len(messages) == 1 and (messages[0]["role"] == "tool" or isinstance(decoded(value), list)):
        value = messages[0]["content"]
    return content_text(value)


def documents_in(logged: str) -> list[str]:
    value = decoded(logged)
    for _ in range(_MAX_UNWRAPPING):
        if isinstance(value, dict) and (inner := first(value, *_DOCUMENT_LISTS)) is not None:
            value = decoded(inner)
    items = value if isinstance(value, list) else [value]
    return [text for item in items if (text := without_media(_document(item)))]


def _document(item: Any) -> str:
    if isinstance(item, list) and len(item) == 2 and isinstance(item[1], float):
        item = item[0]
    if not isinstance(item, dict):
        return as_text(item)
    holder = mapping(first(item, "kwargs", "node", "document")) or item
    return as_text(first(holder, *_DOCUMENT_TEXTS) or ("" if holder.keys() <= {"id", "score", "metadata"} else item))
