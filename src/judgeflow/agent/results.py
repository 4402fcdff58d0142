"""Decide which attempts need attention and why, as a table with one row for each."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from judgeflow.agent.attempt import Attempt
from judgeflow.agent.checks import Check, shown
from judgeflow.agent.fields import calls_json
from judgeflow.agent.marking import Marking
from judgeflow.agent.plan import Plan
from judgeflow.agent.scorers import message_failures
from judgeflow.drafts import drafted
from judgeflow.errors import InputError
from judgeflow.judge.protocol import Outcome, Status
from judgeflow.logs.payloads import to_json
from judgeflow.runs.lookup import read_results
from judgeflow.store import Store

TEXT, FLAG, COUNT = pa.string(), pa.bool_(), pa.int64()
NOTES = ("status", "explanation")
BEFORE_METRICS = {
    "row_id": TEXT,
    "attempt": COUNT,
    "input": TEXT,
    "reference": TEXT,
    "output": TEXT,
    "result": TEXT,
    "needs_attention": FLAG,
    "flags": TEXT,
    "reasons": TEXT,
    "flaky": FLAG,
    "ok": FLAG,
}
AFTER_METRICS = {
    "failure": TEXT,
    "error": TEXT,
    "messages_succeeded": COUNT,
    "messages_failed": COUNT,
    "tools_expected": TEXT,
    "tool_calls": TEXT,
    "documents": pa.list_(TEXT),
    "messages": TEXT,
    "calls": COUNT,
    "seconds": pa.float64(),
}


def check_names(checks: list[Check]) -> None:
    """Each metric has columns named after it."""
    taken = [*BEFORE_METRICS, *AFTER_METRICS, *(f"{check.name}_{note}" for check in checks for note in NOTES)]
    for check in checks:
        if check.name in taken:
            raise InputError(f"The results already have a column {check.name!r}. Give that metric another `name`.")


def write_results(store: Store, key: str, plan: Plan, marking: Marking) -> None:
    values = {check.name: check.spec.metric.scale.arrow_type for check in plan.checks}
    notes = {f"{check.name}_{note}": TEXT for check in plan.checks for note in NOTES}
    schema = pa.schema(BEFORE_METRICS | values | notes | AFTER_METRICS)
    with drafted(store, key) as draft, pq.ParquetWriter(draft, schema, compression="zstd") as writer:
        for positions in plan.batches(plan.attempts):
            rows = [_row(plan, marking, plan.attempts[position]) for position in positions]
            seen = {(row["row_id"], row["ok"]) for row in rows}
            for row in rows:
                row["flaky"] = (row["row_id"], True) in seen and (row["row_id"], False) in seen
            writer.write_table(pa.Table.from_pylist(rows, schema))


def case_results(table: pa.Table) -> dict[str, str]:
    """Each case's worst attempt: fail, flagged, unjudged or pass."""
    order = ["pass", "unjudged", "flagged", "fail"]
    worst: dict[str, str] = {}
    for id, result, ok in zip(*(table[name].to_pylist() for name in ("row_id", "result", "ok")), strict=True):
        found = result if result == "fail" else {True: "pass", False: "flagged", None: "unjudged"}[ok]
        worst[id] = max(found, worst.get(id, found), key=order.index)
    return worst


def attention_lines(store: Store, run_id: str) -> list[str]:
    """A line for each case that needs attention: its prompt, and the reasons of its first such attempt."""
    lines: dict[str, str] = {}
    for row in read_results(store, run_id, ["row_id", "input", "reasons", "needs_attention"]).to_pylist():
        if row["needs_attention"]:
            lines.setdefault(row["row_id"], " ".join(f"{row['input'][:200]} -> {row['reasons'][:1000]}".split()))
    return list(lines.values())


def judge_failed(outcome: Outcome) -> bool:
    return outcome.status not in (Status.OK, Status.NOT_APPLICABLE)


def is_flagged(check: Check, outcome: Outcome) -> bool:
    return outcome.status is Status.OK and not check.rule.passes(outcome.value)


def _reason(check: Check, outcome: Outcome) -> str:
    assert outcome.value is not None
    if isinstance(outcome.value, bool) and outcome.explanation:
        return f"{check.name}: {outcome.explanation}"
    return f"{check.name} is {shown(outcome.value)}, and must be {check.rule}. {outcome.explanation or ''}".strip()


def _row(plan: Plan, marking: Marking, attempt: Attempt) -> dict[str, Any]:
    case = plan.case_at(attempt.position)
    row: dict[str, Any] = {
        "row_id": case.id,
        "attempt": plan.attempt_at(attempt.position),
        "input": case.prompt,
        "reference": case.answer or None,
        "tools_expected": ", ".join(case.tools) or None,
        "calls": attempt.calls,
        "seconds": attempt.seconds and round(attempt.seconds, 3),
    }
    if (answer := attempt.answer) is None:
        assert attempt.failure
        kind, message = attempt.failure.kind, attempt.failure.message
        row |= {"result": "fail", "needs_attention": True, "ok": False, "failure": kind, "error": message}
        return row | {"flags": kind, "reasons": message, "messages_succeeded": 0, "messages_failed": 1}

    flags, unjudged = {}, False
    for check in plan.checks:
        outcome = marking.outcomes[check.name][attempt.position]
        row[check.name] = outcome.value
        row[f"{check.name}_status"] = outcome.status.value
        row[f"{check.name}_explanation"] = outcome.explanation if outcome.status is Status.OK else outcome.reason
        unjudged |= judge_failed(outcome)
        if is_flagged(check, outcome):
            flags[check.name] = _reason(check, outcome)
    messages = Counter(map(bool, message_failures(answer.messages)))
    return row | {
        "output": answer.output,
        "result": "pass",
        "needs_attention": bool(flags),
        "ok": False if flags else None if unjudged else True,
        "flags": ", ".join(flags) or None,
        "reasons": "\n".join(flags.values()) or None,
        "messages_succeeded": messages[False],
        "messages_failed": messages[True],
        "tool_calls": calls_json(answer) if answer.tool_calls else None,
        "documents": answer.documents + answer.tool_results or None,
        "messages": to_json(answer.messages),
    }
