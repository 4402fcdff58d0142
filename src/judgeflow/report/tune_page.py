"""The report of a tuning run: the verdict on the held-out rows, the diff, the search, and the rows that changed."""

from collections.abc import Sequence

import numpy as np

from judgeflow.metrics.metric import Metric
from judgeflow.report.page import render
from judgeflow.report.row_table import Column, RowTable, Tab, field_columns, listed_fields, row_table
from judgeflow.runs.lookup import read_results
from judgeflow.runs.record import RunSummary
from judgeflow.score.agreement import Graded
from judgeflow.score.tally import row_errors
from judgeflow.store import Store
from judgeflow.tune.record import TuneSummary

TABS = [
    Tab("Worse", "worse", "bad"),
    Tab("Better", "better", "good"),
    Tab("Still wrong", "wrong", "warn"),
    Tab("Still right", "right"),
]


def tune_page(store: Store, metric: Metric, summary: TuneSummary, held_out: Sequence[RunSummary]) -> bytes:
    """`held_out` has the original's run and the tuned prompt's, or nothing if no proposal won."""
    scores = [run.scorecard.with_failures or run.scorecard.score for run in held_out if run.scorecard]
    rows = _rows(store, metric, *held_out) if held_out else None
    return render("tune.html", metric=metric, summary=summary, scores=scores, rows=rows)


def _rows(store: Store, metric: Metric, original: RunSummary, tuned: RunSummary) -> RowTable:
    verdict = ["label", "value", "status", "explanation", "reason"]
    before = read_results(store, original.run_id, verdict)
    table = read_results(store, tuned.run_id, ["row_id", *metric.fields, *verdict])
    was, now = (row_errors(Graded.of(metric.scale, results)) for results in (before, table))
    for name in ("value", "explanation", "reason"):
        table = table.append_column(f"original_{name}", before[name])
    values = [Column("label", "Label"), Column("original_value", "Original"), Column("value", "Tuned")]
    reasons = [
        Column("original_reason", "Why the original gave no verdict", "text"),
        Column("original_explanation", "The original's explanation", "text"),
        Column("reason", "Why the tuned prompt gave no verdict", "text"),
        Column("explanation", "The tuned prompt's explanation", "text"),
    ]
    return row_table(
        table,
        np.select([now > was, now < was, now > 0], [0, 1, 2], 3),
        TABS,
        [Column("row_id", "Row"), *listed_fields(metric.fields), *values],
        [*values, *reasons, *field_columns(metric.fields)],
        urgency=np.abs(now - was),
    )
