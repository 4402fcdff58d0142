"""An evaluation's figures, and whether they pass its gate."""

from pydantic import BaseModel

from judgeflow.runs.lookup import list_runs, load_manifest
from judgeflow.runs.record import RunSummary
from judgeflow.runs.wording import counted, figure, spend_text
from judgeflow.store import Store

KIND = "agent"
METRIC_KIND = "agent_metric"
METRIC_HEADER = ("Metric", "Must be", "Mean", "95% interval", "Answers", "Flagged", "N/A", "No verdict")


class MetricFigures(BaseModel):
    """Counts are of answers: `rows` have a verdict, and `flagged` of those miss the threshold."""

    area: str
    mean: float | None
    """For a metric whose verdict is not a number, the share that pass."""
    low: float | None
    high: float | None
    threshold: float | None
    rule: str
    rows: int
    flagged: int
    not_applicable: int
    judge_failed: int
    run_id: str | None = None


class MessageCounts(BaseModel):
    """The assistant's and the tools' messages. A call with no answer counts as one failed message."""

    succeeded: int = 0
    failed: int = 0


class AgentSummary(RunSummary):
    """`passed` + `failed` = `cases`. `needs_attention` counts the cases that failed or were flagged in any attempt."""

    cases: int = 0
    passed: int = 0
    needs_attention: int = 0
    metrics: dict[str, MetricFigures] = {}
    messages: MessageCounts = MessageCounts()
    repeat: int = 1
    flaky: int = 0
    """Cases that need attention in some attempts and not in others."""
    pass_every_time: float | None = None
    """The share of cases that ran, were fully judged and had no flag in every attempt."""
    answers: int = 0
    unjudged: int = 0
    """Answers on which a judge failed."""
    unasked: int = 0
    """Calls that were never made, where an unfinished evaluation's answers are judged. No figure covers them."""
    max_attention: float = 0
    max_failed: float = 0


def as_evaluation(summary: RunSummary) -> AgentSummary:
    return AgentSummary.model_validate(summary.model_dump())


def list_evaluations(store: Store, limit: int | None = None) -> list[AgentSummary]:
    """Newest first. Of one that has not ended, only the number of cases is known."""
    summaries = [as_evaluation(summary) for summary in list_runs(store, kind=KIND, limit=limit)]
    for summary in summaries:
        summary.cases = summary.cases or load_manifest(store, summary.run_id).details["cases"]
    return summaries


def evaluation_facts(summary: AgentSummary) -> list[tuple[str, str]]:
    """Pairs of heading and text, the same in the terminal and in Prefect."""
    kinds = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in summary.failures.items())
    flagged, messages = summary.needs_attention - summary.failed, summary.messages
    lines = [
        ("Pass", f"{summary.passed:,} of {counted(summary.cases, 'case')}"),
        ("Fail", f"{summary.failed:,}" + (f" ({kinds})" if kinds else "")),
        ("Needs attention", f"{summary.needs_attention:,} ({summary.failed:,} failed, {flagged:,} flagged)"),
        ("Messages", f"{messages.succeeded:,} succeeded, {messages.failed:,} failed"),
    ]
    if summary.repeat > 1:
        share = f"{summary.pass_every_time:.1%} of cases, in {summary.repeat} attempts each"
        lines.append(("Fine every time", f"{share}; {summary.flaky:,} flaky"))
    if summary.unasked:
        lines.append(("Not asked", f"{counted(summary.unasked, 'call')}, since {summary.parent} was left unfinished"))
    if summary.resumed:
        lines.append(("Resumed", f"{counted(summary.resumed, 'call')} made by {summary.parent}"))
    cost = f", {spend_text(summary.usage)}" if summary.usage.requests else ""
    return [*lines, ("Judge", f"{summary.model}{cost}" if summary.model else "none: answer quality was not judged")]


def metric_lines(summary: AgentSummary) -> list[list[str]]:
    """The rows under `METRIC_HEADER`."""
    return [
        [
            name,
            metric.rule,
            figure(metric.mean) if metric.rows else "no verdict" if metric.judge_failed else "not applicable",
            f"{figure(metric.low)} to {figure(metric.high)}" if metric.rows else "",
            *(f"{count:,}" for count in (metric.rows, metric.flagged, metric.not_applicable, metric.judge_failed)),
        ]
        for name, metric in summary.metrics.items()
    ]


def gate_failure(summary: AgentSummary) -> str | None:
    if not summary.cases or summary.needs_attention / summary.cases <= summary.max_attention:
        return None
    return (
        f"{summary.needs_attention:,} of {summary.cases:,} cases need attention "
        f"({summary.needs_attention / summary.cases:.1%}); --max-attention allows {summary.max_attention * 100:g}%."
    )


def judge_failure(summary: AgentSummary) -> str | None:
    """Why too little was judged for the evaluation to count; None if enough was."""
    if summary.unasked:
        return (
            f"These are the answers of an unfinished evaluation, which left {counted(summary.unasked, 'call')} unmade. "
            "Repeat its command to finish it."
        )
    if not summary.answers or summary.unjudged / summary.answers <= summary.max_failed:
        return None
    return (
        f"A judge failed on {summary.unjudged:,} of {summary.answers:,} answers; --max-failed allows "
        f"{summary.max_failed * 100:g}%. To judge them again: judgeflow agent run --answers {summary.run_id}"
    )
