"""A sheet of labels for one metric: filled in by hand, or downloaded from a report as corrections."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judgeflow.errors import InputError, did_you_mean
from judgeflow.metrics.scale import Scale
from judgeflow.read.columns import ID_COLUMNS, find_column, listed, suggest_column
from judgeflow.read.labels import label_column, label_text, metric_of
from judgeflow.read.source import Dataset, Source, open_source
from judgeflow.read.table import Batch
from judgeflow.rows import FIELD_NAMES
from judgeflow.store import Store
from judgeflow.validate.problems import Problems

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Entry:
    number: int
    label: str
    reason: str | None
    fingerprint: str


class LabelSheet:
    """Rows are named by `id` or `row_id`, else by their fields. The metric defaults to that of `label.METRIC`."""

    def __init__(
        self, file: Dataset, store: Store, metric: str | None = None, label: str | None = None, sheet: str | None = None
    ) -> None:
        self.source = source = open_source(file, store, sheet=sheet, expected=[*ID_COLUMNS, label or "label", "reason"])
        for warning in source.warnings:
            log.warning("%s", warning)
        columns = source.columns
        named = [name for column in ([label] if label else columns) if (name := metric_of(column))]
        if not metric and len(named) != 1:
            found = f"has labels for {listed(named)}" if named else "does not say which metric it labels"
            raise InputError(f"{source.name} {found}. Name the one to set with --metric.")
        self.metric = metric or named[0]
        if not (column := find_column(columns, label) if label else label_column(columns, self.metric)):
            wanted = label or f"label.{self.metric}"
            raise InputError(
                f"{source.name} has no column {wanted!r}.{suggest_column(wanted, columns)} "
                f"Name the column of ground truth with --label. Its columns are {listed(columns)}."
            )
        self.label = column
        self.id = find_column(columns, *ID_COLUMNS)
        self.reason = find_column(columns, f"reason.{self.metric}", "reason")

    @property
    def corrects(self) -> bool:
        """Whether this is a report's corrections file, which mends the labels that the run used."""
        return len(self.source.columns) == 3 and bool(self.id and self.reason and metric_of(self.label))

    def shared_fields(self, dataset: Source) -> dict[str, str]:
        """The field columns that both tables have: the sheet's name for each, and the dataset's."""
        pairs = [(find_column(self.source.columns, name), find_column(dataset.columns, name)) for name in FIELD_NAMES]
        shared = {own: other for own, other in pairs if own and other}
        if not self.id and not shared:
            raise InputError(f"{self.source.name} does not say which rows it labels. Add a column named row_id.")
        return shared

    def entries(self, fields: Mapping[str, str], scale: Scale | None, problems: Problems) -> dict[str, Entry]:
        """The labelled rows, by id or else by fingerprint."""
        entries: dict[str, Entry] = {}
        for batch in self.source.batches([name for name in (self.id, self.label, self.reason, *fields) if name]):
            prints = fingerprint(batch, list(fields))
            keys = [(cell or "").strip() for cell in batch.column(self.id)] if self.id else prints
            reasons = batch.column(self.reason) if self.reason else [None] * len(keys)
            rows = zip(batch.numbers, keys, batch.column(self.label), reasons, prints, strict=True)
            for number, key, cell, reason, found in rows:
                if (label := label_text(cell, self.metric)) is None:
                    continue
                try:
                    label = scale.format(scale.parse(label)) if scale else label
                except ValueError as error:
                    problems.add(
                        self.label, number, f"{error}.{did_you_mean(label[:200], scale.labels if scale else ())}"
                    )
                first = entries.setdefault(key, Entry(number, label, reason, found))
                if first.label.casefold() != label.casefold():
                    fault = f"{self.source.unit} {first.number} gives the same row another label. Keep one."
                    problems.add(self.label, number, fault)
        if not entries:
            raise InputError(
                f"The column {self.label!r} of {self.source.name} has no labels for {self.metric}. Fill it in."
            )
        return entries


def fingerprint(batch: Batch, columns: Sequence[str]) -> list[str]:
    """Names each row by its fields, whatever a spreadsheet has done to their spacing."""
    digests = [hashlib.sha256() for _ in batch.numbers]
    for column in columns:
        for digest, cell in zip(digests, batch.column(column), strict=True):
            digest.update("".join((cell or "").split()).encode() + b"\0")
    return [digest.hexdigest()[:20] for digest in digests]
