"""Open a dataset for a metric, and settle which column plays which part."""

import logging
from collections.abc import Mapping, Sequence

from judgeflow.errors import InputError, did_you_mean
from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions
from judgeflow.read.columns import GROUP_COLUMNS, ID_COLUMNS, find_column, listed, suggest_column
from judgeflow.read.labels import label_column, likely_label_columns
from judgeflow.read.source import Dataset, Source, open_source
from judgeflow.rows import FIELD_NAMES
from judgeflow.store import Store

log = logging.getLogger(__name__)

_PARTS = (*FIELD_NAMES, "id", "label", "group")
_SNAPSHOT_COLUMNS = ("position", "row_id", "label", "content_hash", "group")


class Staged:
    """A source and the part that each column plays. It holds no rows and no files, so there is nothing to clean up.

    A plain class, because Prefect would walk through a dataclass or a model.
    """

    def __init__(self, source: Source, limit: int | None, fields_required: bool, labels_expected: bool) -> None:
        self.source = source
        self.limit = limit
        self.fields_required = fields_required
        self.labels_expected = labels_expected
        self.fields: dict[str, str] = {}
        self.carried: dict[str, str] = {}
        self.id: str | None = None
        self.label: str | None = None
        self.group: str | None = None
        # The columns that may mark related rows, best first; `group` alone if the user named one.
        self.related: list[str] = []
        # Each column that must be there, with what to say if it is not.
        self.required: dict[str, str] = {}
        self.warnings: list[str] = []

    @property
    def columns(self) -> list[str]:
        used = [*self.fields.values(), self.id, self.label, *self.related, *self.carried.values()]
        return list(dict.fromkeys(column for column in used if column))

    def require(self, name: str, remedy: str) -> str | None:
        column = find_column(self.source.columns, name)
        hint = "" if column else suggest_column(name, self.source.columns)
        self.required[column or name] = f"There is no column {name!r}.{hint} {remedy}"
        return column

    def warn(self, warning: str) -> None:
        log.warning("%s", warning)
        self.warnings.append(warning)


def ingest(
    dataset: Dataset,
    metric: Metric,
    options: DatasetOptions,
    store: Store,
    *,
    carry: Sequence[str] | Mapping[str, str] = (),
    fields_required: bool = True,
    labels_expected: bool = True,
) -> Staged:
    """Missing columns are left for validation, which reports them along with every other problem.

    `carry` names columns to pass on as text, or maps the name to give each to its column. A name that the snapshot
    already uses, such as `label`, becomes `carried.label`. Without `labels_expected`, no ground truth is no news.
    """
    named = parse_map(options.map) | {part: name for part in ("label", "group") if (name := getattr(options, part))}
    carried = dict(carry) if isinstance(carry, Mapping) else {name: name for name in carry}
    expected = [*metric.fields, *named.values(), *carried.values(), "label", f"label.{metric.name}"]
    source = open_source(dataset, store, sheet=options.sheet, expected=expected)
    staged = Staged(source, options.limit, fields_required, labels_expected)

    for field in metric.fields:
        if field in named:
            column = staged.require(named[field], f"Correct --map {field}=COLUMN.")
        elif fields_required:
            column = staged.require(field, f"The metric reads it; name its column with --map {field}=COLUMN.")
        else:
            column = find_column(source.columns, field)
        if column:
            staged.fields[field] = column
    for name, wanted in carried.items():
        if column := staged.require(wanted, "Name one of the table's columns."):
            staged.carried[f"carried.{name}" if name in (*_SNAPSHOT_COLUMNS, *metric.fields) else name] = column
    _find_bookkeeping(staged, metric, named)

    if staged.label and staged.label in staged.fields.values():
        raise InputError(
            f"The column {staged.label!r} is both the ground truth and a field, so the judge would see the answer. "
            "Correct --label or --map."
        )
    if labels_expected and not staged.label and "label" not in named:
        staged.warn(_no_ground_truth(staged, metric))
    for warning in source.warnings:
        staged.warn(warning)
    if unused := [field for field in named if field in FIELD_NAMES and field not in (*metric.fields, "input")]:
        staged.warn(f"--map names {listed(unused)}, but the judge of {metric.name} sees only {listed(metric.fields)}.")
    return staged


def parse_map(pairs: Sequence[str]) -> dict[str, str]:
    """Read FIELD=COLUMN pairs."""
    named: dict[str, str] = {}
    for pair in pairs:
        written, _, column = (half.strip() for half in pair.partition("="))
        part = written.lower().removeprefix("row_")
        if not column:
            raise InputError(f"--map {pair!r} names no column. Write FIELD=COLUMN, such as input=question.")
        if part not in _PARTS:
            swapped = f" Did you mean {column.lower()}={written}?" if column.lower() in _PARTS else ""
            raise InputError(
                f"--map {pair!r}: {written!r} is not a field.{swapped or did_you_mean(part, _PARTS)} "
                f"The fields are {', '.join(_PARTS)}."
            )
        if named.setdefault(part, column) != column:
            raise InputError(f"--map gives {part} two columns, {named[part]!r} and {column!r}. Keep one.")
    return named


def _find_bookkeeping(staged: Staged, metric: Metric, named: Mapping[str, str]) -> None:
    columns = staged.source.columns
    if "id" in named:
        staged.id = staged.require(named["id"], "Correct --map id=COLUMN.")
    else:
        staged.id = find_column(columns, *ID_COLUMNS)
    if "label" in named:
        staged.label = staged.require(named["label"], "Name the column of ground truth with --label.")
    else:
        staged.label = label_column(columns, metric.name)
    if "group" in named:
        staged.group = staged.require(named["group"], "Name the column that marks related rows with --group.")
        staged.related = [staged.group] if staged.group else []
    else:
        names = (*GROUP_COLUMNS, named.get("input", "input"))
        staged.related = list(dict.fromkeys(column for name in names if (column := find_column(columns, name))))


def _no_ground_truth(staged: Staged, metric: Metric) -> str:
    likely = likely_label_columns(staged.source, metric.scale, staged.columns)
    remedy = f"Likely columns: {listed(likely, 5)}. Name one with --label." if likely else "Add a column named label."
    return f"{staged.source.name} has no ground-truth column for {metric.name}, so there will be no score. {remedy}"
