"""Find the log files that a user names, and read each into spans."""

import glob
import gzip
import io
import os
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from judgeflow.errors import InputError
from judgeflow.logs.crew import Crew, Found
from judgeflow.logs.formats.detect import FORMATS, UNKNOWN, FileReader
from judgeflow.logs.json_stream import Piece, json_pieces
from judgeflow.logs.payloads import to_json
from judgeflow.logs.span import CARRIED, Skipped
from judgeflow.read.files import File
from judgeflow.read.source import open_source
from judgeflow.store import Store, filesystem

TABLES = (".csv", ".tsv", ".parquet", ".xlsx")
IN_FOLDERS = (".json", ".jsonl", ".ndjson", ".log", "", *TABLES)
PATIENCE = 1000
_GZIP = b"\x1f\x8b"
_KEYS = {
    key.replace("_", ""): key
    for key in (
        *("trace_id", "span_id", "session_id", "user_id", "project_id", "run_id", "custom_id", "tool_call_id"),
        *("parent_id", "parent_span_id", "parent_run_id", "parent_observation_id", "dotted_order", "child_runs"),
        *("start_time", "end_time", "created_at", "start_time_unix_nano", "end_time_unix_nano", "status_code"),
        *("run_type", "span_kind", "span_name", "span_events", "status_message", "model_parameters"),
        *("provided_model_name", "user_metadata", "redacted_input", "redacted_output", "dataset_output", "data_type"),
    )
}
_COLUMNS = ("input", "output", "id", "trace_id", "messages")


def find_files(names: Sequence[str], store: Store) -> list[File]:
    """Each file once, in the order named; a folder's or a pattern's in the order of their names."""
    found: dict[str, File] = {}
    for name in names:
        paths = [name] if File(name).exists() else sorted(_below(name, store), key=_in_counting_order)
        if not paths:
            raise InputError(f"There is no log file at {name}. Check the path, and for a URL your credentials.")
        found |= {path: File(path) for path in paths}
    return list(found.values())


def _below(name: str, store: Store) -> list[str]:
    if "://" in name:
        fs, root = filesystem(name)
        try:
            paths = [fs.unstrip_protocol(path) for path in (fs.glob(root) if "*" in root else fs.find(root))]
        # Each filesystem's client has exceptions of its own.
        except Exception as error:
            raise InputError(f"Cannot list {name}: {error}. Check the address and your credentials.") from error
        paths = [path for path in paths if not path.endswith("/") and "/." not in path.removeprefix(name)]
    else:
        name = os.path.expanduser(name)
        pattern = os.path.join(glob.escape(name), "**") if os.path.isdir(name) else name
        paths = list(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    outside = (
        path for path in paths if not (path if "://" in path else os.path.abspath(path)).startswith(f"{store.url}/")
    )
    # Rotated files end in a number or a date.
    return [path for path in outside if (suffix := File(path).suffix) in IN_FOLDERS or suffix[1:2].isdigit()]


def _in_counting_order(path: str) -> list[Any]:
    return [int(piece) if place % 2 else piece for place, piece in enumerate(re.split(r"([0-9]+)", path))]


def read_file(file: File, store: Store, crew: Crew) -> Iterator[Found]:
    """The spans, or why they were skipped, with their lines. Raises `InputError` if the file is no log."""
    reader = FileReader()
    doubts: list[tuple[int, Skipped]] = []
    for line, found in crew.spans(_records(file, store), reader):
        if not reader.recognised and isinstance(found, Skipped):
            doubts.append((line, found))
            if len(doubts) > PATIENCE:
                break
            continue
        if doubts:
            yield from doubts
            doubts.clear()
        yield line, found
    if doubts and not reader.recognised:
        line, doubt = doubts[0]
        fault = "" if doubt is UNKNOWN else f" (line {line}: {doubt.reason.partition(';')[0]})"
        raise InputError(f"{file.name} is in no known log format{fault}. These are read, as UTF-8: {FORMATS}.")
    yield from doubts


def _records(file: File, store: Store) -> Iterator[Piece]:
    with file.binary() as stream:
        start = stream.read(8)
        stream.seek(0)
        looks_like_json = start.removeprefix(b"\xef\xbb\xbf").startswith((b"{", b"["))
        if not (start.startswith((b"PAR1", b"PK\x03\x04")) or (file.suffix in TABLES and not looks_like_json)):
            unpacked: IO[bytes] | Any = gzip.GzipFile(fileobj=stream) if start.startswith(_GZIP) else stream
            # A byte that is not UTF-8 costs its line alone.
            yield from json_pieces(io.TextIOWrapper(unpacked, encoding="utf-8-sig", errors="surrogateescape"))
            return
    source = open_source(file.name, store, expected=_COLUMNS)
    names = [_column_key(name) for name in source.columns]
    # Its rows have the ids of real spans, whose text they would replace.
    if {"label", *CARRIED} <= set(names):
        raise InputError(f"{file.name} holds rows that judgeflow took from logs. Give it to `judgeflow test`.")
    for number, cells in source.records():
        yield number, to_json(dict(zip(names, cells.values(), strict=True)))


def _column_key(name: str) -> str:
    """`Trace ID`, `traceId` and `TRACEID` are all `trace_id`. What follows a slash, as in `feedback/Tone`, stays."""
    head, slash, rest = name.partition("/")
    if head.startswith("attributes."):
        return name
    return _KEYS.get(re.sub(r"[ _-]", "", head.lower()), head.lower()) + slash + rest
