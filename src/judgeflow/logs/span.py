"""The one model that every reader feeds: a span, which names its trace and its session."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, TypeVar, get_args

from judgeflow.logs.payloads import as_text, first, to_json

# Where the records of one span disagree, the later kind wins. `event` is one message of a model call, logged on its
# own; `chain` is any other step with an input or output; `trace` holds what a format says of the whole trace.
Kind = Literal["other", "event", "chain", "agent", "llm", "tool", "retriever", "trace"]
KINDS: tuple[Kind, ...] = get_args(Kind)
TRACE_RECORD = "trace"
LONGEST_METADATA = 200
# The columns that say where in the logs a row comes from.
CARRIED = ("session_id", "trace_id", "span_id", "span_name", "time")

# What a record of the wrong shape makes a reader raise.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
# Some APIs take their key in the address, which HTTP instrumentations log whole.
_SECRET = re.compile(
    r"api[_.-]?key|authorization|secret|passw|cookie|credential|headers|\.header\.|token$|connection_string"
    r"|^http\.(url|target)$|^url\.(full|query)$",
    re.IGNORECASE,
)

Record = dict[str, Any]
Item = TypeVar("Item")


@dataclass(slots=True)
class Span:
    """One record of a span; records with the same ids are joined when read. `input`, `output` and `tools` are text or
    JSON as logged, and times are nanoseconds since 1970. A reader leaves `trace_id` empty if its format has none."""

    trace_id: str
    span_id: str
    parent_id: str = ""
    session_id: str = ""
    kind: Kind = "other"
    name: str = ""
    start: int | None = None
    end: int | None = None
    input: str = ""
    output: str = ""
    tools: str = ""
    reference: str = ""
    call_id: str = ""
    model: str = ""
    error: str = ""
    metadata: str = ""
    derived: bool = False
    """Made from a conversation's messages. A model call's input then holds only what followed the call before it."""
    claim: str = ""
    """Set where ids are the user's own: a different record with the same claim is from another job, and is refused."""
    arrival: int = 0
    """When it was imported, rising in file order."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """A span or a line that could not be read. `name` helps to find a span on a line that holds many."""

    reason: str
    name: str = ""


def each_span(records: Iterable[Item], convert: Callable[[Item], Span]) -> Iterator[Span | Skipped]:
    """Convert each record, so that one of the wrong shape costs only itself."""
    for record in records:
        try:
            span = convert(record)
        except MALFORMED as error:
            names = first(record, "spanId", "spanID", "span_id", "id", "name") if isinstance(record, dict) else None
            yield Skipped(malformed(error).reason, as_text(names))
        else:
            has_ids = span.trace_id and span.span_id
            yield span if has_ids else Skipped("a span has no trace id or no span id", span.span_id or span.name)


def malformed(error: Exception) -> Skipped:
    return Skipped(str(error) if type(error) is ValueError else "a record is not laid out as its format requires")


@lru_cache(maxsize=4096)
def is_secret(key: str) -> bool:
    return bool(_SECRET.search(key))


def metadata_json(*sources: Record) -> str:
    kept = {key: value for source in sources for key, value in as_metadata(source).items()}
    return to_json(kept) if kept else ""


def as_metadata(source: Record) -> Record:
    """The short plain values that a filter can match, less any that is named like a credential."""
    return {key: value for key, value in source.items() if is_short(value) and not is_secret(key)}


def is_short(value: Any) -> bool:
    if type(value) is str:
        return 0 < len(value) <= LONGEST_METADATA
    if type(value) is list:
        return 0 < len(value) <= 20 and all(type(item) is str and len(item) <= LONGEST_METADATA for item in value)
    return value is not None and type(value) is not dict
