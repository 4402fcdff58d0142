"""Verdicts in the store while a run is under way: small Parquet parts, each put in one write."""

import secrets
from collections.abc import Iterable, Sequence
from operator import attrgetter

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from judgeflow.judge.protocol import Outcome, Status
from judgeflow.metrics.scale import Scale
from judgeflow.parquet import parquet_bytes
from judgeflow.runs.part_names import Part, list_parts
from judgeflow.store import Store

USAGE_COLUMNS = ("requests", "input_tokens", "cached_tokens", "output_tokens", "cost")


def verdict_schema(scale: Scale) -> pa.Schema:
    text, whole, real = pa.string(), pa.int64(), pa.float64()
    return pa.schema(
        {
            "position": whole,
            "value": scale.arrow_type,
            "status": text,
            "explanation": text,
            "reason": text,
            "confidence": real,
            "votes": pa.list_(scale.arrow_type),
            "replies": pa.list_(text),
            "served_model": text,
            "fingerprint": text,
            "reply_mode": text,
            "answered_by": text,
            **{name: real if name == "cost" else whole for name in USAGE_COLUMNS},
            "latency_ms": real,
            "reused": pa.bool_(),
        }
    )


def verdict_table(scale: Scale, outcomes: Sequence[Outcome]) -> pa.Table:
    schema = verdict_schema(scale)
    paths = [f"usage.{name}" if name in USAGE_COLUMNS else name for name in schema.names]
    return pa.table([list(map(attrgetter(path), outcomes)) for path in paths], schema=schema)


def write_part(store: Store, run_id: str, verdicts: pa.Table) -> None:
    if not verdicts.num_rows:
        return
    span = pc.min_max(verdicts["position"]).as_py()
    judged = pc.sum(pc.equal(verdicts["status"], Status.OK.value)).as_py()
    nanodollars = round((pc.sum(verdicts["cost"]).as_py() or 0) * 1e9)
    part = Part(span["min"], span["max"], verdicts.num_rows, judged, nanodollars, secrets.randbits(48))
    store.write(part.key(run_id), parquet_bytes(verdicts))


def read_part(store: Store, run_id: str, part: Part, columns: Sequence[str] | None = None) -> pa.Table:
    with store.open(part.key(run_id)) as file:
        return pq.ParquetFile(pa.BufferReader(file.read())).read(columns, use_threads=False)


def spanning(parts: Iterable[Part], start: int, stop: int) -> list[Part]:
    return [part for part in parts if part.first < stop and part.last >= start]


def written_positions(store: Store, run_id: str, start: int, stop: int) -> set[int]:
    """Which rows of a range already have an outcome."""
    found: set[int] = set()
    for part in spanning(list_parts(store, run_id), start, stop):
        positions = read_part(store, run_id, part, ["position"])["position"].to_pylist()
        found.update(position for position in positions if start <= position < stop)
    return found
