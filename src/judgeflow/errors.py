"""Failures that users can act on. The command prints their message and exits with their code."""

from collections.abc import Iterable
from difflib import get_close_matches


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


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append that offers the nearest known name, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
