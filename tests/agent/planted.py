"""An agent that does what its prompt's first word says, and notes each call in calls.log."""

import asyncio
import os
import signal
import time
from pathlib import Path

SEARCH = {
    "name": "search",
    "parameters": {
        "type": "object",
        "properties": {"query": {"type": "string"}, "limit": {"type": "integer"}, "in": {"enum": ["web", "news"]}},
        "required": ["query"],
    },
}
MALFORMED = {
    "unknown_tool": ("browse", {"query": "q"}),
    "unknown_parameter": ("search", {"query": "q", "colour": "red"}),
    "missing_parameter": ("search", {}),
    "wrong_type": ("search", {"query": "q", "limit": "five"}),
    "bad_enum": ("search", {"query": "q", "in": "books"}),
    "unreadable_arguments": ("search", "{'query': 'q'}"),
}
CALLS = {**MALFORMED, "tool": ("search", {"query": "q"}), "irrelevant_tool": ("search", {"query": "BAD"})}


def answer(prompt):
    with open("calls.log", "a") as log:
        log.write(f"{prompt}\n")
    print("Agents print things.")
    return act(prompt)


def act(prompt):
    match what := prompt.split()[0]:
        case "raises":
            raise KeyError("planted")
        case "hangs":
            time.sleep(600)
        case "exits":
            os._exit(3)
        case "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        case "nonsense":
            return object()
        case "nothing":
            return None
        case "wrong":
            return "BAD answer"
        case "documents":
            return {"output": "Fine.", "documents": ["A page."]}
        case "flaky" if Path("calls.log").read_text().splitlines().count(prompt) == 2:
            raise TimeoutError("upstream")
        case "once" if Path("calls.log").read_text().splitlines().count(prompt) == 1:
            raise TimeoutError("upstream")
        case "edits":
            from judgeflow.agent import cases
            from judgeflow.store import Store

            cases.delete_cases(Store(), cases.stored_cases(Store()))
        case "tool_error":
            call = {"name": "search", "arguments": {"query": "q"}, "error": "The index is down."}
            return {"output": "Sorry.", "tools": [SEARCH], "tool_calls": [call]}
        case _ if what in CALLS:
            name, arguments = CALLS[what]
            return {"output": "Fine.", "tools": [SEARCH], "tool_calls": [{"name": name, "arguments": arguments}]}
    return "Fine."


async def answer_async(prompt):
    await asyncio.sleep(0)
    return answer(prompt)


def needs_two(prompt, history):
    return prompt + history
