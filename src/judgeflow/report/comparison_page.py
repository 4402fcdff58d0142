"""The report of a comparison: the verdict, what changed, and the rows that flipped."""

from difflib import unified_diff

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from judgeflow.compare.changes import StoredRun
from judgeflow.compare.comparison import RunComparison
from judgeflow.compare.wording import MEASURE_NAMES, unit, verdict_text
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Value
from judgeflow.report.page import render
from judgeflow.report.row_table import Column, RowTable, Tab, field_columns, listed_fields, row_table
from judgeflow.runs.lookup import results_key
from judgeflow.store import Store

TABS = [Tab("Got worse", "worse", "bad"), Tab("Got better", "better", "good")]


def comparison_page(store: Store, base: StoredRun, new: StoredRun, found: RunComparison) -> bytes:
    specs = base.manifest.spec, new.manifest.spec
    metrics = [spec.metric for spec in specs if spec]
    return render(
        "comparison.html",
        base=base.summary,
        new=new.summary,
        found=found,
        measure=MEASURE_NAMES[found.name],
        unit=unit(found),
        sentence=verdict_text(found),
        prompt_diff=[*unified_diff(_question(metrics[0]), _question(metrics[1]), lineterm="")][2:] if metrics else [],
        rows=_flipped(store, base, new, found, metrics[-1] if metrics else None),
    )


def _question(metric: Metric) -> list[str]:
    """The rubric, then whatever else the judge is told."""
    told = {"labels", "shape", "uses_output", "reference", "reasoning", "scorer"}
    settings = metric.model_dump(mode="json", include=told, exclude_defaults=True)
    rest = yaml.safe_dump(settings, allow_unicode=True) if settings else ""
    return [*(metric.prompt or "").splitlines(), *rest.splitlines()]


def _flipped(store: Store, base: StoredRun, new: StoredRun, found: RunComparison, metric: Metric | None) -> RowTable:
    flips = [*found.worsened_rows, *found.improved_rows]
    fields = metric.fields if metric else ("input", "reference")
    shared = ["row_id", *fields]
    own = ["explanation", "reason"] if metric else ["output", "reasons"]
    before = _rows_at(store, base.id, own, [flip.base_row for flip in flips])
    after = _rows_at(store, new.id, shared + own, [flip.new_row for flip in flips])

    def shown(value: Value | None, status: str = "ok") -> str:
        return (metric.scale.format(value) or status) if metric else f"{value:.0%} fine"

    cells = {name: after[name] for name in shared}
    cells["base"] = [shown(flip.base, flip.base_status) for flip in flips]
    cells["new"] = [shown(flip.new, flip.new_status) for flip in flips]
    verdicts = [Column("base", "Base"), Column("new", "New")]
    if metric:
        cells["label"] = [shown(flip.label) for flip in flips]
        verdicts.insert(0, Column("label", "Label"))
    sides = []
    for name in own:
        for side, table in (("base", before), ("new", after)):
            cells[f"{side}_{name}"] = table[name]
            sides.append(Column(f"{side}_{name}", f"{side.capitalize()} {name}", "text"))
    return row_table(
        pa.table(cells),
        [0] * len(found.worsened_rows) + [1] * len(found.improved_rows),
        TABS,
        [Column("row_id", "Row"), *listed_fields(fields), *verdicts],
        [*verdicts, *sides, *field_columns(fields)],
    )


def _rows_at(store: Store, run_id: str, columns: list[str], places: list[int]) -> pa.Table:
    """Reads one row group at a time, and only those that hold a wanted row."""
    wanted, first = np.sort(np.array(places, dtype=int)), 0
    with store.open(results_key(store, run_id)) as file:
        results = pq.ParquetFile(file)
        parts = [results.schema_arrow.empty_table().select(columns)]
        for index in range(results.num_row_groups):
            after = first + results.metadata.row_group(index).num_rows
            if len(here := wanted[(wanted >= first) & (wanted < after)]):
                parts.append(results.read_row_group(index, columns).take(here - first))
            first = after
    return pa.concat_tables(parts).take(np.searchsorted(wanted, places))
