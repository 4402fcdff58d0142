"""Score a judge's verdicts against the labels."""

import pyarrow as pa

from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import Graded, gradable
from judgeflow.score.figures import class_figures, number_figures
from judgeflow.score.intervals import f1_interval, rmse_interval
from judgeflow.score.scorecard import Score, Scorecard
from judgeflow.score.tally import labels_seen, macro_f1, rmse, tally

COLUMNS = ("value", "label", "status", "group")


def score_verdicts(scale: Scale, table: pa.Table) -> Scorecard | None:
    """Macro F1 (1 is best, 0 worst) or RMSE (0 is best), with its interval, the baseline and the side figures.

    `table` has `value`, `label`, `status` and, if rows are related, `group`. Rows with no label and
    `not_applicable` rows are left out; with no other rows the result is None. Failed rows are left out of
    `score`, and count as wrong in `with_failures`.

    Truth cat, dog, cat, bird against cat, cat, cat, bird has F1 0.8 for cat, 0 for dog and 1 for bird: 0.6.
    """
    table = table.select([name for name in COLUMNS if name in table.column_names])
    counted = gradable(table)
    if not counted.any():
        return None
    graded = Graded.of(scale, table.filter(counted))
    judged = graded.judged()
    with_failures = score_of(graded) if graded.failed.any() else None
    if not len(judged):
        return Scorecard(score=_undefined(judged, "No labelled row got a verdict."), with_failures=with_failures)
    value, figures = number_figures(judged) if scale.is_numeric else class_figures(judged)
    groups = int(judged.groups.max()) + 1
    return Scorecard(score=score_of(judged, value), with_failures=with_failures, groups=groups, **figures)


def score_of(graded: Graded, value: float | None = None) -> Score:
    """The score and its interval. `value` is scikit-learn's figure, which exists only if no row failed."""
    numeric = graded.scale.is_numeric
    if value is None:
        totals = tally(graded).totals()
        if not numeric and not totals.any():
            return _undefined(graded, "Every label and every verdict is [], so there is no label to score.")
        value = float(rmse(totals) if numeric else macro_f1(totals, labels_seen(totals)))
    low, high = rmse_interval(graded) if numeric else f1_interval(graded)
    return Score(
        name=graded.scale.score_name, value=value, low=min(low, value), high=max(high, value), rows=len(graded)
    )


def _undefined(graded: Graded, reason: str) -> Score:
    return Score(name=graded.scale.score_name, value=None, low=None, high=None, rows=len(graded), reason=reason)
