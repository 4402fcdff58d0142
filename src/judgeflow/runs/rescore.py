"""Scores with no calls: of verdicts made elsewhere, or of a run against corrected labels."""

import logging
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from judgeflow.errors import InputError
from judgeflow.judge.protocol import Outcome, Status
from judgeflow.judge.reply import read_reply
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Scale
from judgeflow.read.files import File
from judgeflow.read.saved import find_dataset
from judgeflow.read.stored import store_tables
from judgeflow.runs.record import Manifest
from judgeflow.runs.wording import counted
from judgeflow.store import Store
from judgeflow.validate.snapshot import Snapshot, snapshot_key

GIVEN = "given"
"""The carried column that holds verdicts made elsewhere."""

log = logging.getLogger(__name__)


def given_outcomes(store: Store, snapshot: Snapshot, scale: Scale) -> Iterator[Outcome]:
    cells = (cell for batch in snapshot.batches(store, [GIVEN]) for cell in batch[GIVEN].to_pylist())
    return (_outcome(position, (cell or "").strip(), scale) for position, cell in enumerate(cells))


def _outcome(position: int, cell: str, scale: Scale) -> Outcome:
    if not cell:
        return Outcome(position, Status.BLANK, reason="The cell is empty.")
    with suppress(ValueError):
        return Outcome(position, Status.OK, scale.parse(cell))
    try:
        return Outcome(position, Status.OK, *read_reply(cell, scale), replies=[cell])
    except ValueError:
        reason = f"{cell[:60]!r} is not {scale.allowed[:200]}."
        return Outcome(position, Status.UNREADABLE, reason=reason, replies=[cell])


def present_source(store: Store, manifest: Manifest) -> str | None:
    """The run's dataset as it is today, if it can still be found."""
    source = manifest.snapshot.source if manifest.snapshot and "reading" in manifest.details else ""
    if source and File(source).exists():
        return source
    saved_name = source.partition("@")[0]
    if saved_name and find_dataset(store, saved_name):
        return saved_name
    log.warning("The dataset of run %s is not here, so its stored labels are used.", manifest.run_id)
    return None


def relabel(store: Store, metric: Metric, judged: Snapshot, labels: Snapshot, *, has_ids: bool) -> Snapshot:
    """The judged rows with the labels of another table. A row that it lacks keeps its label.

    Rows match by id. Where the table has the judged text too, that must match, whatever the ids have become.
    """
    if not labels.labelled:
        raise InputError(f"{labels.source} has no labels for {metric.name}. Name their column with --label.")
    new = labels.read(store, ["row_id", "content_hash", "label"]).to_pydict()
    by_id = dict(zip(new["row_id"], zip(new["content_hash"], new["label"], strict=True), strict=True))
    by_content = dict(zip(new["content_hash"], new["label"], strict=True))
    by_text = _has_text(store, metric, labels) and _has_text(store, metric, judged)
    if not (has_ids or by_text or labels.rows == judged.rows):
        raise InputError(f"{labels.source} does not say which rows it labels. Add a column named id or row_id.")
    matched = changed = labelled = 0

    def relabelled() -> Iterator[pa.Table]:
        nonlocal matched, changed, labelled
        for table in judged.batches(store):
            column = []
            for row_id, content, old in zip(*table.select(list(new)).to_pydict().values(), strict=True):
                same_id = row_id in by_id and (not by_text or by_id[row_id][0] == content)
                label = by_id[row_id][1] if same_id else by_content.get(content, old)
                matched += same_id or content in by_content
                changed += label != old
                labelled += label is not None
                column.append(label)
            yield table.set_column(table.column_names.index("label"), "label", pa.array(column, table["label"].type))
        if not matched:
            raise InputError(f"No row of {labels.source} is in the run. Give its ids in a column named id or row_id.")

    content = store_tables(store, relabelled(), snapshot_key, ("position", *metric.fields))
    rows, changes = counted(judged.rows, "row"), counted(changed, "label")
    log.info("%s matches %s of the run's %s, and changes %s.", labels.source, f"{matched:,}", rows, changes)
    return judged.model_copy(update={"hash": content, "labelled": labelled, "warnings": []})


def _has_text(store: Store, metric: Metric, snapshot: Snapshot) -> bool:
    first = next(snapshot.batches(store, metric.fields))
    return all(column.null_count < len(column) for column in first.columns)
