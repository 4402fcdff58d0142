"""Read what an agent returned: text, a mapping with `output`, or a list of messages."""

from typing import Any

import orjson

from judgeflow.agent.attempt import Answer, CallFailed, ToolCall
from judgeflow.agent.scorers import failure_of
from judgeflow.logs.message_parts import tool_call
from judgeflow.logs.messages import find_messages, tool_definitions
from judgeflow.logs.payloads import as_text, first, listed, mapping, to_json
from judgeflow.read.cells import dump_json, load_json

MAX_ANSWER_BYTES = 2 * 10**6
FORMS = "Return text, a mapping with `output`, or a list of messages."
# Log readers repair arguments that a tool would refuse, so these pass through them in a wrapper.
UNREADABLE = "judgeflow.unreadable"

Messages = list[dict[str, Any]]


def read_answer(reply: Any, prompt: str, tools: list[Any]) -> Answer:
    """`tools` stands in for definitions that the reply lacks. Nonsense raises `CallFailed`."""
    try:
        written = to_json(reply)
        if len(written.encode()) > MAX_ANSWER_BYTES:
            raise ValueError(f"it is over {MAX_ANSWER_BYTES // 10**6} MB. Return less.")
        answer = _read(load_json(written), prompt, tools)
        # Refuses nesting too deep for a dataset.
        dump_json([answer.messages, answer.tools])
        return answer
    except CallFailed:
        raise
    # No shape of reply may cost more than its own case.
    except Exception as error:
        raise CallFailed("bad_answer", f"The agent's answer cannot be used: {error}") from None


def _read(reply: Any, prompt: str, tools: list[Any]) -> Answer:
    if not isinstance(reply, str | list | dict):
        raise ValueError(f"it is {'None' if reply is None else _sample(reply)}. {FORMS}")
    given = reply if isinstance(reply, dict) else {"output" if isinstance(reply, str) else "messages": reply}
    asked, said = _turn(_conversation(given), prompt)
    if not any(message.get("tool_calls") for message in said):
        said = _listed_calls(given) + said
    output = given.get("output")
    if isinstance(output, str) and output.strip() and not (said and _is_reply(said[-1], output)):
        said.append({"role": "assistant", "content": output})
    spoken = [message for message in said if message["role"] == "assistant"]
    calls = [call for message in spoken for call in message.get("tool_calls", ())]
    if not isinstance(output, str):
        output = spoken[-1]["content"] if spoken else ""
    if given.get("error"):
        if not output.strip():
            raise CallFailed("error", f"The agent reported an error: {as_text(given['error'])[:2000]}")
        spoken[-1]["error"] = failure_of(given)
    if not output.strip() and not calls:
        raise ValueError(f"there is no text in {_sample(reply)}. {FORMS}")
    results = [message["content"] for message in said if message["role"] == "tool"]
    return Answer(
        output=output.strip(),
        documents=[text for document in _items(given, "documents") if (text := _document(document)).strip()],
        tools=_definitions(given) or tools,
        tool_calls=[ToolCall(name=call["name"], arguments=call["arguments"]) for call in calls],
        tool_results=[result for result in results if result.strip()],
        messages=asked + said,
    )


def _is_reply(message: dict[str, Any], output: str) -> bool:
    return bool(message["role"] == "assistant" and message["content"] == output)


def _conversation(given: dict[str, Any]) -> Messages:
    if isinstance(choices := given.get("choices"), list) and choices and isinstance(choices[0], dict):
        message = choices[0].get("message")
        written = [{**message, "finish_reason": choices[0].get("finish_reason")} if isinstance(message, dict) else None]
    elif "role" in given or given.get("type") == "ai":
        written = [given]
    elif given.get("output") is None or isinstance(given["output"], str):
        written = _items(given, "messages") or _items(given, "message")
    elif find_messages(given["output"]):
        written = _items(given, "output")
    else:
        raise ValueError(f"its `output` is {_sample(given['output'])}, not text.")
    return [message for place, each in enumerate(written, 1) for message in _messages(each, place)]


def _messages(written: Any, place: int) -> Messages:
    if isinstance(written, dict) and written.get("invalid_tool_calls"):
        broken = [
            {**call, "arguments": call.get("args")} for call in map(mapping, listed(written["invalid_tool_calls"]))
        ]
        written = {**written, "tool_calls": [*listed(written.get("tool_calls")), *broken]}
    found = find_messages(_wrap_unreadable(written), "assistant") if isinstance(written, dict) else None
    if found is None:
        raise ValueError(f"item {place} is {_sample(written)}, not a message with a `role` and `content`. {FORMS}")
    messages = [dict(message) for message in found]
    if not messages and written.get("role") == "assistant":
        messages = [{"role": "assistant", "content": ""}]
    parts = [part for part in listed(written.get("content")) if isinstance(part, dict)]
    by_call = {part["tool_use_id"]: part for part in parts if isinstance(part.get("tool_use_id"), str)}
    for message in messages:
        if "tool_calls" in message:
            message["tool_calls"] = [_unwrapped(call) for call in listed(message["tool_calls"])]
        if problem := failure_of({**by_call.get(message.get("tool_call_id"), written), **message}):
            message["error"] = problem
    return messages


def _turn(messages: Messages, prompt: str) -> tuple[Messages, Messages]:
    """The system message and the prompt, and what the agent did about them. Examples before the prompt are left out."""
    users = [place for place, message in enumerate(messages) if message["role"] == "user"]
    prompts = [place for place in users if messages[place]["content"].strip() == prompt] or users[-1:]
    after = messages[prompts[-1] + 1 :] if prompts else messages
    system = [message for message in messages if message["role"] == "system"]
    return [*system, {"role": "user", "content": prompt}], [each for each in after if each["role"] != "system"]


def _listed_calls(given: dict[str, Any]) -> Messages:
    """A mapping's `tool_calls` as messages, each followed by its `result` or `error` if it has one."""
    messages: Messages = []
    for place, written in enumerate(_items(given, "tool_calls"), 1):
        if not isinstance(written, dict):
            raise ValueError(f"tool call {place} is {_sample(written)}, not a mapping with `name` and `arguments`.")
        call = _unwrapped(dict(tool_call(_wrap_unreadable(written))))
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        if (result := first(written, "result", "output", "error")) is not None:
            message = {"role": "tool", "name": call["name"], "content": as_text(result)}
            problem = failure_of({**written, **message})
            messages.append({**message, "error": problem} if problem else message)
    return messages + [{"role": "tool", "content": as_text(result)} for result in _items(given, "tool_results")]


def _wrap_unreadable(written: Any) -> Any:
    if isinstance(written, list):
        return [_wrap_unreadable(item) for item in written]
    if not isinstance(written, dict):
        return written
    inner = {
        key: _wrap_unreadable(written[key]) for key in ("tool_calls", "function", "function_call") if key in written
    }
    arguments = written.get("arguments")
    if isinstance(arguments, str) and arguments.strip() and not _is_object(arguments):
        inner["arguments"] = {UNREADABLE: arguments}
    return {**written, **inner}


def _unwrapped(call: dict[str, Any]) -> dict[str, Any]:
    arguments = call["arguments"]
    return {**call, "arguments": arguments.get(UNREADABLE, arguments) if isinstance(arguments, dict) else arguments}


def _is_object(text: str) -> bool:
    try:
        return isinstance(orjson.loads(text), dict)
    except orjson.JSONDecodeError:
        return False


def _definitions(given: dict[str, Any]) -> list[Any]:
    written = _items(given, "tools")
    found: list[Any] = tool_definitions(written)
    return [tool for tool in found if tool["name"].strip()]


def _document(document: Any) -> str:
    text = first(document, "page_content", "text", "content") if isinstance(document, dict) else None
    return text if isinstance(text, str) else as_text(document)


def _items(given: dict[str, Any], key: str) -> list[Any]:
    value = given.get(key)
    return value if isinstance(value, list) else [value] if value else []


def _sample(value: Any) -> str:
    text = to_json(value)
    return text if len(text) <= 200 else f"{text[:200]}…"
