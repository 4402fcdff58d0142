"""Results with known verdicts, put in a store for the report to read."""

import io
from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from judgeflow.judge.spec import JudgeSpec
from judgeflow.metrics.metric import Metric
from judgeflow.report.run_page import run_page
from judgeflow.runs.record import Manifest, RunSummary
from judgeflow.score.verdicts import score_verdicts
from judgeflow.validate.snapshot import Snapshot

BOOLEAN = Metric(name="correct", output="boolean", prompt="True if the output answers the input.")


def write_run(store, metric, values, labels, **columns):
    """Returns the arguments of `run_page`. A row with no value has timed out."""
    ids, kind = [f"r{index}" for index in range(len(values))], metric.scale.arrow_type
    statuses = ["timeout" if value is None else "ok" for value in values]
    table = pa.table(
        {
            "row_id": ids,
            "input": [f"question {name}" for name in ids],
            "output": [f"answer {name}" for name in ids],
            "value": pa.array(values, kind),
            "label": pa.array(labels, kind),
            "status": statuses,
            "explanation": [f"because of {name}" for name in ids],
            "reason": pa.array(["No reply in 120 s." if value is None else None for value in values], pa.string()),
            "content_hash": ids,
            "group": ids,
            **columns,
        }
    )
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=1000)
    store.write("results.parquet", file.getvalue())
    card, failed = score_verdicts(metric.scale, table), statuses.count("timeout")
    run = {"run_id": "run-1", "kind": "test", "name": metric.name, "started_at": datetime.now(UTC), "started_by": "ana"}
    summary = RunSummary(
        **run,
        status="incomplete" if failed else "completed",
        rows=len(values),
        judged=len(values) - failed,
        failed=failed,
        failures=Counter(status for status in statuses if status != "ok"),
        model="my-judge",
        dataset="labelled.csv",
        scorecard=card,
    )
    snapshot = Snapshot(source="labelled.csv", hash="", rows=len(values), labelled=len(values) - labels.count(None))
    return (
        store,
        Manifest(**run, spec=JudgeSpec(metric=metric, voters=()), snapshot=snapshot),
        summary,
        "results.parquet",
    )


def open_report(page, store, metric, values, labels, **columns):
    store.write("report.html", run_page(*write_run(store, metric, values, labels, **columns)))
    page.goto(f"file://{store.address('report.html')}")
