"""The score and the figures beside it, from scikit-learn, for rows that all have a verdict."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr
from sklearn import metrics

from judgeflow.score.agreement import Floats, Graded, label_names
from judgeflow.score.scorecard import Confusion, LabelScore

Figures = tuple[float | None, dict[str, Any]]


def number_figures(judged: Graded) -> Figures:
    """RMSE, and the scorecard's fields for numbers. A positive bias is a judge that rates too high."""
    truth, verdicts = judged.truth, judged.verdicts
    varied = np.ptp(truth) > 0 and np.ptp(verdicts) > 0
    return float(metrics.root_mean_squared_error(truth, verdicts)), {
        "baseline": float(truth.std()),
        "baseline_guess": f"{truth.mean():.4g}",
        "mae": float(metrics.mean_absolute_error(truth, verdicts)),
        "bias": float(np.mean(verdicts - truth)),
        "rank_correlation": float(spearmanr(truth, verdicts).statistic) if varied else None,
    }


def class_figures(judged: Graded) -> Figures:
    """Macro F1, and the scorecard's fields for labels."""
    names = label_names(judged.scale)
    measure = _label_sets if judged.scale.output == "multi_label" else _classes
    columns, figures = measure(judged)
    per_label = [
        LabelScore(label=name, precision=_defined(precision), recall=_defined(recall), f1=f1, support=int(support))
        for name, precision, recall, f1, support in zip(names, *columns, strict=True)
        if not np.isnan(f1)
    ]
    f1, support = columns[2:]
    if support.any():
        commonest = int(support.argmax())
        figures["baseline"] = 2 * support[commonest] / (support[commonest] + len(judged)) / np.count_nonzero(support)
        figures["baseline_guess"] = names[commonest]
    return (float(np.nanmean(f1)) if per_label else None), {"per_label": per_label, **figures}


def _classes(judged: Graded) -> tuple[tuple[Floats, ...], dict[str, Any]]:
    names = label_names(judged.scale)
    counts = np.bincount(judged.truth * len(names) + judged.verdicts, minlength=len(names) ** 2).reshape(len(names), -1)
    # scikit-learn gets each cell once, weighted by its rows: the same figures at a cost that does not grow.
    truth, verdicts = np.nonzero(counts)
    weights = counts[truth, verdicts]
    seen = np.union1d(truth, verdicts)
    kappa = metrics.cohen_kappa_score(truth, verdicts, sample_weight=weights) if len(seen) > 1 else None
    return _per_label(truth, verdicts, weights, len(names)), {
        "confusion": Confusion(labels=[names[code] for code in seen], counts=counts[np.ix_(seen, seen)].tolist()),
        "accuracy": float(counts.trace() / len(judged)),
        "kappa": kappa,
    }


def _label_sets(judged: Graded) -> tuple[tuple[Floats, ...], dict[str, Any]]:
    hits = np.count_nonzero(judged.truth & judged.verdicts, axis=0)
    misses, alarms = (np.count_nonzero(flags, axis=0) - hits for flags in (judged.truth, judged.verdicts))
    # Each label's hits, misses and false alarms become three weighted cells, against one more class for "absent".
    labels, absent = np.arange(len(hits)), np.full(len(hits), len(hits))
    truth, verdicts = np.r_[labels, labels, absent, len(hits)], np.r_[labels, absent, labels, len(hits)]
    exact = float(np.all(judged.truth == judged.verdicts, axis=1).mean())
    return _per_label(truth, verdicts, np.r_[hits, misses, alarms, 1], len(hits)), {"accuracy": exact}


def _per_label(truth: NDArray[Any], verdicts: NDArray[Any], weights: NDArray[Any], labels: int) -> tuple[Floats, ...]:
    """Precision, recall, F1 and support of each label; NaN where undefined."""
    return tuple(
        metrics.precision_recall_fscore_support(
            truth, verdicts, labels=np.arange(labels), sample_weight=weights, average=None, zero_division=np.nan
        )
    )


def _defined(figure: float) -> float | None:
    return None if np.isnan(figure) else float(figure)
