"""Hand each record to the reader of its format."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Protocol

from judgeflow.logs.formats import flat, galileo, jaeger, langfuse, langsmith, openai, otlp
from judgeflow.logs.payloads import content_id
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
        self._repeats: Counter[str] = Counter()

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
        """The identical lines of one file are kept apart."""
        name = content_id(record)
        self._repeats[name] += 1
        return f"{name}.{self._repeats[name]}" if self._repeats[name] > 1 else name
