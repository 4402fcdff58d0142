"""A run's figures in words, the same in the terminal and in Prefect."""

from judgeflow.judge.protocol import Usage
from judgeflow.runs.record import RunSummary
from judgeflow.score.scorecard import Score, Scorecard

SCORE_NAMES = {"macro_f1": "Macro F1", "rmse": "RMSE"}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def score_text(score: Score) -> str:
    if score.value is None:
        return f"undefined: {score.reason}"
    interval = f"95% interval {figure(score.low)} to {figure(score.high)}, " if score.low is not None else ""
    return f"{figure(score.value)} ({interval}{counted(score.rows, 'row')})"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "price unknown"
    return f"${cost:,.2f}" if cost >= 0.1 or cost == 0 else f"${cost:.{4 if cost >= 0.001 else 6}f}"


def spend_text(usage: Usage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"{dollars(usage.cost)} ({counted(usage.requests, 'request')}, {tokens})"


def facts(summary: RunSummary) -> list[tuple[str, str]]:
    """Pairs of heading and text, the most wanted first."""
    if summary.status == "dry_run":
        note = "No calls were made. The estimate counts every vote, and no hidden reasoning."
        return [("Rows", f"{summary.rows:,}, all valid"), ("Estimate", spend_text(summary.usage)), ("", note)]
    lines = _score_facts(summary.scorecard) if summary.scorecard else []
    lines.append(("Rows", _rows_text(summary)))
    if logs := summary.details.get("logs"):
        from judgeflow.logs.wording import logs_facts

        lines += logs_facts(logs)
    if summary.failures:
        kinds = ", ".join(f"{count:,} {status}" for status, count in summary.failures.items())
        lines.append(("Failed", f"{kinds}. {summary.failure_example or ''}".strip()))
    if summary.tuned_rows:
        lines.append(("Left out", f"{counted(summary.tuned_rows, 'row')} that the judge was tuned or trained on"))
    if summary.model:
        served = [name for name in summary.served_models if name != summary.model]
        panel = f", {summary.judges} judges" if summary.judges > 1 else ""
        lines.append(("Judge", summary.model + panel + (f" (answered as {', '.join(served)})" if served else "")))
    if cascade := summary.details.get("cascade"):
        lines.append(("Cascade", cascade["text"]))
    if summary.usage.requests:
        lines.append(("Cost", spend_text(summary.usage)))
    if summary.reason:
        lines.append((summary.status.capitalize(), summary.reason))
    return lines


def _score_facts(card: Scorecard) -> list[tuple[str, str]]:
    lines = [(SCORE_NAMES[card.score.name], score_text(card.score))]
    if card.with_failures:
        lines.append(("", f"{score_text(card.with_failures)} with failed rows counted as wrong"))
    if card.baseline is not None:
        lines.append(("Baseline", f"{figure(card.baseline)}, by always answering {card.baseline_guess}"))
    beside = {
        "accuracy": card.accuracy,
        "Cohen's kappa": card.kappa,
        "MAE": card.mae,
        "bias": card.bias,
        "rank correlation": card.rank_correlation,
    }
    if known := [f"{name} {figure(value)}" for name, value in beside.items() if value is not None]:
        lines.append(("Also", ", ".join(known)))
    return lines


def _rows_text(summary: RunSummary) -> str:
    extras = {"not applicable": summary.not_applicable, "resumed": summary.resumed, "reused": summary.reused}
    others = "".join(f", {count:,} {what}" for what, count in extras.items() if count)
    return f"{summary.judged:,} of {summary.rows:,} judged, {summary.failed:,} failed{others}"
