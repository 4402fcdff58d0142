"""The words as they were typed: which of them are text, and what to say when they do not parse."""

import re
from collections.abc import Sequence

from cyclopts import App, CycloptsError
from cyclopts.exceptions import MissingArgumentError, UnknownCommandError, UnusedCliTokensError
from pydantic import ValidationError

from judgeflow.yaml_files import describe_problem

_LONG_FLAG = r"--[a-z][\w-]*"
_NOT_TEXT = re.compile(rf"--|-[ho]|{_LONG_FLAG}(=.*)?", re.DOTALL)


def with_text_joined(words: Sequence[str]) -> list[str]:
    """A flag's value may open with a bullet or a minus sign, but another flag means that the value was forgotten."""
    joined: list[str] = []
    for word in words:
        if word.startswith("-") and not _NOT_TEXT.fullmatch(word) and joined and re.fullmatch(_LONG_FLAG, joined[-1]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def usage_problem(error: CycloptsError, app: App) -> str:
    if isinstance(cause := error.__cause__, ValidationError):
        flags = (
            {**found, "loc": [f"--{name}".replace("_", "-") for name in found["loc"][:1]]} for found in cause.errors()
        )
        return "\n".join(map(describe_problem, flags))
    return f"{_in_words(error, app)} See `judgeflow {' '.join([*(error.command_chain or ()), '--help'])}`."


def _in_words(error: CycloptsError, app: App) -> str:
    unused = error.unused_tokens or []
    if isinstance(error, UnusedCliTokensError):
        return f"Did not expect {' '.join(unused)!r}. Text that has spaces needs quotes."
    if isinstance(error, MissingArgumentError) and error.argument:
        return f"{error.keyword} needs a value." if error.keyword else f"{error.argument.name} is missing."
    if isinstance(error, UnknownCommandError) and not error.command_chain:
        if unused[0].startswith("-"):
            return f"Name a command first: judgeflow COMMAND {unused[0]} …"
        groups = [name for name in app if not name.startswith("-") and unused[0] in app[name]]
        if groups:
            return f"Did you mean `judgeflow {'|'.join(groups)} {unused[0]}`?"
    return str(error)
