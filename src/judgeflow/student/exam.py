"""Figures of a student on its test rows, beside its teacher's and the trivial baseline's."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from judgeflow.metrics.scale import Scale
from judgeflow.runs.record import RunSummary
from judgeflow.runs.wording import SCORE_NAMES, figure, score_text
from judgeflow.score.agreement import Flags, present
from judgeflow.score.scorecard import Score, Scorecard
from judgeflow.student.card import Contender
from judgeflow.student.training import targets

BANDS = 10


def auc(scale: Scale, labels: pa.ChunkedArray, scores: NDArray[Any]) -> float | None:
    """The chance that a row with a label scores above a row without it, averaged over the labels.

    1 is best and 0.5 is chance. None for numbers, and where no label is both present and absent.
    """
    if scale.is_numeric:
        return None
    truth = targets(scale, labels)
    varied = [place for place, column in enumerate(truth.T) if 0 < column.sum() < len(column)]
    return float(np.mean([roc_auc_score(truth[:, place], scores[:, place]) for place in varied])) if varied else None


def reliability(confidence: NDArray[Any], agreed: Flags) -> list[tuple[float, float, int]]:
    """For each tenth of confidence that holds rows: its mean confidence, its share of agreement and its rows."""
    bands = np.minimum((confidence * BANDS).astype(int), BANDS - 1)
    inside = [bands == band for band in np.unique(bands)]
    return [(float(confidence[rows].mean()), float(agreed[rows].mean()), int(rows.sum())) for rows in inside]


def calibration_error(bands: list[tuple[float, float, int]]) -> float:
    """The mean gap between confidence and agreement; 0 is best.

    Ten answers given with confidence 0.9, of which seven are right, have an error of 0.2.
    """
    return sum(abs(confidence - share) * rows for confidence, share, rows in bands) / sum(band[2] for band in bands)


def teacher_contender(scale: Scale, test: pa.Table, run: RunSummary, is_reference: bool) -> Contender:
    """`test` has the teacher's values in `teacher`. Its failures count as wrong, as in every comparison."""
    reason = "It made the test labels." if is_reference else "It was trained on the test rows."
    score, area = Score(name=scale.score_name, value=None, low=None, high=None, rows=len(test), reason=reason), None
    if run.scorecard and not is_reference:
        score, answered = run.scorecard.ranked, test.filter(present(test["teacher"]))
        area = auc(scale, answered["label"], targets(scale, answered["teacher"]))
    # Rows taken from another attempt or run took none of this one's time.
    is_timed = run.seconds and not (run.resumed or run.reused)
    return Contender(
        role="Teacher",
        name=f"{run.model}{', which made the test labels' if is_reference else ''}",
        score=score,
        auc=area,
        rows_per_second=run.rows / run.seconds if is_timed and run.seconds else None,
        cost_per_thousand=None if run.usage.cost is None or run.reused else 1000 * run.usage.cost / run.rows,
    )


def baseline_contender(scale: Scale, card: Scorecard) -> Contender:
    score = Score(name=scale.score_name, value=card.baseline, low=None, high=None, rows=card.score.rows)
    name = f"always {card.baseline_guess}"
    return Contender(role="Baseline", name=name, score=score, auc=None if scale.is_numeric else 0.5)


def refusal(scale: Scale, card: Scorecard, labels: pa.ChunkedArray, values: pa.ChunkedArray) -> str | None:
    """Why the test rows do not show that the student learned anything; None if they do."""
    score, remedy = card.ranked, "Train it on more or cleaner labels, and test it on more rows."
    if score.low is None or score.high is None or card.baseline is None:
        return f"It has no score on the test rows. {score.reason or remedy}"
    bar, guess = card.baseline, f"always answering {card.baseline_guess}"
    # Macro F1 rewards variety, so random answers can score above a constant one.
    if not scale.is_numeric and (chance := _by_chance(targets(scale, labels), targets(scale, values))) > bar:
        bar, guess = chance, f"giving its answers to random rows (always {card.baseline_guess}: {figure(bar)})"
    if score.high < bar if scale.is_numeric else score.low > bar:
        return None
    return (
        f"Its {SCORE_NAMES[score.name]} of {score_text(score)} does not clearly beat the trivial baseline: "
        f"{figure(bar)}, from {guess}. {remedy}"
    )


def _by_chance(truth: NDArray[Any], answers: NDArray[Any]) -> float:
    """The macro F1 to expect if the same answers were shuffled among the rows."""
    true, given = truth.mean(axis=0), answers.mean(axis=0)
    seen = true + given > 0
    return float(np.mean(2 * true[seen] * given[seen] / (true + given)[seen]))
