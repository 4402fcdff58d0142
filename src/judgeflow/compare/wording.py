"""A comparison in words, the same in the terminal and on its page."""

from judgeflow.compare.comparison import Change, Comparison
from judgeflow.runs.wording import SCORE_NAMES, counted

MEASURE_NAMES = {**SCORE_NAMES, "ok_rate": "No attention needed"}


def signed(value: float) -> str:
    return f"{value:+z.3f}"


def difference_text(found: Comparison) -> str:
    difference = found.difference
    return f"{signed(difference.value)} (95% interval {signed(difference.low)} to {signed(difference.high)})"


def unit(found: Comparison) -> str:
    return "case" if found.name == "ok_rate" else "row"


def verdict_text(found: Comparison) -> str:
    """One or two sentences on what the test showed, or could have shown."""
    if found.verdict != "inconclusive":
        p_value = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.3f}"
        return f"The new run is {found.verdict} ({p_value})."
    rows, text = (
        counted(found.rows, unit(found)),
        f"Inconclusive: no change was shown (p = {found.p_worse:.3f} for worse).",
    )
    if found.detectable_drop is None:
        return f"{text} With {rows}, even a large drop could go unseen."
    change = "rise in RMSE" if found.name == "rmse" else "drop"
    return f"{text} With {rows}, a {change} of {found.detectable_drop:.3f} would be caught four times in five."


def change_text(change: Change) -> str:
    return f"{change.what}: {change.base} → {change.new}"
