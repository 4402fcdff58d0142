"""Check every row of a dataset, then write the snapshot. Nothing reaches the store unless all rows pass."""

import tempfile
from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from judgeflow.drafts import scratch_space
from judgeflow.errors import InputError
from judgeflow.metrics.metric import Metric
from judgeflow.read.ingest import Staged
from judgeflow.read.stored import store_tables
from judgeflow.store import Store
from judgeflow.validate.cautions import cautions, totals_row
from judgeflow.validate.groups import FEWEST_GROUPS, effective_groups, group_column, is_useful, keys_column
from judgeflow.validate.parse import Parser, form_column
from judgeflow.validate.problems import Problems
from judgeflow.validate.snapshot import Snapshot, snapshot_key

# A call to Great Expectations has a fixed cost, so it gets many batches' scalars at once.
CHECKED_ROWS = 100_000


def validate(staged: Staged, metric: Metric, store: Store) -> Snapshot:
    """Raises `InputError` with all the problems found. Warnings are logged, and kept in the snapshot."""
    # Groups depend on every row, so the rows wait in a file until the last is read.
    with scratch_space(), tempfile.TemporaryFile() as spool:
        index = _check(staged, metric, spool)
        for caution in cautions(staged, metric, index):
            staged.warn(caution)
        grouped_by = _grouping(staged, index)
        # The content hash stands for the fields.
        content = store_tables(store, _spooled(spool, staged, grouped_by), snapshot_key, ("position", *metric.fields))
    return Snapshot(
        source=staged.source.name,
        hash=content,
        rows=index.num_rows,
        labelled=index.num_rows - index["label"].null_count,
        grouped_by=grouped_by,
        carried=list(staged.carried),
        warnings=list(dict.fromkeys(staged.warnings)),
    )


def _check(staged: Staged, metric: Metric, spool: IO[bytes]) -> pa.Table:
    """Spool the parsed rows, and return the few short columns that are needed of all rows at once."""
    from judgeflow.validate.expectations import missing_columns

    source, problems = staged.source, Problems(staged.source)
    problems.missing = [staged.required[name] for name in missing_columns(source.columns, list(staged.required))]
    parser, writer = Parser(staged, metric), None
    index: list[pa.Table] = []
    waiting: list[pa.Table] = []
    try:
        for batch in source.batches(staged.columns, staged.limit):
            columns, scalars = parser.parse(batch)
            rows = pa.table(columns)
            last = batch
            if not problems:
                writer = writer or pa.ipc.new_stream(spool, rows.schema)
                writer.write_table(rows)
            short = ["row_id", "content_hash", "label", *map(keys_column, staged.related)]
            index.append(rows.select(short).append_column("number", scalars["number"]))
            waiting.append(pa.table(scalars))
            if sum(map(len, waiting)) >= CHECKED_ROWS:
                _check_rows(staged, metric, waiting, problems)
    except InputError as error:
        problems.fatal = error
    if writer:
        writer.close()
    if waiting:
        _check_rows(staged, metric, waiting, problems)
    if not index:
        problems.fatal = problems.fatal or InputError(f"{source.name} has no rows. Add at least one below the header.")
    elif staged.id:
        _check_ids(staged.id, pa.concat_tables(index), problems)
    problems.raise_any()
    if caution := totals_row(source, last):
        staged.warn(caution)
    return pa.concat_tables(index)


def _check_rows(staged: Staged, metric: Metric, waiting: list[pa.Table], problems: Problems) -> None:
    from judgeflow.validate.expectations import breaches, row_rules

    scalars = pa.concat_tables(waiting)
    waiting.clear()
    scale = metric.scale if staged.label else None
    rules = row_rules(list(staged.fields), scale, fields_required=staged.fields_required)
    broken = dict(breaches(scalars.to_pandas(use_threads=False), rules))
    # Each checked column: the user's name for it, and the column that says what is wrong.
    meanings: dict[str, tuple[str, str | None]] = {}
    for field, column in staged.fields.items():
        meanings |= {field: (column, None), form_column(field): (column, form_column(field))}
    meanings["label"] = staged.label or "label", "label fault"
    for checked, (column, explained) in meanings.items():
        if checked in broken:
            bad = scalars.take(broken[checked])
            none = " Write [] for none." if checked in ("documents", "tools") else ""
            empty = f"the cell is empty. Fill it in or remove the row.{none}"
            faults = bad[explained].to_pylist() if explained else [empty] * len(bad)
            for number, fault in zip(bad["number"].to_pylist(), faults, strict=True):
                problems.add(column, number, fault)


def _check_ids(column: str, index: pa.Table, problems: Problems) -> None:
    from judgeflow.validate.expectations import breaches, id_rules

    frame = index.select(["row_id"]).to_pandas(use_threads=False)
    for _, places in breaches(frame, id_rules()):
        bad = index.select(["number", "row_id"]).take(places)
        ids = bad["row_id"].to_pylist()
        faults = {
            row_id: f"the id {row_id[:60]!r} is repeated." if row_id else "the id is empty." for row_id in set(ids)
        }
        for number, row_id in zip(bad["number"].to_pylist(), ids, strict=True):
            problems.add(column, number, f"{faults[row_id]} Give each row its own, or rename the column.")


def _grouping(staged: Staged, index: pa.Table) -> str | None:
    """The column that marks related rows. One that the user named is used however few groups it leaves."""
    if not staged.group:
        return next((column for column in staged.related if is_useful(index[keys_column(column)])), None)
    if (groups := effective_groups(index[keys_column(staged.group)])) < min(FEWEST_GROUPS, index.num_rows):
        staged.warn(f"{staged.group!r} leaves few groups (about {groups:.0f}), so intervals will be wide.")
    return staged.group


def _spooled(spool: IO[bytes], staged: Staged, grouped_by: str | None) -> Iterator[pa.Table]:
    spool.seek(0)
    for batch in pa.ipc.open_stream(spool):
        names = batch.schema.names
        rows = pa.table(batch).select(names[: names.index("content_hash") + 1])
        keys = batch[keys_column(grouped_by)] if grouped_by else None
        rows = rows.append_column("group", group_column(keys, batch["row_id"]))
        for name in staged.carried:
            rows = rows.append_column(name, batch[name])
        yield rows
