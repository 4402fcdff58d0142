"""A stream's index: a few numbers for each record, enough to count, order and find traces without reading them."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from judgeflow.errors import StoreError
from judgeflow.logs.nesting import enclosing_call
from judgeflow.logs.span import KINDS
from judgeflow.logs.stream import Counts, SpanCounts, Stream
from judgeflow.store import Damaged, Store

Keys = NDArray[np.uint64]
Columns = dict[str, NDArray[Any]]

# Ids are 64-bit hashes, 0 for none. `start` is 0 where the log has no time.
SCHEMA = pa.schema(
    [
        *((name, pa.uint64()) for name in ("digest", "claim", "trace", "span", "parent", "session")),
        *(("kind", pa.uint8()), ("derived", pa.bool_()), ("start", pa.int64()), ("arrival", pa.int64())),
    ]
)
CODES = {kind: code for code, kind in enumerate(KINDS)}
COUNTED = ("trace", "span", "parent", "session", "kind", "derived", "start")
_NO_KEY = bytes(8)


def hashed(content: bytes) -> bytes:
    return hashlib.sha1(content, usedforsecurity=False).digest()[:8]


def key_of(name: str) -> int:
    return int.from_bytes(hashed(name.encode(errors="replace")), "little")


def keys_of(names: Iterable[str]) -> Keys:
    names = list(names)
    known = {name: hashed(name.encode()) if name else _NO_KEY for name in set(names)}
    return np.frombuffer(b"".join(map(known.__getitem__, names)), "<u8")


def mixed(keys: Keys, salt: Keys | int) -> Keys:
    """Keys that look unrelated for each salt (SplitMix64)."""
    bits = keys + np.array(salt, np.uint64, ndmin=1) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits ^ (bits >> np.uint64(31)), np.uint64)


def places_in(ordered: Keys, keys: Keys) -> NDArray[np.intp]:
    """Where each key is in a sorted array; -1 if it is absent."""
    if not len(ordered):
        return np.full(len(keys), -1)
    places = np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)
    return np.where(ordered[places] == keys, places, -1)


def read_index(store: Store, stream: Stream, parts: Sequence[str], names: Sequence[str]) -> Columns:
    """These columns of every record, and `part`: the place in `parts` of the file that holds it."""

    def read(part: str) -> pa.Table:
        key = stream.key(f"index/{part}")
        try:
            with store.open(key) as file:
                return pq.ParquetFile(file).read(list(names), use_threads=False)
        except (OSError, pa.ArrowException, Damaged) as error:
            raise damaged_part(store, stream, part, error) from error

    with ThreadPoolExecutor(2 if store.is_local else 16) as pool:
        tables = list(pool.map(read, parts))
    whole = pa.concat_tables(tables) if tables else SCHEMA.empty_table()
    columns = {name: whole[name].to_numpy() for name in names}
    return {**columns, "part": np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, tables)))}


def damaged_part(store: Store, stream: Stream, part: str, error: Exception) -> StoreError:
    index = store.address(stream.key(f"index/{part}"))
    # The store's own advice, to delete that one file, would leave the index pointing at nothing.
    cause = str(error).partition(". ")[0].rstrip(".")
    return StoreError(
        f"Cannot read part of {stream.title}: {cause}. If it is damaged, delete {index} and import again."
    )


def greatest(values: NDArray[Any], owners: NDArray[np.intp], count: int) -> NDArray[Any]:
    """The greatest value of each owner, where none is negative."""
    found = np.zeros(count, values.dtype)
    np.maximum.at(found, owners, values)
    return found


def trace_sessions(index: Columns, trace_of: NDArray[np.intp], traces: int) -> Keys:
    """A trace is in the session that its earliest span names; a sub-agent may name another."""
    named = np.flatnonzero(index["session"])
    latest_first = named[np.argsort(index["start"][named], kind="stable")][::-1]
    sessions = np.zeros(traces, np.uint64)
    sessions[trace_of[latest_first]] = index["session"][latest_first]
    return sessions


def count(index: Columns, is_old: NDArray[np.bool_]) -> tuple[Counts, Counts]:
    """What the stream holds, and how much of that has no old record."""
    traces, trace_of = np.unique(index["trace"], return_inverse=True)
    sessions = trace_sessions(index, trace_of, len(traces))
    old_traces = greatest(is_old, trace_of, len(traces))
    has_own_calls = greatest((index["kind"] == CODES["llm"]) & ~index["derived"], trace_of, len(traces))
    spans, span_of = np.unique(index["span"], return_inverse=True)
    kinds = greatest(index["kind"], span_of, len(spans))
    kinds[kinds == CODES["event"]] = CODES["llm"]
    kinds[span_of[index["derived"] & has_own_calls[trace_of]]] = CODES["other"]
    parents = places_in(spans, greatest(index["parent"], span_of, len(spans))).tolist()
    names = [KINDS[code] for code in kinds.tolist()]
    around = (enclosing_call(call, parents, names) for call in np.flatnonzero(kinds == CODES["llm"]).tolist())
    kinds[[outer for outer in around if outer is not None]] = CODES["other"]
    all_sessions = np.unique(sessions[sessions > 0])
    new_sessions = np.setdiff1d(all_sessions, index["session"][is_old])
    return (
        Counts(traces=len(traces), sessions=len(all_sessions), spans=_span_counts(kinds)),
        Counts(
            traces=int((~old_traces).sum()),
            sessions=len(new_sessions),
            spans=_span_counts(kinds[~greatest(is_old, span_of, len(spans))]),
        ),
    )


def _span_counts(kinds: NDArray[np.uint8]) -> SpanCounts:
    tally = dict(zip(KINDS, np.bincount(kinds, minlength=len(KINDS)).tolist(), strict=True))
    other = tally["other"] + tally["chain"] + tally["agent"]
    return SpanCounts(llm=tally["llm"], tool=tally["tool"], retriever=tally["retriever"], other=other)
