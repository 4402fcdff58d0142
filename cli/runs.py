"""judgeflow runs"""

import logging
import sys
from typing import Annotated

from cyclopts import Parameter

from judgeflow.cli.baseline import baseline
from judgeflow.cli.common import (
    Common,
    Count,
    File,
    Flags,
    Out,
    command_group,
    local_time,
    print_json,
    print_table,
    say,
)
from judgeflow.cli.history import history
from judgeflow.cli.summary import print_places, print_summary, result_of, score_cells, show_runs
from judgeflow.cli.suspects import suspects
from judgeflow.errors import InputError
from judgeflow.options import RetryOptions
from judgeflow.runs.lookup import find_run, list_runs, load_summary, results_key
from judgeflow.runs.record import RunSummary
from judgeflow.runs.wording import counted

app = command_group("runs", "List, show, export and retry runs.\n\nExample: judgeflow runs show latest")
app.command(history, sort_key=4)
app.command(baseline, sort_key=5)
app.command(suspects, sort_key=6)

log = logging.getLogger(__name__)


@app.command(name="list", sort_key=0)
def list_(
    *,
    metric: File | None = None,
    limit: Count = 50,
    every: Annotated[bool, Parameter(name="--all")] = False,
    common: Flags[Common] = Common(),
) -> None:
    """List runs, newest first.

    Example: judgeflow runs list --metric grounded

    Args:
        metric: Only the runs of this metric, by its name or file.
        limit: The most runs to list.
        every: List every run.
    """
    store = common.open_store()
    if metric and metric.endswith((".yaml", ".yml")):
        from judgeflow.metrics.load import load_metric

        metric = load_metric(metric, store).name
    found = list_runs(store, name=metric, limit=None if every else limit + 1)
    shown = found if every else found[:limit]
    if common.as_json:
        print_json(shown)
    elif shown:
        header = ["Run", "Kind", "Name", "Judge", "Rows", "Failed", "Result", "95% interval"]
        print_table(header, map(_row, shown), spare=["Failed", "Rows", "95% interval", "Judge"])
    else:
        say(f"There are no such runs in {store.url}. Make one with `judgeflow demo` or `judgeflow test`.")
    if len(shown) < len(found):
        log.info("These are the newest %s; add --all for the rest.", limit)


@app.command(sort_key=1)
def show(run: str = "latest", /, *, common: Flags[Common] = Common()) -> None:
    """Show a run's result.

    Example: judgeflow runs show latest

    Args:
        run: A run's id, a unique start or end of one, or latest.
    """
    store = common.open_store()
    summary = load_summary(store, find_run(store, run))
    if common.as_json:
        print_json(summary)
        return
    for warning in summary.warnings:
        log.warning("%s", warning)
    if summary.kind == "agent" and summary.results:
        from judgeflow.cli.agent import print_evaluation

        print_evaluation(summary, store)
    elif summary.kind == "sweep" and summary.report:
        from judgeflow.cli.sweep import print_sweep
        from judgeflow.compare.sweep_result import SweepSummary

        print_sweep(SweepSummary.model_validate(summary.model_dump()))
    elif summary.kind == "tune" and summary.report:
        from judgeflow.cli.tune import print_tuning
        from judgeflow.tune.record import TuneSummary

        print_tuning(TuneSummary.model_validate(summary.model_dump()))
    elif summary.kind == "distill" and summary.report:
        from judgeflow.cli.distill import print_card

        print_card(summary.details["student"])
        print_places(summary)
    else:
        started = f"{local_time(summary.started_at)} by {summary.started_by}"
        print_summary(summary, [("Started", started), ("Parent", summary.parent)])


@app.command(sort_key=2)
def export(
    run: str = "latest",
    out: Out = None,
    *,
    common: Flags[Common] = Common(),
) -> None:
    """Write a run's results as CSV that is safe to open in a spreadsheet.

    Example: judgeflow runs export latest --out results.csv

    Args:
        run: A run's id, a unique start or end of one, or latest.
        out: The file or URL to write. Without it, the CSV goes to standard output; with --json, to RUN.csv.
    """
    import pyarrow.parquet as pq

    from judgeflow.read.sheet import write_csv

    store = common.open_store()
    run_id = find_run(store, run)
    if out and out.lower().endswith((".xlsx", ".parquet", ".json", ".jsonl")):
        raise InputError(f"The export is CSV, so {out} would mislead. Give a name that ends in .csv.")
    out = out or (f"{run_id}.csv" if common.as_json else None)
    with store.open(results_key(store, run_id)) as file:
        results = pq.ParquetFile(file)
        groups = (results.read_row_group(index).to_pydict() for index in range(results.num_row_groups))
        rows = (row for group in groups for row in zip(*group.values(), strict=True))
        written = write_csv(out or sys.stdout, results.schema_arrow.names, rows)
    if common.as_json:
        print_json({"run_id": run_id, "rows": written, "path": out})
    elif out:
        say(f"Wrote {counted(written, 'row')} to {out}")


@app.command(sort_key=3)
def retry(
    run: str = "latest", /, *, options: Flags[RetryOptions] = RetryOptions(), common: Flags[Common] = Common()
) -> None:
    """Ask again for a run's failed rows only. The result is a child run.

    Example: judgeflow runs retry latest --timeout 300

    Args:
        run: A run's id, a unique start or end of one, or latest.
    """

    store = common.open_store()
    summary = load_summary(store, find_run(store, run))
    if summary.status == "completed" and summary.kind != "agent":
        log.info("Run %s has no failed rows.", summary.run_id)
        show_runs([summary], common)
        return
    with result_of("retry_run", store, run=summary.run_id, options=options) as retried:
        show_runs([retried], common)


def _row(run: RunSummary) -> list[object]:
    score, interval = score_cells(run.score)
    result = score if score and run.status == "completed" else f"{score} {run.status}"
    counts = (f"{count:,}" if run.rows else "" for count in (run.rows, run.failed))
    return [run.run_id, run.kind, run.name, run.model, *counts, result, interval]
