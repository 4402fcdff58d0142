"""LangSmith runs: from the SDK and API, bulk exports, and the `post` and `patch` lines that tracers send."""

from collections.abc import Iterator
from functools import partial

from judgeflow.logs.formats.attributes import kind_named
from judgeflow.logs.payloads import as_text, decoded, first, listed, mapping
from judgeflow.logs.span import Record, Skipped, Span, each_span, metadata_json
from judgeflow.logs.times import nanoseconds

_UUID_LENGTH = 36


class Runs:
    """The reader of one file. Runs that name no trace are in their parent's, so it remembers where those went."""

    def __init__(self) -> None:
        self.traces: dict[str, str] = {}

    def recognises(self, record: Record) -> bool:
        is_patch = record.get("operation") == "patch" and "id" in record
        return is_patch or "run_type" in record or "dotted_order" in record

    def read(self, record: Record) -> Iterator[Span | Skipped]:
        waiting = [record]
        while waiting:
            run = waiting.pop()
            trace_id = self._trace_id(run)
            yield from each_span([run], partial(_span, trace_id))
            inherited = {"trace_id": trace_id, "parent_run_id": _run_id(run)}
            for child in reversed(listed(run.get("child_runs"))):
                waiting.append({**inherited, **{key: value for key, value in mapping(child).items() if value}})

    def _trace_id(self, run: Record) -> str:
        # `dotted_order` is the path from the root, each step a time and then an id.
        root = as_text(run.get("dotted_order")).partition(".")[0][-_UUID_LENGTH:]
        if named := as_text(run.get("trace_id")) or root:
            # Its patch may give only the run's id.
            return self.traces.setdefault(_run_id(run), named) if run.get("operation") == "post" else named
        parent = as_text(run.get("parent_run_id"))
        return self.traces.setdefault(_run_id(run), self.traces.get(parent, parent) if parent else _run_id(run))


def _run_id(run: Record) -> str:
    return as_text(first(run, "id", "run_id"))


def _span(trace_id: str, run: Record) -> Span:
    extra = mapping(run.get("extra"))
    metadata = mapping(extra.get("metadata")) or mapping(first(run, "metadata", "custom_metadata"))
    settings = mapping(extra.get("invocation_params"))
    inputs, outputs = (as_text(decoded(run.get(key)) or None) for key in ("inputs", "outputs"))
    is_chain = run.get("run_type") != "embedding" and (inputs or outputs)
    return Span(
        trace_id,
        _run_id(run),
        as_text(run.get("parent_run_id")),
        # A run's own `session_id` is its project; a conversation is a thread, named in the metadata.
        session_id=as_text(first(metadata, "session_id", "thread_id", "conversation_id")),
        kind=kind_named(run.get("run_type")) or ("chain" if is_chain else "other"),
        name=as_text(run.get("name")),
        start=nanoseconds(run.get("start_time")),
        end=nanoseconds(run.get("end_time")),
        input=inputs,
        output=outputs,
        tools=as_text(first(settings, "tools", "functions")),
        call_id=as_text(extra.get("tool_call_id")),
        model=as_text(metadata.get("ls_model_name") or first(settings, "model", "model_name")),
        error=as_text(run.get("error")),
        metadata=metadata_json({"tags": decoded(run.get("tags"))}, metadata),
    )
