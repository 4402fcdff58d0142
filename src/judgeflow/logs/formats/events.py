"""Messages that GenAI instrumentations log as events, on a span or as log records."""

from typing import Any

from judgeflow.logs.payloads import as_text, decoded, first, mapping
from judgeflow.logs.span import Record

Event = tuple[str, Record]

_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def conversation_in(events: list[Event]) -> tuple[list[Any] | None, list[Any] | None]:
    """What was sent and what came back, each as a list of messages or None."""
    sent: list[Any] = []
    answered: list[Any] = []
    for name, body in events:
        if "gen_ai.event.content" in body:
            body = mapping(body["gen_ai.event.content"])
        if name in _ROLES:
            sent.append({"role": _ROLES[name], **body})
        elif name == "gen_ai.choice" and not body.get("index"):
            answered.append(_choice(body))
        else:
            if (system := body.get("gen_ai.system_instructions")) is not None:
                sent.append({"role": "system", "content": system})
            if (prompt := first(body, "gen_ai.input.messages", "gen_ai.prompt")) is not None:
                sent.append(_as_messages(prompt, "user"))
            if (completion := first(body, "gen_ai.output.messages", "gen_ai.completion")) is not None:
                answered.append(_as_messages(completion, "assistant"))
    return sent or None, answered or None


def _choice(body: Record) -> Record:
    message = body.get("message", body.get("content"))
    inner = mapping(message)
    if "role" in inner or "tool_calls" in inner or (isinstance(message, dict) and "content" in inner):
        return {"tool_calls": body.get("tool_calls"), **inner, "role": "assistant"}
    return {
        "role": "assistant",
        "content": message or body.get("message.content"),
        "tool_calls": body.get("tool_calls"),
    }


def _as_messages(content: Any, role: str) -> Any:
    items = decoded(content)
    is_list = isinstance(items, list) and all(isinstance(item, dict) and "role" in item for item in items)
    return items if is_list else {"role": role, "content": content}


def failure(message: Any, events: list[Event]) -> str:
    """Why a span whose status is an error failed."""
    raised = (first(body, "exception.message", "exception.type") for name, body in events if name == "exception")
    return as_text(message or next(raised, None)) or "error"
