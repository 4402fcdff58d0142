"""A tuning run in words, the same in the terminal and in Prefect."""

from judgeflow.runs.wording import SCORE_NAMES, counted, figure, spend_text
from judgeflow.tune.record import TuneSummary


def tuning_facts(summary: TuneSummary) -> list[tuple[str, str]]:
    """Pairs of heading and text, the most wanted first."""
    split = ("Rows", "{train:,} train, {validation:,} validation, {held_out:,} held out".format(**summary.split))
    if not summary.search:
        note = "No calls were made. The estimate spends the whole budget, at the original prompt's length."
        return [split, ("Estimate", spend_text(summary.usage)), ("", note)]
    lines = [("Recommended" if summary.recommended else "No change", summary.advice)]
    if comparison := summary.comparison:
        change = comparison.difference
        scores = f"{figure(comparison.base)} → {figure(comparison.new)} on {counted(comparison.rows, 'held-out row')}"
        interval = f"95% interval {change.low:+.3f} to {change.high:+.3f}, p = {comparison.p_better:.4f}"
        lines += [(SCORE_NAMES[comparison.name], scores), ("Change", f"{change.value:+.3f} ({interval})")]
        if comparison.failed_base or comparison.failed_new:
            lines.append(("Failed", f"{comparison.failed_base:,} → {comparison.failed_new:,} rows, counted as wrong"))
    kept = sum(proposal.fate == "kept" for proposal in summary.search.rounds)
    lines += [
        split,
        ("Search", f"{counted(len(summary.search.rounds), 'proposal')} by {summary.proposer}, {kept} kept"),
    ]
    if summary.notes_given:
        lines.append(
            ("Feedback", f"The proposer saw {summary.notes_shown:,} of {counted(summary.notes_given, 'note')}")
        )
    return [*lines, ("Cost", spend_text(summary.usage))]
