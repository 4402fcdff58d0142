"""Join a run's rows with their verdicts, in input order, a window at a time."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from judgeflow.drafts import drafted
from judgeflow.errors import CutShort
from judgeflow.judge.protocol import Status
from judgeflow.runs.part_names import Part, list_parts
from judgeflow.runs.parts import read_part, spanning, verdict_schema
from judgeflow.runs.run import Run

RESULTS = "results.parquet"
WINDOW_ROWS = 10_000
WINDOW_BYTES = 16 * 2**20


def write_results(run: Run) -> None:
    # An earlier attempt may have stopped between this step and its summary.
    if run.store.exists(run.key(RESULTS)):
        return
    tables = _joined(run)
    first = next(tables)
    with drafted(run.store, run.key(RESULTS)) as draft, pq.ParquetWriter(draft, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _joined(run: Run) -> Iterator[pa.Table]:
    parts, loaded, start = list_parts(run.store, run.id), dict[Part, pa.Table](), 0
    schema = verdict_schema(run.spec.metric.scale)
    for rows in _windows(run):
        stop = start + rows.num_rows
        loaded = {
            part: loaded[part] if part in loaded else read_part(run.store, run.id, part).cast(schema)
            for part in spanning(parts, start, stop)
        }
        verdicts = _one_each(pa.concat_tables([schema.empty_table(), *loaded.values()]), start, stop)
        if verdicts.num_rows < rows.num_rows:
            raise CutShort(f"Some verdicts of run {run.id} are missing from the store.")
        columns = {name: rows[name] for name in ("row_id", *run.spec.metric.fields)}
        columns |= {"value": verdicts["value"], "label": rows["label"]}
        columns |= {name: verdicts[name] for name in schema.names[2:]}
        columns |= {name: rows[name] for name in ("content_hash", "group")}
        yield pa.table(columns | {name: rows[name] for name in run.snapshot.carried if name not in columns})
        start = stop


def _windows(run: Run) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for batch in run.snapshot.batches(run.store):
        held.append(batch)
        if sum(map(len, held)) >= WINDOW_ROWS or sum(table.nbytes for table in held) >= WINDOW_BYTES:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)


def _one_each(verdicts: pa.Table, start: int, stop: int) -> pa.Table:
    """A row judged twice, as by a worker that was given up for dead, keeps a verdict over a failure."""
    positions = verdicts["position"].to_numpy()
    order = np.lexsort((np.asarray(pc.not_equal(verdicts["status"], Status.OK.value)), positions))
    found, firsts = np.unique(positions[order], return_index=True)
    return verdicts.take(order[firsts[(found >= start) & (found < stop)]])
