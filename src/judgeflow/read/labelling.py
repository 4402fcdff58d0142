"""Set one metric's ground truth in a saved dataset from a sheet, and leave every other cell alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from judgeflow.errors import InputError
from judgeflow.metrics.scale import Scale
from judgeflow.read.columns import ID_COLUMNS, LABEL_COLUMNS, find_column, listed
from judgeflow.read.label_sheet import Entry, LabelSheet, fingerprint
from judgeflow.read.labels import label_column, label_mapping, label_text, metric_of
from judgeflow.read.saved import SavedDataset, load_dataset
from judgeflow.read.saving import save_version
from judgeflow.read.source import Source, open_saved
from judgeflow.read.table import Batch
from judgeflow.store import Store
from judgeflow.validate.problems import Problems


@dataclass
class Changes:
    """What became of the sheet's labels."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0


def label_dataset(
    store: Store, name: str, sheet: LabelSheet, scale: Scale | None = None, *, keep_label: bool | None = None
) -> tuple[SavedDataset, Changes]:
    """An empty cell in the sheet changes nothing. Any problem in it stops the whole change.

    `keep_label` says whether a plain `label` column is this metric's too. Corrections are taken to mean that it is.
    """
    if (saved := load_dataset(store, name)).name != name:
        raise InputError(f"A version never changes. Name the dataset alone, as {saved.name!r}, to label its latest.")
    attempts: list[Changes] = []

    def rows(before: SavedDataset | None) -> Iterator[pa.Table]:
        merge = _Merge(
            open_saved(store, before or saved), sheet, scale, keep_label or (keep_label is None and sheet.corrects)
        )
        attempts.append(merge.changes)
        yield from merge.tables()
        if merge.unclaimed and keep_label is None and not sheet.corrects:
            raise InputError(
                f"{merge.unclaimed:,} rows that the sheet does not label have a value in {merge.shared!r}, "
                f"which names no metric. Add --keep-label if those are {sheet.metric}'s labels, else --no-keep-label."
            )

    _, after = save_version(store, name, f"{sheet.metric} labelled from {sheet.source.name}", rows)
    return after, attempts[-1]


class _Merge:
    def __init__(self, dataset: Source, sheet: LabelSheet, scale: Scale | None, keeps_shared: bool) -> None:
        self.dataset, self.sheet, self.scale, self.keeps_shared = dataset, sheet, scale, keeps_shared
        self.changes, self.problems = Changes(), Problems(sheet.source)
        self.matched: set[str] = set()
        # Rows that the sheet does not label, and that have a value in a `label` column that names no metric.
        self.unclaimed = 0
        self.id = find_column(dataset.columns, *ID_COLUMNS)
        self.shared = find_column(dataset.columns, *LABEL_COLUMNS)
        self.old = label_column(dataset.columns, sheet.metric)
        self.new = self.old if self.old and metric_of(self.old) else f"label.{sheet.metric}"
        self.reasons = find_column(dataset.columns, f"reason.{sheet.metric}")
        self.texts = sheet.shared_fields(dataset)
        self.entries = sheet.entries(self.texts, scale, self.problems)

    def tables(self) -> Iterator[pa.Table]:
        position, has_reasons = 0, bool(self.reasons) or any(entry.reason for entry in self.entries.values())
        for batch in self.dataset.batches():
            entries = self._entries_of(batch, position)
            position += len(entries)
            old = batch.column(self.old) if self.old else [None] * len(entries)
            columns = dict(zip(batch.cells.column_names, batch.cells.columns, strict=True))
            columns[self.new] = pa.array(list(map(self._label, old, entries)), pa.string())
            if has_reasons:
                kept = batch.column(self.reasons) if self.reasons else [None] * len(entries)
                reasons = [self._reason(*row) for row in zip(kept, old, entries, strict=True)]
                columns[self.reasons or f"reason.{self.sheet.metric}"] = pa.array(reasons, pa.string())
            yield pa.table(columns)
        for key, entry in self.entries.items():
            if key not in self.matched:
                what = f"the id {key[:60]!r}" if self.sheet.id else f"the same {listed(self.texts)}"
                fault = f"no row of {self.dataset.name} has {what}. Correct it, or remove the row."
                self.problems.add(self.sheet.id or self.sheet.label, entry.number, fault)
        self.problems.raise_any()

    def _entries_of(self, batch: Batch, position: int) -> list[Entry | None]:
        prints = fingerprint(batch, list(self.texts.values()))
        if not self.sheet.id:
            keys = prints
        elif self.id:
            keys = [(cell or "").strip() for cell in batch.column(self.id)]
        else:
            keys = [str(position + place) for place in range(1, len(prints) + 1)]
        entries = [self.entries.get(key) for key in keys]
        for key, entry, found in zip(keys, entries, prints, strict=True):
            if entry:
                self.matched.add(key)
                # A row's place is a weak name for it, so the text is checked where the sheet has some.
                if not self.id and entry.fingerprint != found:
                    fault = f"that row of {self.dataset.name} has other text. Use the sheet made from this dataset."
                    self.problems.add(self.sheet.id or self.sheet.label, entry.number, fault)
        return entries

    def _label(self, cell: str | None, entry: Entry | None) -> str | None:
        old = label_text(cell, self.sheet.metric)
        if old and self.old == self.shared and label_mapping(cell) is None and not self.keeps_shared:
            self.unclaimed += entry is None
            old = None
        if entry is None:
            return old
        if old is None:
            self.changes.added += 1
        elif self._same(old, entry.label):
            self.changes.unchanged += 1
            return old
        else:
            self.changes.changed += 1
        return entry.label

    def _reason(self, kept: str | None, cell: str | None, entry: Entry | None) -> str | None:
        """A reason belongs to its label, and goes when that is replaced."""
        if entry is None:
            return kept
        return entry.reason or (kept if self._same(label_text(cell, self.sheet.metric) or "", entry.label) else None)

    def _same(self, old: str, new: str) -> bool:
        try:
            return self.scale.parse(old) == self.scale.parse(new) if self.scale else old.casefold() == new.casefold()
        except ValueError:
            return False
