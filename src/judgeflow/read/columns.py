"""Match column names as people type them, and suggest one where none matches."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from judgeflow.errors import InputError, did_you_mean
from judgeflow.rows import FIELD_NAMES

ID_COLUMNS = ("id", "row_id")
LABEL_COLUMNS = ("label", "Metric Ground Truth")
GROUP_COLUMNS = ("session_id", "trace_id", "case_id")
KNOWN_COLUMNS = (*FIELD_NAMES, *ID_COLUMNS, *LABEL_COLUMNS, *GROUP_COLUMNS)

# What other tools call each field. These are offered, never assumed: `answer` may be the output or the reference.
_OTHER_NAMES = {
    "input": "userinput question prompt query instruction request message original source text",
    "output": "actualoutput response answer completion prediction generation reply translation text",
    "reference": "expectedoutput expected groundtruth gold target ideal answer",
    "documents": "retrievedcontexts retrievalcontext context passage chunk knowledge docs sources",
    "tools": "function tool",
    "messages": "conversation turns steps chat dialog trace session",
}


def fold_name(name: str) -> str:
    """The spelling under which `Session ID`, `session_id` and `sessionId` are one name."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_column(columns: Sequence[str], *names: str) -> str | None:
    """The column with the first of these names, in any letter case or spacing."""
    for name in names:
        wanted = fold_name(name)
        # A user's exact spelling settles a tie, but a default must not pass over a column that may be the one meant.
        is_exact = name in columns and name not in KNOWN_COLUMNS
        found = [name] if is_exact else [column for column in columns if fold_name(column) == wanted]
        found += [column for column in columns if found and column == f"{found[0]} (2)"]
        if len(found) > 1:
            raise InputError(f"Two columns are named {name!r} ({listed(found)}). Rename or remove one.")
        if found:
            return found[0]
    return None


def suggest_column(name: str, columns: Sequence[str]) -> str:
    """A sentence to append that offers the column most likely meant, or nothing."""
    if name in FIELD_NAMES:
        # `output` is close to `input` in spelling alone.
        columns = [column for column in columns if fold_name(column) not in map(fold_name, KNOWN_COLUMNS)]
    if misspelt := did_you_mean(name, columns):
        return misspelt
    for other in _OTHER_NAMES.get(name, "").split():
        for column in columns:
            if other in fold_name(column):
                return f" Did you mean {column!r}?"
    return ""


def listed(names: Iterable[str], most: int = 20) -> str:
    shown = [repr(name[:60]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
