"""Carry verdicts from finished runs into a new one, at no cost."""

import logging
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from judgeflow.judge.protocol import Status
from judgeflow.runs.index import entries
from judgeflow.runs.lookup import results_key
from judgeflow.runs.parts import USAGE_COLUMNS, verdict_schema, write_part, written_positions
from judgeflow.runs.results import RESULTS
from judgeflow.runs.run import Run

MOST_RUNS_SEARCHED = 50

log = logging.getLogger(__name__)


def inherit_by_position(run: Run, parent_id: str, *, failures_too: bool) -> None:
    """For a child run on the same rows."""
    written, first = _written(run), 0
    for table in _verdicts(run, parent_id):
        positions = np.arange(first, first + table.num_rows)
        first += table.num_rows
        kept = ~written[positions] & (failures_too | _has_verdict(table))
        _copy(run, table.filter(kept), positions[kept])


def inherit_by_content(run: Run) -> None:
    """Take each row's verdict from the newest run in which the same judge saw the same row."""
    hashes = run.snapshot.read(run.store, ["content_hash"])["content_hash"].to_pylist()
    wanted: dict[str, list[int]] = {}
    for position in np.flatnonzero(~_written(run)).tolist():
        wanted.setdefault(hashes[position], []).append(position)
    identity, taken = run.spec.identity, 0
    for run_id in [entry.run_id for entry in entries(run.store) if entry.judge == identity][:MOST_RUNS_SEARCHED]:
        if not wanted or not {"summary.json", RESULTS} <= set(run.store.names(f"runs/{run_id}")):
            continue
        for table in _verdicts(run, run_id):
            judged = table.filter(_has_verdict(table))
            found = judged["content_hash"].to_pylist()
            if pairs := [(row, position) for row, known in enumerate(found) for position in wanted.pop(known, ())]:
                rows, positions = np.array(pairs).T
                _copy(run, judged.take(rows), positions)
                taken += len(pairs)
    log.info("Reusing the verdicts of %s of %s rows.", f"{taken:,}", f"{run.snapshot.rows:,}")


def _written(run: Run) -> np.ndarray:
    written = np.zeros(run.snapshot.rows, bool)
    written[list(written_positions(run.store, run.id, 0, run.snapshot.rows))] = True
    return written


def _has_verdict(table: pa.Table) -> np.ndarray:
    return np.asarray(pc.is_in(table["status"], pa.array([Status.OK.value, Status.NOT_APPLICABLE.value])))


def _verdicts(run: Run, run_id: str) -> Iterator[pa.Table]:
    columns = [*verdict_schema(run.spec.metric.scale).names[1:], "content_hash"]
    with run.store.open(results_key(run.store, run_id)) as file:
        parquet = pq.ParquetFile(file)
        for index in range(parquet.num_row_groups):
            yield parquet.read_row_group(index, columns)


def _copy(run: Run, verdicts: pa.Table, positions: np.ndarray) -> None:
    schema = verdict_schema(run.spec.metric.scale)
    fresh = {
        "position": positions,
        "reused": np.ones(len(positions), bool),
        **{name: np.zeros(len(positions), np.int64) for name in USAGE_COLUMNS},
    }
    columns = [fresh[name] if name in fresh else verdicts[name] for name in schema.names]
    write_part(run.store, run.id, pa.table(columns, names=schema.names).cast(schema))
