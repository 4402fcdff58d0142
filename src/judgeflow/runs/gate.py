"""Whether a run is good enough."""

from collections.abc import Iterable, Iterator

from judgeflow.errors import GATE_MISSED, CutShort, InputError
from judgeflow.metrics.metric import Metric
from judgeflow.options import Gate
from judgeflow.runs.record import RunSummary
from judgeflow.validate.snapshot import Snapshot

NO_GATE = Gate()


def check_gate(gate: Gate, metric: Metric, snapshot: Snapshot) -> None:
    """Refuse a gate that could never apply, before any call is paid for."""
    if metric.scale.is_numeric and gate.min_score is not None:
        raise InputError(f"{metric.name} is scored by RMSE, where lower is better. Use --max-score.")
    if not metric.scale.is_numeric and gate.max_score is not None:
        raise InputError(f"{metric.name} is scored by macro F1, where higher is better. Use --min-score.")
    if (gate.min_score, gate.max_score) != (None, None) and not snapshot.labelled:
        raise InputError(f"{snapshot.source} has no labels, so there is no score to gate. Name them with --label.")


def shortfalls(
    summaries: Iterable[RunSummary], max_failed: float, gate: Gate = NO_GATE
) -> Iterator[tuple[int, str | None]]:
    """Each run's problem, if it has one, and the exit code that it calls for."""
    for summary in summaries:
        if problem := too_many_failed(summary, max_failed):
            retryable = summary.kind == "test" and summary.usage.requests
            remedy = f" Ask again with: judgeflow runs retry {summary.run_id}" if retryable else ""
            yield CutShort.exit_code, problem + remedy
        else:
            yield GATE_MISSED, missed_gate(gate, summary)


def missed_gate(gate: Gate, summary: RunSummary) -> str | None:
    """Why the score falls short, with failed rows counted as wrong; None if it does not."""
    if (gate.min_score, gate.max_score) == (None, None) or summary.status == "dry_run":
        return None
    card = summary.scorecard
    value = card.ranked.value if card else None
    if value is None:
        return f"{summary.name} has no score to hold against the gate."
    if gate.min_score is not None and value < gate.min_score:
        return f"{summary.name} scores {value:.4f}, below the minimum of {gate.min_score:g}."
    if gate.max_score is not None and value > gate.max_score:
        return f"{summary.name} scores {value:.4f}, above the maximum of {gate.max_score:g}."
    return None


def too_many_failed(summary: RunSummary, max_failed: float) -> str | None:
    asked = summary.judged + summary.failed
    if not summary.failed or summary.failed / asked <= max_failed:
        return None
    return f"{summary.failed:,} of {asked:,} rows got no verdict, which is over --max-failed ({max_failed * 100:g}%)."
