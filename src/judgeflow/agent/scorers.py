"""The scorers of the presets `message_completion` and `expected_tools`."""

import re
from collections.abc import Mapping
from typing import Any

from judgeflow.logs.messages import normalise
from judgeflow.logs.payloads import as_text, listed, mapping

UNFINISHED = {"length": "it was cut off at the token limit", "content_filter": "a content filter stopped it"}
FAILED_STATUSES = ("error", "failed", "incomplete", "cancelled")
REPORTS_ERROR = re.compile(r"\s*(?:error:|Traceback \(most recent call last\))", re.IGNORECASE)


def failure_of(message: Mapping[str, Any]) -> str | None:
    """Why an assistant's or a tool's message did not succeed, if it did not."""
    content = as_text(message.get("content"))
    result = mapping(content) if message.get("role") == "tool" else {}
    for marked in (message, result):
        if marked.get("error"):
            return as_text(marked["error"])[:300]
        if marked.get("is_error") or marked.get("isError"):
            return content[:300] or "it is marked as an error"
    # A result's own `status` may describe what was looked up, such as a failed payment.
    if message.get("status") in FAILED_STATUSES or result.get("status") == "error":
        return content[:300] or f"its status is {message['status']}"
    if message.get("role") == "tool":
        return content[:300] if REPORTS_ERROR.match(content) else None
    if message.get("role") == "assistant" and not (content.strip() or message.get("tool_calls")):
        return "it is empty"
    return UNFINISHED.get(as_text(message.get("finish_reason")))


def message_failures(messages: list[dict[str, Any]]) -> list[str | None]:
    """For each message from the assistant or a tool: what went wrong, or None."""
    return [
        f"{message.get('name') or message['role']}: {problem}" if (problem := failure_of(message)) else None
        for message in messages
        if message.get("role") in ("assistant", "tool")
    ]


def message_completion(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """The share of the assistant's and the tools' messages that succeeded."""
    if not (each := message_failures(messages)):
        return {"not_applicable": "There is no message from the assistant or a tool."}
    failed = [problem for problem in each if problem]
    counts = f"{len(each) - len(failed)} succeeded, {len(failed)} failed."
    return {"value": 1 - len(failed) / len(each), "explanation": " ".join([counts, "; ".join(failed)]).strip()}


def expected_tools(output: str, reference: str) -> dict[str, Any]:
    """The share of the tools named in `reference` that `output` calls. Order and other calls do not count."""
    if not (expected := tool_names(reference)):
        return {"not_applicable": "No tool is expected."}
    written = mapping(output)
    wrapped = {"tool_calls": [written] if "name" in written else listed(output)}
    messages = normalise(wrapped if wrapped["tool_calls"] else output, "assistant")
    called = list(dict.fromkeys(call["name"] for message in messages for call in message.get("tool_calls", ())))
    missing = [name for name in expected if name.casefold() not in map(str.casefold, called)]
    said = f"Not called: {', '.join(missing)}. " if missing else ""
    return {
        "value": 1 - len(missing) / len(expected),
        "explanation": f"{said}Called: {', '.join(called) or 'no tool'}.",
    }


def tool_names(cell: str) -> tuple[str, ...]:
    """Names as people list them: with commas, semicolons, bars or line breaks between, or as a JSON list."""
    names = (name.strip(" \t\r'\"[]") for name in re.split(r"[,;|\n]", cell))
    return tuple(dict.fromkeys(name for name in names if name))
