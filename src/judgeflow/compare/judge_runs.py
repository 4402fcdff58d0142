"""Compare two stored runs of a judge."""

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.compare.changes import StoredRun
from judgeflow.compare.comparison import LISTED, Comparison
from judgeflow.compare.paired import COLUMNS, compare_tables
from judgeflow.errors import InputError
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Scale
from judgeflow.rows import content_hash
from judgeflow.runs.learnt import learnt_rows
from judgeflow.runs.lookup import read_results
from judgeflow.runs.wording import counted
from judgeflow.store import Store


def compare_judge_runs(store: Store, base: StoredRun, new: StoredRun, *, listed: int | None = LISTED) -> Comparison:
    """Rows that either judge was tuned or trained on are left out."""
    runs, notes = (base, new), []
    metrics = [_scored_metric(run) for run in runs]
    scale = _common_scale(*metrics)
    tables = [read_results(store, run.id, ["row_id", *COLUMNS]) for run in runs]
    learnt = pa.concat_arrays([learnt_rows(store, run.manifest) for run in runs])
    tuned = [pc.is_in(table["content_hash"], learnt) for table in tables]
    if metrics[0].fields != metrics[1].fields:
        fields = [field for field in metrics[0].fields if field in metrics[1].fields]
        if not fields:
            raise InputError("The two metrics read no field in common, so their rows cannot be paired.")
        tables = [_known_by(fields, store, run.id, table) for run, table in zip(runs, tables, strict=True)]
        notes.append(f"The two judges see different fields, so rows are paired by {' and '.join(fields)}.")
    left_out = pa.concat_tables(table.filter(rows) for table, rows in zip(tables, tuned, strict=True))["content_hash"]
    if len(left_out):
        tables = [_unlabelled(table, pc.is_in(table["content_hash"], left_out)) for table in tables]
        notes.append(f"Left out: {counted(len(pc.unique(left_out)), 'row')} that a judge was tuned or trained on.")
    try:
        found = compare_tables(scale, *tables, listed=listed)
    except InputError as error:
        named = (f"{run.summary.name} on {run.summary.dataset or 'its baseline file'}" for run in runs)
        raise InputError(f"Cannot compare {' with '.join(named)}. {error}") from None
    return found.model_copy(update={"notes": [*found.notes, *notes]})


def _scored_metric(run: StoredRun) -> Metric:
    spec, snapshot = run.manifest.spec, run.manifest.snapshot
    if not (spec and snapshot):
        raise InputError(f"Run {run.id} is of the kind {run.manifest.kind}, which has no verdicts to compare.")
    if not snapshot.labelled:
        raise InputError(
            f"Run {run.id} has no labels, so neither run can be called better. Label its rows, score it against "
            "them with `judgeflow score RUN`, and compare the scored runs."
        )
    return spec.metric


def _common_scale(base: Metric, new: Metric) -> Scale:
    if (base.output, base.range) != (new.output, new.range):
        raise InputError(
            f"The base run's verdict is {base.scale.allowed}, and the new run's is {new.scale.allowed}. "
            "Compare runs of one output type and range."
        )
    return Scale(base.output, tuple(dict.fromkeys(base.scale.labels + new.scale.labels)), base.range)


def _known_by(fields: list[str], store: Store, run_id: str, table: pa.Table) -> pa.Table:
    batches = read_results(store, run_id, fields).to_batches(1000)
    return _with(table, "content_hash", [[content_hash(row) for batch in batches for row in batch.to_pylist()]])


def _unlabelled(table: pa.Table, rows: pa.ChunkedArray) -> pa.Table:
    return _with(table, "label", pc.if_else(rows, pa.scalar(None, table["label"].type), table["label"]))


def _with(table: pa.Table, name: str, column: object) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, column)
