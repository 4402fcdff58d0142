"""Fill a JSON request template, and follow a path to the answer in a JSON reply."""

import json
import os
import re
import uuid
from pathlib import Path
from typing import Any

from judgeflow.errors import InputError

PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
EXAMPLE = '{"question": "{{prompt}}"}'
STEP = re.compile(r"\.?(?:\[(-?\d+)\]|\[\"([^\"]*)\"\]|\['([^']*)'\]|([^.\[\]]+))")


def read_template(given: str) -> Any:
    """Parse a template, or the file that holds it."""
    inline = given.lstrip().startswith(("{", "[", '"'))
    if not inline and not os.path.isfile(given):
        raise InputError(f"--agent-request: {given!r} is neither JSON nor a file. Write it like {EXAMPLE}.")
    try:
        template = json.loads(given if inline else Path(given).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"--agent-request is not valid JSON ({error}). Put the placeholder in quotes, like {EXAMPLE}."
        ) from None
    names = {name.lower() for name in PLACEHOLDER.findall(json.dumps(template))}
    if unknown := names - {"prompt", "conversation_id"}:
        raise InputError(
            f"--agent-request: {{{{{min(unknown)}}}}} is not known. Use {{{{prompt}}}} or {{{{conversation_id}}}}."
        )
    if "prompt" not in names:
        raise InputError(f"--agent-request has no place for the prompt. Add one, like {EXAMPLE}.")
    return template


def fill(template: Any, prompt: str) -> Any:
    """Replace placeholders inside the parsed strings, so that no prompt can change the body's structure."""
    values = {"prompt": prompt, "conversation_id": str(uuid.uuid4())}

    def filled(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: filled(value) for key, value in part.items()}
        if isinstance(part, list):
            return [filled(value) for value in part]
        return PLACEHOLDER.sub(lambda match: values[match[1].lower()], part) if isinstance(part, str) else part

    return filled(template)


def parse_path(path: str) -> list[str]:
    """The steps of `choices[0].message.content`, which may also be written `$.choices.0.message.content`."""
    rest, steps = re.sub(r"^\$(?=[.\[]|$)", "", path.strip()), []
    while rest:
        match = STEP.match(rest)
        if not match:
            raise InputError(f"--agent-answer: cannot read {path!r}. Write a path like data.messages[-1].text.")
        steps.append(next(group for group in match.groups() if group is not None))
        rest = rest[match.end() :]
    return steps


def follow(reply: Any, steps: list[str]) -> Any:
    """Raise `ValueError`, saying what is there instead, if the path leads nowhere."""
    for step in steps:
        if isinstance(reply, dict) and step in reply:
            reply = reply[step]
        elif isinstance(reply, list) and re.fullmatch(r"-?[0-9]+", step) and -len(reply) <= int(step) < len(reply):
            reply = reply[int(step)]
        else:
            found = json.dumps(reply, ensure_ascii=False)[:200]
            raise ValueError(f"The reply has nothing at {'.'.join(steps)}: there is no {step!r} in {found}")
    return reply
