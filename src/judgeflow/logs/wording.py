"""An import and a test on logs in words, for the terminal and the Prefect UI."""

from typing import Any

from judgeflow.logs.findings import METHOD_NAMES, Findings, RollUp
from judgeflow.logs.receipt import Receipt
from judgeflow.logs.stream import Counts
from judgeflow.runs.wording import counted
from judgeflow.score.scorecard import Estimate

MOST_RATES = 6


def counts_text(counts: Counts) -> str:
    spans = counts.spans
    return (
        f"traces {counts.traces:,}, sessions {counts.sessions:,}; spans: {spans.llm:,} LLM, {spans.tool:,} tool, "
        f"{spans.retriever:,} retriever, {spans.other:,} other"
    )


def receipt_facts(receipt: Receipt) -> list[tuple[str, str]]:
    before = f" ({receipt.already_stored:,} of them already stored)" if receipt.already_stored else ""
    added = Counts(traces=receipt.traces, sessions=receipt.sessions, spans=receipt.spans)
    is_nothing = added == Counts() and receipt.kept == receipt.already_stored
    lines = [
        ("Read", f"{counted(receipt.read, 'span')} = {receipt.kept:,} kept{before} + {receipt.skipped:,} skipped"),
        ("Added", "nothing" if is_nothing else counts_text(added)),
    ]
    return lines if receipt.total == added else [*lines, ("In all", counts_text(receipt.total))]


def logs_facts(details: dict[str, Any]) -> list[tuple[str, str]]:
    """Pairs of heading and text, from a run's `details["logs"]`."""
    findings = Findings.model_validate(details)
    shown = sorted(findings.rates, key=lambda name: -(findings.rates[name].value or 0))[:MOST_RATES]

    def rate_lines(heading: str, rates: dict[str, Estimate], ending: str) -> list[tuple[str, str]]:
        texts = [f"{_estimate(name, rates[name], findings.is_share)}, {ending}" for name in shown if name in rates]
        return [("" if place else heading, text) for place, text in enumerate(texts)]

    judged = next(iter(findings.rates.values())).rows
    lines = rate_lines("As judged", findings.rates, f"over {counted(judged, findings.unit)}")
    if len(findings.rates) > len(shown):
        lines.append(("", f"These are the commonest of {len(findings.rates)} labels; the report has them all."))
    for correction in findings.corrections:
        method = METHOD_NAMES[correction.method]
        lines += rate_lines("Corrected", correction.rates, f"by {method}")
        lines.append(("", correction.note) if correction.rates else ("Not corrected", f"{method}: {correction.note}"))
    # With one unit to each, a roll-up would only repeat the rate.
    roll_ups = [each for each in findings.roll_ups if each.count < judged]
    lines += [(f"By {each.level}", _rolled(each, shown[0], findings.is_share)) for each in roll_ups]
    if findings.not_applicable:
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in findings.not_applicable.items())
        lines.append(("Not applicable", reasons))
    return lines


def _estimate(name: str, rate: Estimate, is_share: bool) -> str:
    if rate.value is None:
        return f"{name}: undefined"
    value, low, high = (format(number, ".1%" if is_share else ".3f") for number in (rate.value, rate.low, rate.high))
    return f"{name}: {value} (95% interval {low} to {high})"


def _rolled(rolled: RollUp, name: str, is_share: bool) -> str:
    among = counted(rolled.count, rolled.level)
    if not is_share:
        return f"mean {rolled.mean[name]:.3f} over {among}"
    return f"{among}: {rolled.all[name]:,} with {name} in every unit, {rolled.any[name]:,} in at least one"
