"""Hand each record to the reader of its format."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Any, Protocol

from judgeflow.logs.formats import flat, galileo, jaeger, langfuse, langsmith, openai, otlp
from judgeflow.logs.payloads import to_json
from judgeflow.logs.span import MALFORMED, Record, Skipped, Span, malformed

FORMATS = (
    "OTLP JSON (the Collector's JSONL and Tempo too), Jaeger JSON, flat OpenTelemetry spans, "
    "Langfuse, LangSmith and Galileo exports, and OpenAI chat and Batch JSONL"
)
UNKNOWN = Skipped("the record is in no known format")
# Keys under which an API's page or an export wraps its records.
WRAPPERS = ("data", "runs", "records", "traces", "sessions", "spans", "trace", "result", "results", "post", "patch")
MAX_WRAPPING = 6


class Reader(Protocol):
    def recognises(self, record: Record) -> bool: ...

    def read(self, record: Record) -> Iterator[Span | Skipped]: ...


class FileReader:
    """Reads the records of one file."""

    def __init__(self) -> None:
        self._runs = langsmith.Runs()
        # The more particular a format's signs, the earlier it is asked.
        self._readers: tuple[Reader, ...] = (otlp, jaeger, self._runs, langfuse, flat, openai, galileo)
        self.recognised = False
        self._repeats: Counter[bytes] = Counter()

    @property
    def has_memory(self) -> bool:
        """Whether some ids have depended on the records before them."""
        return bool(self._repeats or self._runs.traces)

    def spans(self, value: Any, depth: int = 0) -> Iterator[Span | Skipped]:
        inner: list[Any] | None = None
        if isinstance(value, list):
            is_conversation = value and all(isinstance(item, dict) and "role" in item for item in value)
            inner = [{"messages": value}] if is_conversation else value
        elif isinstance(value, dict):
            for reader in self._readers:
                if reader.recognises(value):
                    self.recognised = True
                    yield from self._read(reader, value)
                    return
            inner = [value[key] for key in WRAPPERS if isinstance(value.get(key), list | dict)] or None
        if inner is None or depth > MAX_WRAPPING:
            yield UNKNOWN
            return
        for item in inner:
            yield from self.spans(item, depth + 1)

    def _read(self, reader: Reader, record: Record) -> Iterator[Span | Skipped]:
        made_up, traces = "", 0
        try:
            for span in reader.read(record):
                if type(span) is Span and not span.trace_id:
                    made_up = made_up or self._name_for(record)
                    traces += span.kind == "trace"
                    span.trace_id = made_up if traces < 2 else f"{made_up}-{traces}"
                yield span
        except MALFORMED as error:
            yield malformed(error)

    def _name_for(self, record: Record) -> str:
        """An id that a second import repeats, and that keeps the identical lines of one file apart."""
        content = hashlib.sha256(to_json(record).encode()).digest()[:8]
        self._repeats[content] += 1
        return content.hex() + (f".{self._repeats[content]}" if self._repeats[content] > 1 else "")
