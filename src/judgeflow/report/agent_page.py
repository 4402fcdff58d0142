"""The report of an agent evaluation."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from judgeflow.agent.checks import shown
from judgeflow.agent.summary import AgentSummary
from judgeflow.report.page import render
from judgeflow.report.row_table import Column, Tab, row_table

TABS = (
    Tab("Needs attention: flagged", "flagged", "warn"),
    Tab("Needs attention: Fail", "fail", "bad"),
    Tab("Pass, not fully judged", "unjudged", "plain"),
    Tab("Pass, no flag", "pass", "good"),
)


def agent_page(summary: AgentSummary, file: pq.ParquetFile) -> bytes:
    results = file.read(["row_id", "input", "result", "ok", "flags", "flaky"])
    repeated = summary.repeat > 1
    outcomes = zip(results["result"].to_pylist(), results["ok"].to_pylist(), strict=True)
    tabs = [1 if result == "fail" else {False: 0, None: 2, True: 3}[ok] for result, ok in outcomes]
    columns = [
        Column("number", "Case", "number"),
        Column("input", "Prompt", "text"),
        Column("reference", "Expected", "text"),
        Column("output", "Answer", "text"),
        Column("why", "Why", "text"),
        *([Column("attempt", "Attempt", "number")] if repeated else []),
    ]
    details = [
        Column("reasons", "Why it needs attention", "text"),
        *columns[1:4],
        Column("tools_expected", "Expected tools"),
        Column("tool_calls", "Tool calls", "json"),
        Column("documents", "Documents and tool results", "text"),
        Column("verdicts", "Metrics", "text"),
        Column("row_id", "Id"),
        Column("seconds", "Seconds", "number"),
    ]
    cases = pc.unique(results["row_id"])
    groups = (file.read_row_group(index, use_threads=False) for index in range(file.num_row_groups))
    numbered = (group.append_column("number", pc.add(pc.index_in(group["row_id"], cases), 1)) for group in groups)
    batches = (_with_words(group, list(summary.metrics)) for group in numbered)
    rows = row_table(batches, tabs, TABS, columns, details)
    return render("agent.html", summary=summary, rows=rows, flaky=_flaky(results))


def _with_words(batch: pa.Table, metrics: list[str]) -> pa.Table:
    rows = batch.drop_columns(["messages", "documents"]).to_pylist()
    why = [_why(row) for row in rows]
    verdicts = ["\n".join(_verdict(row, name) for name in metrics) if row["result"] == "pass" else None for row in rows]
    with_why = batch.append_column("why", pa.array(why, pa.string()))
    return with_why.append_column("verdicts", pa.array(verdicts, pa.string()))


def _why(row: dict[str, Any]) -> str | None:
    words = (row["reasons"] or "")[:300]
    return f"Flaky. {words}".strip() if row["flaky"] else words or None


def _verdict(row: dict[str, Any], name: str) -> str:
    status = row[f"{name}_status"].replace("_", " ")
    said = shown(row[name]) if status == "ok" else status if status == "not applicable" else f"no verdict ({status})"
    return f"{name.replace('_', ' ')}: {said}. {row[f'{name}_explanation'] or ''}".strip()


def _flaky(results: pa.Table) -> list[tuple[str, str, str]]:
    """Each flaky case's prompt, how often it was fine, and what went wrong."""
    attempts: dict[str, list[dict[str, Any]]] = {}
    for row in results.select(["row_id", "input", "ok", "flags"]).filter(results["flaky"]).to_pylist():
        attempts.setdefault(row["row_id"], []).append(row)
    return [
        (
            rows[0]["input"][:200],
            ", ".join(dict.fromkeys(flag for row in rows if row["flags"] for flag in row["flags"].split(", "))),
            f"{sum(row['ok'] is True for row in rows)} of {len(rows)}",
        )
        for rows in attempts.values()
    ]
