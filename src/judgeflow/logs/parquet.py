"""Write spans to a stream as Parquet parts, each with its index, and read chosen ones back."""

import tempfile
import time
import uuid
from dataclasses import dataclass, fields
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from judgeflow.logs.index import CODES, Columns, Keys, damaged_part, hashed, keys_of, mixed, places_in, read_index
from judgeflow.logs.index import SCHEMA as INDEX_SCHEMA
from judgeflow.logs.payloads import without_labelled_media
from judgeflow.logs.span import Span
from judgeflow.logs.stream import Stream
from judgeflow.store import Damaged, Store

GROUP_ROWS = 1000
GROUP_BYTES = 4 * 2**20
PART_GROUPS = 200
PART_BYTES = 64 * 2**20

_TIME = pa.timestamp("ns", "UTC")
_TYPES = {"start": _TIME, "end": _TIME, "derived": pa.bool_(), "arrival": pa.int64()}
SCHEMA = pa.schema([(field.name, _TYPES.get(field.name, pa.string())) for field in fields(Span)])
_CONTENT = SCHEMA.names[:-1]
_content_of = attrgetter(*_CONTENT)


@dataclass(frozen=True)
class Packed:
    """Spans as columns, ready to write, with the line of each."""

    spans: pa.Table
    index: Columns
    lines: list[int]


def pack(spans: list[Span], lines: list[int]) -> Packed:
    rows, digests = zip(*map(_row_and_digest, spans), strict=True)
    columns = dict(zip(_CONTENT, zip(*rows, strict=True), strict=True))
    index = {**_index_of(columns), "digest": np.frombuffer(b"".join(digests), "<u8")}
    return Packed(pa.table(columns, SCHEMA.remove(len(_CONTENT))), index, lines)


class Seen:
    """A set of keys that takes eight bytes for each."""

    def __init__(self, keys: Keys) -> None:
        self._runs = [np.sort(keys)]

    def add(self, keys: Keys) -> NDArray[np.bool_]:
        """Add keys, and say which were new; of equal ones, only the first is."""
        distinct, first_places = np.unique(keys, return_index=True)
        is_new = np.logical_and.reduce([places_in(run, distinct) < 0 for run in self._runs])
        self._runs.append(distinct[is_new])
        while len(self._runs) > 1 and len(self._runs[-2]) <= 2 * len(self._runs[-1]):
            self._runs[-2:] = [np.sort(np.concatenate(self._runs[-2:]), kind="stable")]
        marked = np.zeros(len(keys), bool)
        marked[first_places[is_new]] = True
        return marked


class PartWriter:
    """Adds the records that a stream does not hold yet. Parts have unique names, so writers never meet."""

    def __init__(self, store: Store, stream: Stream) -> None:
        self.store, self.stream = store, stream
        self.written: list[str] = []
        held = read_index(store, stream, stream.parts(store), ["digest", "claim"])
        self._digests, self._claims = Seen(held["digest"]), Seen(held["claim"][held["claim"] > 0])
        self._arrival = time.time_ns()
        self._folder = tempfile.TemporaryDirectory()
        self._draft = Path(self._folder.name, "part.parquet")
        self._writer: pq.ParquetWriter | None = None
        self._index: list[pa.Table] = []

    def add(self, packed: Packed) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Returns which spans were already stored, and which were refused for their claim."""
        index, count = packed.index, len(packed.lines)
        is_new = self._digests.add(index["digest"])
        refused = np.zeros(count, bool)
        if len(claiming := np.flatnonzero(is_new & (index["claim"] > 0))):
            refused[claiming] = ~self._claims.add(index["claim"][claiming])
        if (kept := is_new & ~refused).any():
            arrivals = pa.array(self._arrival + np.arange(count))
            self._arrival += count
            tables = (
                packed.spans.append_column("arrival", arrivals),
                pa.table({**index, "arrival": arrivals}, INDEX_SCHEMA),
            )
            self._write(*(table if kept.all() else table.filter(kept) for table in tables))
        return ~is_new, refused

    def _write(self, spans: pa.Table, index: pa.Table) -> None:
        self._writer = self._writer or pq.ParquetWriter(
            self._draft, SCHEMA, compression="zstd", use_dictionary=False, write_statistics=["start"]
        )
        self._writer.write_table(spans, row_group_size=2 * GROUP_ROWS)
        self._index.append(index)
        if len(self._index) >= PART_GROUPS or self._draft.stat().st_size >= PART_BYTES:
            self.publish()

    def publish(self) -> None:
        if self._writer is None:
            return
        self._writer.close()
        name = f"{self._arrival:019d}-{uuid.uuid4().hex[:12]}.parquet"
        self.store.write(self.stream.key(f"spans/{name}"), self._draft)
        pq.write_table(pa.concat_tables(self._index), self._draft, compression="zstd", use_dictionary=False)
        self.store.write(self.stream.key(f"index/{name}"), self._draft)
        self.written.append(name)
        self._writer, self._index = None, []

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._folder.cleanup()


def _row_and_digest(span: Span) -> tuple[tuple[Any, ...], bytes]:
    span.input, span.output = without_labelled_media(span.input), without_labelled_media(span.output)
    row = _content_of(span)
    try:
        return row, hashed(orjson.dumps(row))
    except TypeError:
        # Half an emoji, where a library cut a text short.
        row = tuple(cell.encode(errors="replace").decode() if isinstance(cell, str) else cell for cell in row)
        return row, hashed(orjson.dumps(row))


def _index_of(columns: dict[str, tuple[Any, ...]]) -> Columns:
    trace = keys_of(columns["trace_id"])

    def within_trace(name: str) -> Keys:
        keys = keys_of(columns[name])
        return np.where(keys > 0, mixed(keys, trace), keys)

    return {
        "trace": trace,
        "span": within_trace("span_id"),
        "parent": within_trace("parent_id"),
        "claim": within_trace("claim"),
        "session": keys_of(columns["session_id"]),
        "kind": np.array([CODES[kind] for kind in columns["kind"]], np.uint8),
        "derived": np.array(columns["derived"], bool),
        "start": np.array([start or 0 for start in columns["start"]], np.int64),
    }


def read_spans(store: Store, stream: Stream, part: str, rows: NDArray[np.intp]) -> list[Span]:
    """These rows of a part, given in rising order. Only the row groups that hold them are read."""
    spans: list[Span] = []
    try:
        with store.open(stream.key(f"spans/{part}")) as file:
            parquet = pq.ParquetFile(file)
            sizes = [parquet.metadata.row_group(group).num_rows for group in range(parquet.num_row_groups)]
            firsts = np.cumsum([0, *sizes])
            cuts = np.searchsorted(rows, firsts)
            for group in np.flatnonzero(np.diff(cuts)).tolist():
                wanted = rows[cuts[group] : cuts[group + 1]] - firsts[group]
                table = parquet.read_row_group(group, use_threads=False).take(wanted)
                columns = (column.cast(pa.int64()) if column.type == _TIME else column for column in table.columns)
                spans += map(Span, *(column.to_pylist() for column in columns))
    except (OSError, pa.ArrowException, Damaged) as error:
        raise damaged_part(store, stream, part, error) from error
    return spans
