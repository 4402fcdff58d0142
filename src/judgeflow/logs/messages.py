"""Turn the many spellings of a conversation into one plain list of messages.

It reads OpenAI's chat and Responses forms, Anthropic, Gemini, Bedrock, LangChain and OpenTelemetry's GenAI parts.
"""

from collections.abc import Iterable
from typing import Any

from judgeflow.logs import message_parts as parts
from judgeflow.logs.message_parts import Message, ToolCall
from judgeflow.logs.payloads import as_text, decoded, first, listed, mapping, to_json, without_media

__all__ = ["Message", "ToolCall", "find_messages", "message_text", "normalise", "tool_definitions", "transcript"]

MAX_DEPTH = 12
_ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model", "agent", "bot", "chatbot", "gpt", "tool-call"], "assistant"),
    **dict.fromkeys(["tool", "function", "ipython", "tool-response"], "tool"),
}
_BODY_KEYS = ("content", "parts", "contents", "blocks", "text", "tool_calls", "toolCalls", "function_call", "refusal")
_HOLDERS = (
    *("messages", "contents", "choices", "generations", "candidates", "message", "new_message"),
    *("output", "outputs", "input", "inputs", "prompt", "content", "kwargs", "args", "body", "response", "update"),
)
_SYSTEM_KEYS = ("system", "system_instruction", "systemInstruction", "instructions")


def normalise(value: Any, role: str = "user") -> list[Message]:
    """The messages in a list, a request, a response or the JSON text of one. Anything else is one message of `role`.

    >>> normalise([{"type": "human", "content": [{"type": "text", "text": "Hi"}]}])
    [{'role': 'user', 'content': 'Hi'}]
    """
    found = find_messages(value, role)
    if found is not None:
        return found
    if isinstance(items := decoded(value), list) and all(map(parts.is_part, items)):
        return _split(role, items)
    return [{"role": role, "content": text}] if (text := without_media(as_text(value))) else []


def find_messages(value: Any, role: str = "user", depth: int = 0) -> list[Message] | None:
    """Like `normalise`, but None unless the value really holds messages."""
    value = decoded(value)
    if depth > MAX_DEPTH:
        return None
    if isinstance(value, list):
        found = [find_messages(item, role, depth + 1) if item else None for item in value]
        if all(each is None for each in found):
            return _role_and_text(value) if depth else None
        pairs = zip(value, found, strict=True)
        return [message for item, each in pairs for message in (normalise(item, role) if each is None else each)]
    if not isinstance(value, dict):
        return None
    found_one = _message(value, role)
    return _held(value, role, depth) if found_one is None else found_one


def _role_and_text(pair: list[Any]) -> list[Message] | None:
    if len(pair) == 2 and isinstance(pair[0], str) and isinstance(pair[1], str) and pair[0] in _ROLES:
        return _split(_ROLES[pair[0]], [pair[1]])
    return None


def _held(holder: dict[str, Any], role: str, depth: int) -> list[Message] | None:
    """The messages inside a request, a response or a framework's state."""
    for key in _HOLDERS:
        inner = holder.get(key)
        if not inner:
            continue
        found = find_messages(inner, role, depth + 1)
        if found is None and key in ("choices", "generations"):
            found = _completion(inner)
        elif found is None and key in ("contents", "input", "prompt", "messages") and _is_request(holder):
            found = normalise(inner, role)
        if found is not None:
            if key in ("choices", "candidates"):
                return found[:1]
            system = first({**mapping(holder.get("config")), **holder}, *_SYSTEM_KEYS)
            if system and role == "user" and not (found and found[0]["role"] == "system"):
                system = mapping(system).get("parts") or system
                return [{"role": "system", "content": parts.content_text(system)}, *found]
            return found
    return None


def _is_request(holder: dict[str, Any]) -> bool:
    return "model" in holder or any(key in holder for key in _SYSTEM_KEYS)


def _completion(choices: Any) -> list[Message] | None:
    while isinstance(choices, list) and choices:
        choices = choices[0]
    text = choices.get("text") if isinstance(choices, dict) else None
    return _split("assistant", [text]) if isinstance(text, str) else None


def _message(written: dict[str, Any], default_role: str) -> list[Message] | None:
    kind = parts.part_type(written)
    if kind == "constructor" and (path := listed(written.get("id"))):
        written = {"type": path[-1], **mapping(written.get("kwargs"))}
    elif isinstance(data := written.get("data"), dict) and kind in _ROLES:
        written = {"type": kind, **data}
    elif "role" not in written:
        if kind in parts.CALL_TYPES or kind in parts.RESULT_TYPES or kind in parts.THOUGHT_TYPES:
            return _split("assistant", [written])
        if "from" in written and "value" in written:
            written = {"role": written["from"], "content": written["value"]}
    named = as_text(first(written, "role", "type")).strip().lower().removeprefix("messagerole.")
    role = _ROLES.get(named.removesuffix("chunk").removesuffix("message"))
    if not any(key in written for key in _BODY_KEYS):
        return None
    if role is None:
        if not (
            any(map(parts.is_part, listed(written.get("parts"))))
            or written.get("tool_calls")
            or (named and {"role", "content"} <= written.keys())
        ):
            return None
        role = "assistant" if written.get("tool_calls") else default_role
    messages = _read(written, role)
    if within := written.get("within"):
        for message in messages:
            message["within"] = as_text(within)
    return messages


def _read(written: dict[str, Any], role: str) -> list[Message]:
    content = first(written, "content", "parts", "contents", "blocks", "text", "refusal")
    inner = decoded(content)
    # Text that only looks like JSON is what the model wrote, and stays as it is.
    are_parts = isinstance(inner, list) and (inner is content or (inner and all(map(parts.is_part, inner))))
    items = inner if are_parts else [content]
    if role == "tool" and not any(isinstance(item, dict) and parts.result_in(item) for item in items):
        return [] if _is_definition(inner) else [parts.tool_result({**written, "response": content})]
    if content is None and written.get("audio"):
        items = ["[audio]"]
    extra = mapping(written.get("additional_kwargs"))
    calls = listed(first(written, "tool_calls", "toolCalls")) or listed(extra.get("tool_calls"))
    calls = calls or [written.get("function_call") or extra.get("function_call")]
    return _split(role, items, [parts.tool_call(call) for each in calls if (call := mapping(each))])


def _split(role: str, items: list[Any], known_calls: list[ToolCall] | None = None) -> list[Message]:
    """One message's parts: its tool results become messages of their own."""
    messages: list[Message] = []
    texts: list[str] = []
    calls: list[ToolCall] = []
    for item in items:
        if isinstance(item, dict) and (call := parts.call_in(item)):
            calls.append(call)
        elif isinstance(item, dict) and (result := parts.result_in(item)):
            messages.append(result)
        elif text := as_text(item) if (found := parts.text_in(item)) is None else found:
            texts.append(text)
    message: Message = {"role": role, "content": without_media("\n".join(texts))}
    if calls := known_calls or calls:
        message["tool_calls"] = calls
    return [*messages, message] if texts or calls else messages


def _is_definition(content: Any) -> bool:
    """Langfuse lists a call's tool definitions as messages of the role `tool`."""
    if not isinstance(content, dict):
        return False
    return (content.get("type") == "function" and "function" in content) or {"name", "input_schema"} <= content.keys()


def tool_definitions(value: Any, depth: int = 0) -> list[dict[str, Any]]:
    """The tools in a list of definitions, a request or a response, each as `name`, `description` and `parameters`."""
    value = decoded(value)
    if depth > MAX_DEPTH or not isinstance(value, dict | list):
        return []
    if isinstance(value, list):
        return [tool for item in value for tool in tool_definitions(item, depth + 1)]
    if "role" in value:
        return tool_definitions(value["content"], depth + 1) if _is_definition(value.get("content")) else []
    for key in ("tools", "functions", "function_declarations", "functionDeclarations", "function", "toolSpec"):
        if value.get(key):
            return tool_definitions(value[key], depth + 1)
    if holders := [value[key] for key in ("config", "toolConfig", "kwargs", "messages") if value.get(key)]:
        return tool_definitions(holders, depth + 1)
    if not isinstance(value.get("name"), str) or not value.keys().isdisjoint(("content", "arguments", "output")):
        return []
    schema = mapping(first(value, "parameters", "input_schema", "inputSchema", "parameters_json_schema"))
    tool = {"name": value["name"], "description": value.get("description"), "parameters": schema.get("json", schema)}
    return [{key: part for key, part in tool.items() if part}]


def message_text(message: Message) -> str:
    """A message's text; with tool calls, JSON that holds `tool_calls` and any `content`."""
    if not (calls := message.get("tool_calls")):
        return message["content"]
    said = {"content": message["content"]} if message["content"] else {}
    asked = [{"name": call["name"], "arguments": call["arguments"]} for call in calls]
    return without_media(to_json({**said, "tool_calls": asked}))


def transcript(messages: Iterable[Message]) -> str:
    """A conversation as text, each message after its role. One message from the user is its text alone."""
    messages = list(messages)
    if len(messages) == 1 and messages[0]["role"] == "user":
        return messages[0]["content"]
    return "\n\n".join(f"{message['role']}: {message_text(message)}" for message in messages)
