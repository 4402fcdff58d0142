"""Divide the labelled rows into those to learn from, those to choose on, and those held out for the last word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from judgeflow.errors import InputError
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Value
from judgeflow.read.stored import store_tables
from judgeflow.rows import Row
from judgeflow.score.agreement import Ints, array, present
from judgeflow.score.splits import related_rows, split_rows
from judgeflow.store import Store
from judgeflow.validate.snapshot import Snapshot, snapshot_key

INDEX_COLUMNS = ("row_id", "label", "content_hash", "group")
# For train, validation and held-out: the share of the rows, and the most rows as a share of the budget.
SHARES = (0.35, 0.25, 0.4)
BUDGET_SHARES = (0.3, 0.06, 0.15)
FEWEST_GROUPS = (5, 5, 10)
# Notes are mostly on the judge's mistakes. Were all noted rows trained on, the held-out rows would have none to fix.
NOTES_SURE_TO_TRAIN = 8
# A metric file has a size limit, and the hashes are kept in it.
MOST_REMEMBERED = 60_000


@dataclass(frozen=True, slots=True)
class Case:
    """A labelled row."""

    row: Row
    row_id: str
    label: Value
    content_hash: str
    group: str
    note: str | None


class Parts:
    """Each part is in random order. A plain class, because Prefect would walk through a dataclass."""

    def __init__(self, parts: Sequence[list[Case]], hashes: pa.ChunkedArray, units: Ints) -> None:
        self.train, self.validation, self.held_out = parts
        self._hashes, self._units = hashes, units

    def tuned_on(self, earlier: Sequence[str], positions: Sequence[int]) -> list[str]:
        """The content hashes that a later score must not count: `earlier`, these rows, and the rows related to them."""
        related = np.flatnonzero(np.isin(self._units, self._units[positions]))
        hashes = pc.unique(self._hashes.take(np.r_[positions, related]))
        return sorted({*earlier, *hashes[: max(MOST_REMEMBERED - len(earlier), len(positions))].to_pylist()})


def divide(store: Store, snapshot: Snapshot, index: pa.Table, metric: Metric, verdicts: int, seed: int) -> Parts:
    """`index` has `INDEX_COLUMNS` and `note` for every row. `verdicts` is how many the budget pays for."""
    rng, units, labelled = np.random.default_rng(seed), related_rows(index), present(index["label"])
    index = index.drop_columns("group").append_column("group", pa.array(units).cast(pa.string()))
    noted = rng.permutation(np.flatnonzero(present(index["note"]) & labelled))
    tuned_before = array(pc.is_in(index["content_hash"], pa.array(metric.tuned_on, pa.string())))
    pinned = labelled & np.isin(units, np.r_[units[tuned_before], units[noted[:NOTES_SURE_TO_TRAIN]]])
    free = np.flatnonzero(labelled & ~pinned)

    most = [int(share * verdicts) for share in BUDGET_SHARES]
    sizes = [min(share * labelled.sum(), cap) for share, cap in zip(SHARES, most, strict=True)]
    sizes[0] = max(len(free) - sizes[1] - sizes[2], 0)
    places = [free[part] for part in split_rows(metric.scale, index.take(free), sizes, seed)]
    places[0] = np.r_[np.flatnonzero(pinned), places[0]]
    places = [rng.permutation(part) for part in places]
    places[0] = places[0][np.argsort(~np.isin(places[0], noted), kind="stable")]
    places = [part[:cap] for part, cap in zip(places, most, strict=True)]

    groups = [len(np.unique(units[part])) for part in places]
    if short := [part for part, fewest in enumerate(FEWEST_GROUPS) if groups[part] < fewest]:
        if all(most[part] < SHARES[part] * len(free) for part in short) and len(np.unique(units[free])) >= 2 * sum(
            FEWEST_GROUPS
        ):
            raise InputError("The budget pays for too few independent rows. Raise --budget, or use fewer judges.")
        raise InputError(_too_few(snapshot, int(labelled.sum()), groups, int(tuned_before.sum())))
    rows = _rows(store, snapshot, metric, np.sort(np.concatenate(places)))
    cases = [
        [Case(rows[place], **cells) for place, cells in zip(part.tolist(), index.take(part).to_pylist(), strict=True)]
        for part in places
    ]
    return Parts(cases, index["content_hash"], units)


def held_out_snapshot(store: Store, whole: Snapshot, parts: Parts) -> Snapshot:
    """The held-out rows with their corrected labels, as a snapshot that any run can judge."""
    cases = sorted(parts.held_out, key=lambda case: case.row.position)
    rows = [
        {
            **case.row.fields,
            **{name: getattr(case, name) for name in INDEX_COLUMNS},
            "position": position,
        }
        for position, case in enumerate(cases)
    ]
    with store.open(whole.key) as file:
        schema = pq.read_schema(file)
    table = pa.Table.from_pylist(rows, pa.schema(field for field in schema if field.name not in whole.carried))
    return Snapshot(
        source=f"{whole.source} (held-out rows)",
        hash=store_tables(store, iter([table]), snapshot_key),
        rows=len(rows),
        labelled=len(rows),
        grouped_by=whole.grouped_by,
    )


def _rows(store: Store, snapshot: Snapshot, metric: Metric, positions: Ints) -> dict[int, Row]:
    rows = {}
    for batch in snapshot.batches(store, ["position", *metric.fields]):
        for fields in batch.filter(np.isin(array(batch["position"]), positions)).to_pylist():
            position = fields.pop("position")
            rows[position] = Row(position, fields)
    return rows


def _too_few(snapshot: Snapshot, labelled: int, groups: list[int], tuned_before: int) -> str:
    if not labelled:
        return f"{snapshot.source} has no labelled rows to tune on. Name the column of ground truth with --label."
    used = f" The metric was already tuned on {tuned_before:,} of them, which can only train." if tuned_before else ""
    return (
        f"{snapshot.source} has too few labelled rows to tune on: its {labelled:,} give {groups[0]} independent groups "
        f"to train on, {groups[1]} to validate on and {groups[2]} to hold out, and tuning needs at least "
        f"{FEWEST_GROUPS[0]}, {FEWEST_GROUPS[1]} and {FEWEST_GROUPS[2]}.{used} Label more rows; 150 is a good start."
    )
