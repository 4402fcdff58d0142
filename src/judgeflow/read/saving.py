"""Save a table as a new version of a named dataset, and write one out again."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import PurePosixPath

import orjson
import pyarrow as pa

from judgeflow.errors import InputError
from judgeflow.options import DatasetOptions
from judgeflow.read.columns import LABEL_COLUMNS, find_column, fold_name, listed, suggest_column
from judgeflow.read.ingest import parse_map
from judgeflow.read.labels import label_mapping, metric_of
from judgeflow.read.saved import SavedDataset, dataset_folder, load_dataset, table_key
from judgeflow.read.sheet import finished_file, write_csv
from judgeflow.read.source import Dataset, Source, open_saved, open_source
from judgeflow.read.stored import store_tables
from judgeflow.store import Store

log = logging.getLogger(__name__)

_NAME = re.compile(r"\w[\w .+-]{0,79}")


def add_dataset(
    store: Store,
    dataset: Dataset,
    name: str | None = None,
    options: DatasetOptions | None = None,
    metric: str | None = None,
) -> SavedDataset:
    """Keep every column as text. Mapped columns are saved under their fields' names, so `test` needs no flags.

    With `metric`, the ground truth is saved as that metric's alone.
    """
    options = options or DatasetOptions()
    name = _checked_name(name, dataset)
    named = parse_map(options.map) | ({"label": options.label} if options.label else {})
    source = open_source(dataset, store, sheet=options.sheet, expected=list(named.values()))
    for warning in source.warnings:
        log.warning("%s", warning)
    if source.header_is_guessed:
        log.warning("%s: taking %s as the header. If that is data, use --map.", source.name, listed(source.columns, 4))
    if metric:
        named[f"label.{metric}"] = named.pop("label", "") or find_column(source.columns, *LABEL_COLUMNS) or "label"
    layout = _layout(source, named)

    def renamed(before: SavedDataset | None) -> Iterator[pa.Table]:
        batch = None
        for batch in source.batches(limit=options.limit):
            yield pa.table({saved: batch.cells[column] for saved, column in layout.items()})
        if batch is None:
            raise InputError(f"{source.name} has no rows. Add at least one below the header.")

    before, after = save_version(store, name, f"added from {source.name}", renamed)
    if before and (lost := [key for key in before.labelled if key not in after.labelled]):
        log.warning("%s lacks the ground truth under %s, which stays in %s.", after.title, listed(lost), before.title)
    return after


def save_version(
    store: Store, name: str, change: str, rows: Callable[[SavedDataset | None], Iterator[pa.Table]]
) -> tuple[SavedDataset | None, SavedDataset]:
    """Save `rows(latest version)` unless they are the same, and return the versions before and after."""
    versions: list[SavedDataset | None] = []

    def edit(latest: bytes | None) -> bytes:
        before = SavedDataset.model_validate_json(latest) if latest else None
        tally = _Tally()
        content = store_tables(store, map(tally.add, rows(before)), table_key)
        after = SavedDataset(
            name=name,
            version=before.version + 1 if before else 1,
            hash=content,
            rows=tally.rows,
            columns=tally.columns,
            labelled=dict(+tally.labelled),
            change=change,
            saved_at=datetime.now(UTC),
        )
        versions[:] = [before]
        return latest if latest and before and before.hash == content else after.model_dump_json().encode()

    number = store.add_version(dataset_folder(name), edit)
    return versions[0], load_dataset(store, f"{name}@{number}")


def export_dataset(store: Store, saved: SavedDataset, destination: str) -> None:
    """Write CSV, JSONL or Parquet, by the destination's ending. Each reads back to the same cells."""
    source, suffix = open_saved(store, saved), PurePosixPath(destination.lower()).suffix
    if suffix == ".csv":
        write_csv(destination, source.columns, (cells.values() for _, cells in source.records()))
    elif suffix == ".jsonl":
        with finished_file(destination) as stream:
            stream.writelines(orjson.dumps(cells) + b"\n" for _, cells in source.records())
    elif suffix == ".parquet":
        with finished_file(destination) as stream, store.open(saved.key) as table:
            stream.writelines(iter(lambda: table.read(2**20), b""))
    else:
        raise InputError(f"Cannot tell a format from {destination!r}. End the name with .csv, .jsonl or .parquet.")


class _Tally:
    def __init__(self) -> None:
        self.rows = 0
        self.columns: list[str] = []
        self.labelled: Counter[str] = Counter()

    def add(self, table: pa.Table) -> pa.Table:
        self.rows += table.num_rows
        self.columns = table.column_names
        own_columns = {fold_name(metric) for column in self.columns if (metric := metric_of(column))}
        for column in self.columns:
            if metric := metric_of(column):
                self.labelled[metric] += sum(1 for cell in table[column].to_pylist() if cell and cell.strip())
            elif fold_name(column) in map(fold_name, LABEL_COLUMNS):
                for cell in filter(None, table[column].to_pylist()):
                    mapping = label_mapping(cell)
                    for key, value in ({"label": cell.strip()} if mapping is None else mapping).items():
                        self.labelled[key] += value not in (None, "") and fold_name(key) not in own_columns
        return table


def _checked_name(name: str | None, dataset: Dataset) -> str:
    if name is None and isinstance(dataset, str | os.PathLike):
        name = PurePosixPath(os.fspath(dataset).removesuffix(".gz")).stem
    if not name or not _NAME.fullmatch(name) or name != name.strip():
        raise InputError(
            f"{name!r} cannot name a dataset. Give --name up to 80 letters, digits, spaces and the marks . _ + -"
        )
    return name


def _layout(source: Source, named: dict[str, str]) -> dict[str, str]:
    """Each saved column's name, and the source's column that fills it."""
    parts: dict[str, list[str]] = {}
    for part, wanted in named.items():
        if not (column := find_column(source.columns, wanted)):
            hint = suggest_column(wanted, source.columns)
            raise InputError(f"{source.name} has no column {wanted!r}.{hint} Its columns are {listed(source.columns)}.")
        parts.setdefault(column, []).append(part)
    replaced = set(map(fold_name, named))
    return {
        saved: column
        for column in source.columns
        for saved in parts.get(column) or [f"original {column}" if fold_name(column) in replaced else column]
    }
