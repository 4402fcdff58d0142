"""A tuning run in words, the same in the terminal and in Prefect."""

from judgeflow.compare.wording import difference_text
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
        scores = f"{figure(comparison.base)} → {figure(comparison.new)} on {counted(comparison.rows, 'held-out row')}"
        lines += [(SCORE_NAMES[comparison.name], scores), ("Difference", difference_text(comparison))]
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
