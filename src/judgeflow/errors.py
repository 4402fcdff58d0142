"""Failures that users can act on. The command prints their message and exits with their code."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, TypeVar

Result = TypeVar("Result")

GATE_MISSED = 1


class JudgeflowError(Exception):
    """A failure whose message names the cause and the remedy."""

    exit_code = 2
    run_id: str | None = None
    """The run that this left unfinished."""


class InputError(JudgeflowError):
    """A bad file, option or setting; also a wrong key, an unknown model or an empty quota."""


class CutShort(JudgeflowError):
    """Work stopped early for a reason that may pass, so the same command can resume it."""

    exit_code = 3


class StoreError(CutShort):
    """The store could not be read or written."""


class FellShort(JudgeflowError):
    """The work is done and stored, but it missed a gate or lost too much. This fails its flow run."""

    def __init__(self, result: Any, message: str, exit_code: int) -> None:
        super().__init__(result, message, exit_code)
        self.result, self.message, self.exit_code = result, message, exit_code

    def __str__(self) -> str:
        return self.message

    def __repr__(self) -> str:
        return f"FellShort({self.message!r})"


def unless_short(result: Result, problems: Iterable[tuple[int, str | None]]) -> Result:
    """Each problem is an exit code, with a message if it applies."""
    if found := [(code, message) for code, message in problems if message]:
        raise FellShort(result, "\n".join(message for _, message in found), max(code for code, _ in found))
    return result


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append that offers the nearest known name, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
