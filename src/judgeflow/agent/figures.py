"""Sum an evaluation up: its cases by group, and each metric's mean against its threshold."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from statistics import median
from typing import Any

import pyarrow as pa

from judgeflow.agent.checks import Check
from judgeflow.agent.journal import CUT_OFF
from judgeflow.agent.marking import Marking
from judgeflow.agent.plan import Plan
from judgeflow.agent.results import case_results, is_flagged, judge_failed
from judgeflow.agent.summary import MessageCounts, MetricFigures
from judgeflow.judge.protocol import Outcome, Status
from judgeflow.runs.wording import counted
from judgeflow.score.rates import mean_estimate

SUMMED_UP = ["row_id", "result", "ok", "flaky", "failure", "error", "seconds", "messages_succeeded", "messages_failed"]


def evaluation_figures(plan: Plan, marking: Marking, table: pa.Table, metric_runs: Mapping[str, str]) -> dict[str, Any]:
    """The fields of an `AgentSummary` that come from its results."""
    groups = Counter(case_results(table).values())
    cases, passed = groups.total(), groups.total() - groups["fail"]
    outcomes = [outcome for by_position in marking.outcomes.values() for outcome in by_position.values()]
    unjudged = {outcome.position for outcome in outcomes if judge_failed(outcome)}
    failed = table.filter(table["failure"].is_valid()).to_pylist()
    failures = {row["row_id"]: row["failure"] for row in failed}
    seconds = table["seconds"].filter(table["failure"].is_null()).drop_null().to_pylist()
    unasked = plan.calls - len(table)
    return {
        "status": "incomplete" if unjudged or unasked else "completed",
        "cases": cases,
        "rows": cases,
        "passed": passed,
        "judged": passed,
        "failed": groups["fail"],
        "failures": dict(Counter(failures.values()).most_common()),
        "needs_attention": groups["fail"] + groups["flagged"],
        "metrics": {
            check.name: _metric(plan, check, marking.outcomes[check.name], metric_runs.get(check.name))
            for check in plan.checks
        },
        "messages": MessageCounts(
            succeeded=sum(table["messages_succeeded"].to_pylist()), failed=sum(table["messages_failed"].to_pylist())
        ),
        "repeat": plan.repeat,
        "flaky": len(table["row_id"].filter(table["flaky"]).unique()),
        "pass_every_time": groups["pass"] / cases,
        "answers": len(table) - len(failed),
        "unjudged": len(unjudged),
        "unasked": unasked,
        "max_attention": plan.options.max_attention,
        "max_failed": plan.options.max_failed,
        "served_models": sorted({outcome.served_model for outcome in outcomes if outcome.served_model}),
        "usage": asdict(marking.usage),
        "median_latency_ms": median(seconds) * 1000 if seconds else None,
        "failure_example": failed[0]["error"] if failed else None,
        "warnings": list(_warnings(plan, marking, failed)),
    }


def _warnings(plan: Plan, marking: Marking, failed: list[dict[str, Any]]) -> Iterator[str]:
    if cut_off := sum(row["failure"] == CUT_OFF.kind for row in failed):
        yield f"An interruption cut off {counted(cut_off, 'call')}. These count as Fail, as they were not repeated."
    answers = (attempt.answer for attempt in plan.attempts.values())
    unchecked = sum(bool(answer and answer.tool_calls and not answer.tools) for answer in answers)
    if unchecked and "tool_accuracy" in marking.outcomes:
        yield (
            f"The tool calls of {counted(unchecked, 'answer')} have no definitions to be checked against. "
            "Return `tools` from the agent, or give --agent-tools."
        )
    for name, outcomes in marking.outcomes.items():
        if reasons := [outcome.reason for outcome in outcomes.values() if judge_failed(outcome)]:
            yield f"{name}: the judge failed on {counted(len(reasons), 'answer')}, for example: {reasons[0]}"


def _metric(plan: Plan, check: Check, outcomes: Mapping[int, Outcome], run_id: str | None) -> MetricFigures:
    scale, rule = check.spec.metric.scale, check.rule
    judged = [outcome for _, outcome in sorted(outcomes.items()) if outcome.status is Status.OK]
    values: list[Any] = [outcome.value if scale.is_numeric else rule.passes(outcome.value) for outcome in judged]
    bounds = None if scale.output == "count" else scale.bounds if scale.is_numeric else (0, 1)
    estimate = mean_estimate(values, [plan.case_at(outcome.position).id for outcome in judged], bounds=bounds)
    return MetricFigures(
        area=check.area,
        mean=estimate.value,
        low=estimate.low,
        high=estimate.high,
        threshold=(rule.most if rule.least is None else rule.least) if scale.is_numeric else 1,
        rule=str(rule),
        rows=len(judged),
        flagged=sum(is_flagged(check, outcome) for outcome in judged),
        not_applicable=sum(outcome.status is Status.NOT_APPLICABLE for outcome in outcomes.values()),
        judge_failed=sum(map(judge_failed, outcomes.values())),
        run_id=run_id,
    )
