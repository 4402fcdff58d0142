"""judgeflow datasets"""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from judgeflow.cli.common import (
    Common,
    File,
    Flags,
    Out,
    command_group,
    local_time,
    print_facts,
    print_json,
    print_table,
    say,
    shortened,
)
from judgeflow.errors import InputError
from judgeflow.options import DatasetOptions
from judgeflow.read.saved import SavedDataset, dataset_versions, list_datasets, load_dataset
from judgeflow.runs.wording import counted
from judgeflow.store import Store

if TYPE_CHECKING:
    from judgeflow.metrics.scale import Scale

LONGEST_CELL = 60

app = command_group("datasets", "Keep and label datasets by name.\n\nExample: judgeflow datasets add labelled.csv")


@app.command(sort_key=0)
def add(
    file: File,
    /,
    *,
    name: str | None = None,
    metric: File | None = None,
    options: Flags[DatasetOptions] = DatasetOptions(),
    common: Flags[Common] = Common(),
) -> None:
    """Save a table in the store, so that commands take its name. Adding it again makes a new version.

    Example: judgeflow datasets add answers.xlsx --name support --map input=Question

    Args:
        file: A CSV, TSV, JSON, JSONL, Parquet or xlsx file, as a path or URL.
        name: What to call it. Default: the file's name without its ending.
        metric: The metric that the ground truth belongs to.
    """
    from judgeflow.read.saving import add_dataset

    if options.group:
        raise InputError("--group is chosen for each test, not saved. Give it to `judgeflow test`.")
    store = common.open_store()
    saved = add_dataset(store, file, name, options, metric and _metric(metric, store)[0])
    if common.as_json:
        print_json(saved)
        return
    print_facts([("Saved", saved.title), *_facts(saved), ("Next", f"judgeflow test METRIC {shlex.quote(saved.name)}")])


@app.command(name="list", sort_key=1)
def list_(*, common: Flags[Common] = Common()) -> None:
    """List the saved datasets.

    Example: judgeflow datasets list
    """
    datasets = list_datasets(common.open_store())
    if common.as_json:
        print_json(datasets)
    elif datasets:
        rows = (
            [saved.name, saved.version, f"{saved.rows:,}", _labelled(saved), local_time(saved.saved_at)]
            for saved in datasets
        )
        print_table(["Dataset", "Version", "Rows", "Labelled", "Saved"], rows)
    else:
        say("No saved datasets. Save one with `judgeflow datasets add FILE`.")


@app.command(sort_key=2)
def show(
    name: str,
    /,
    *,
    rows: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 5,
    common: Flags[Common] = Common(),
) -> None:
    """Show a dataset's columns, labels, versions and first rows.

    Example: judgeflow datasets show support

    Args:
        name: A saved dataset, as NAME or NAME@VERSION.
        rows: How many rows to show.
    """
    from judgeflow.read.saved import first_rows

    store = common.open_store()
    saved = load_dataset(store, name)
    versions, first = dataset_versions(store, saved.name), first_rows(store, saved, rows)
    if common.as_json:
        print_json({**saved.model_dump(), "versions": versions, "first_rows": first})
        return
    print_facts([("Dataset", saved.title), *_facts(saved)])
    say()
    history = ([each.title, f"{each.rows:,}", local_time(each.saved_at), each.change] for each in versions)
    print_table(["Version", "Rows", "Saved", "Change"], history)
    if first:
        say()
        print_table(saved.columns, ([shortened(cell or "", LONGEST_CELL) for cell in row.values()] for row in first))


@app.command(sort_key=3)
def label(
    name: str,
    file: File,
    /,
    *,
    metric: File | None = None,
    label: str | None = None,
    sheet: str | None = None,
    keep_label: Annotated[bool | None, Parameter(negative="--no-keep-label")] = None,
    common: Flags[Common] = Common(),
) -> None:
    """Set one metric's ground truth from a sheet, or from a report's corrections. Other labels stay as they are.

    Example: judgeflow datasets label support grounded-corrections.csv

    Args:
        name: A saved dataset.
        file: A table with id or row_id, and the labels. Empty cells change nothing.
        metric: A metric file, a saved metric, a preset or a name. Default: the METRIC of the column label.METRIC.
        label: The column of the table that holds the labels.
        sheet: The sheet of a workbook.
        keep_label: Whether the dataset's plain label column is this metric's, for rows that the table leaves out.
    """
    from judgeflow.read.label_sheet import LabelSheet
    from judgeflow.read.labelling import label_dataset

    store = common.open_store()
    load_dataset(store, name)
    metric_name, scale = _metric(metric, store) if metric else (None, None)
    labels = LabelSheet(file, store, metric_name, label, sheet)
    if not metric:
        scale = _own_scale(labels.metric, store)
    saved, changes = label_dataset(store, name, labels, scale, keep_label=keep_label)
    if common.as_json:
        print_json({**saved.model_dump(), "metric": labels.metric, "checked": scale is not None, **asdict(changes)})
        return
    counts = f"{changes.added:,} added, {changes.changed:,} changed, {changes.unchanged:,} the same"
    print_facts([("Saved", saved.title), ("Labels", f"{labels.metric}: {counts}"), *_facts(saved)])
    if scale is None:
        say(f"The values are checked when {labels.metric} is tested; give its file to --metric to check them now.")


@app.command(sort_key=4)
def export(name: str, /, out: Out = None, *, common: Flags[Common] = Common()) -> None:
    """Write a saved dataset to a file.

    Example: judgeflow datasets export support --out support.csv

    Args:
        name: A saved dataset, as NAME or NAME@VERSION.
        out: A path or URL that ends in .csv, .jsonl or .parquet. Default: NAME@VERSION.csv.
    """
    from judgeflow.read.saving import export_dataset

    store = common.open_store()
    saved = load_dataset(store, name)
    file = out or f"{saved.title}.csv"
    export_dataset(store, saved, file)
    written = {"name": saved.name, "version": saved.version, "rows": saved.rows, "file": file}
    common.tell(written, f"Wrote {counted(saved.rows, 'row')} of {saved.title} to {file}")


def _metric(given: str, store: Store) -> tuple[str, "Scale | None"]:
    """Labels often come before their metric is written, so a bare name need not stand for one yet."""
    from judgeflow.metrics.load import locate, read_metric

    try:
        place = locate(given, store)
    except InputError:
        if any(mark in given for mark in "@:/"):
            raise
        return given, None
    metric = read_metric(place, store)
    return metric.name, metric.scale


def _own_scale(name: str, store: Store) -> "Scale | None":
    """The scale of the user's own metric of this name. A preset that shares the name may be another question."""
    from judgeflow.metrics.load import locate, read_metric

    try:
        place = locate(name, store)
        metric = read_metric(place, store)
    except InputError:
        return None
    return metric.scale if place.group != "preset" and metric.name == name else None


def _facts(saved: SavedDataset) -> list[tuple[str, str]]:
    return [("Rows", f"{saved.rows:,}"), ("Columns", ", ".join(saved.columns)), ("Labelled", _labelled(saved))]


def _labelled(saved: SavedDataset) -> str:
    return ", ".join(f"{metric} {rows:,}" for metric, rows in saved.labelled.items()) or "none"
