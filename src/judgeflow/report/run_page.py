"""The report of one run: its score, its charts and its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from judgeflow.metrics.metric import Metric
from judgeflow.report import verdicts
from judgeflow.report.page import render
from judgeflow.report.row_table import Column, Tab, field_columns, listed_fields, row_table
from judgeflow.report.verdicts import Standing
from judgeflow.runs.learnt import learnt_rows
from judgeflow.runs.record import Manifest, RunSummary
from judgeflow.store import Store

TABS = {
    Standing.DISAGREES: Tab("Disagreements", "disagrees", "bad"),
    Standing.FAILED: Tab("Failed", "failed", "warn"),
    Standing.AGREES: Tab("Agreements", "agrees", "good"),
    Standing.UNLABELLED: Tab("Not labelled", "judged"),
    Standing.TUNED_ON: Tab("Tuned or trained on", "learnt"),
    Standing.NOT_APPLICABLE: Tab("Not applicable", "n/a"),
}


def run_page(store: Store, manifest: Manifest, summary: RunSummary, results_key: str) -> bytes:
    """Each key of `summary.details` that has a file in `templates/details/` adds that section to the page."""
    assert manifest.spec, "a run of one metric records its judge"
    metric, card = manifest.spec.metric, summary.scorecard
    learnt = learnt_rows(store, manifest) if metric.tuned_on or summary.tuned_rows else None
    with store.open(results_key) as file:
        results = pq.ParquetFile(file)
        present = results.schema_arrow.names
        light = ["value", "label", "status", "confidence", *(["content_hash"] if learnt else [])]
        table = results.read([name for name in light if name in present], use_threads=False)
        left_out = np.asarray(pc.is_in(table["content_hash"], learnt)) if learnt else np.zeros(len(table), bool)
        standing, gap = verdicts.standings(metric.scale, table, left_out)
        labelled = table["label"].null_count < len(table)
        columns = _columns(metric, labelled)
        details = [column for column in _details(manifest, metric, summary) if column.key in present]
        keys = list(dict.fromkeys(column.key for column in (*columns, *details)))
        rows = row_table(
            (results.read_row_group(index, keys, use_threads=False) for index in range(results.num_row_groups)),
            standing,
            list(TABS.values()),
            columns,
            details,
            urgency=np.where(standing == Standing.DISAGREES, gap * _confidence(metric, table), 0),
            extras={"review": _review_settings(metric, summary)},
        )
    dots = []
    if metric.scale.is_numeric:
        scored = table.filter((standing == Standing.AGREES) | (standing == Standing.DISAGREES))
        dots = verdicts.scatter(np.asarray(scored["value"], float), np.asarray(scored["label"], float))
    return render(
        "run.html",
        manifest=manifest,
        summary=summary,
        metric=metric,
        card=card,
        rows=rows,
        dots=dots,
        mix_ups=verdicts.mix_ups(card.confusion) if card and card.confusion else [],
        distribution=verdicts.distribution(metric.scale, table["value"]),
        tolerance=verdicts.PERCENTAGE_TOLERANCE,
    )


def _confidence(metric: Metric, table: pa.Table) -> Any:
    """Among wrong classes, those that the judge was surest of come first; numbers go by their gap alone."""
    if metric.scale.is_numeric or "confidence" not in table.column_names:
        return 1
    return np.nan_to_num(np.asarray(table["confidence"], float))


def _columns(metric: Metric, labelled: bool) -> list[Column]:
    return [
        Column("row_id", "Row"),
        *listed_fields(metric.fields),
        *([Column("label", "Label")] if labelled else []),
        Column("value", "Verdict"),
    ]


def _details(manifest: Manifest, metric: Metric, summary: RunSummary) -> Sequence[Column]:
    """The columns of the detail pane. Those that would say the same for every row are left out."""
    return [
        Column("label", "Label"),
        Column("value", "Verdict"),
        *([Column("votes", "Votes")] if summary.judges > 1 else []),
        Column("confidence", "Confidence", "number"),
        *([Column("answered_by", "Answered by")] if manifest.spec and manifest.spec.cascade else []),
        *([Column("served_model", "Served model")] if len(summary.served_models) > 1 else []),
        Column("reason", "Why there is no verdict", "text"),
        Column("explanation", "Explanation", "text"),
        *field_columns(metric.fields),
        *([Column("replies", "Raw replies", "text")] if summary.failed or summary.judges > 1 else []),
        *(Column(name, name, "text") for name in (manifest.snapshot.carried if manifest.snapshot else ())),
    ]


def _review_settings(metric: Metric, summary: RunSummary) -> dict[str, Any]:
    scale = metric.scale
    return {
        "run": summary.run_id,
        "metric": metric.name,
        "output": scale.output,
        "labels": scale.labels,
        "bounds": scale.bounds,
        "allowed": scale.allowed,
    }
