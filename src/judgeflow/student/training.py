"""Train a student. Every choice is made on the training rows' out-of-fold scores; no test row is seen."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.linear_model import LinearRegression, LogisticRegression

from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import Ints, encode, label_names
from judgeflow.score.splits import split_rows
from judgeflow.student.members import fit_members, standardised, usual_range
from judgeflow.student.model import Calibration, Model, chances, chosen, decide, on_scale
from judgeflow.student.promise import agree
from judgeflow.student.views import MEASURES, Views

FOLDS = 5
# Times the root of the rows, as chance gains grow. It drops members that help only by chance, and keeps a student
# that made no mistake on a few rows from being certain.
WEIGHT_COST = 0.12
MIXES = (0, 0.25, 0.5, 0.75, 1)
# The usual lean comes first, and gives way only to one that is clearly better.
LEANS = (0.6, 0.4, 0.8, 0.2, 1, 0)
CLEAR_GAIN = 0.01
NEVER = -30.0
SURENESS_BINS = 12
Array = NDArray[Any]
Layer = tuple[Array, Array]


@dataclass(frozen=True)
class Trained:
    """`confidence` is each training row's when it was left out; `choices` says what cross-validation chose."""

    model: Model
    confidence: Array
    choices: dict[str, str]


def train(scale: Scale, views: Views, table: pa.Table) -> Trained:
    """`table` has each row's `label`, `group` and `content_hash`."""
    truth = targets(scale, table["label"])
    folds = [fold for fold in split_rows(scale, table, [1] * FOLDS) if len(fold)]
    if len(folds) < 2 or max(map(len, folds)) > len(table) / 2:
        # One group holds most rows, so folds by group would leave too little to learn from.
        folds = [np.arange(start, len(table), FOLDS) for start in range(FOLDS)]
    centred = (truth - truth.mean(axis=0)).astype(np.float32)
    fitted = list(fit_members(views, centred, folds))
    unseen = np.stack([member.unseen for member in fitted], axis=-1).astype(float)
    shares = _shares(scale, unseen, truth)
    scores = unseen @ shares
    bounds = usual_range(views.vectors[MEASURES])
    calibration, logits, how = _calibrate(scale, scores, np.clip(views.vectors[MEASURES], *bounds), truth, folds)
    members, choices = {}, {}
    sway = shares * unseen.std(axis=(0, 1))
    for fit, share, part in zip(fitted, shares, sway / (sway.sum() or 1), strict=True):
        choices[fit.name] = f"{part:.0%} of the score, penalty {fit.penalty:g}" if share else "not used"
        if share:
            members[fit.name] = replace(fit.member, weights=fit.member.weights * np.float32(share))
    confidence = decide(scale, logits, calibration).confidence
    return Trained(Model(scale, members, *bounds, calibration), confidence, {**choices, "calibration": how})


def targets(scale: Scale, labels: pa.ChunkedArray) -> Array:
    """A column of 0 and 1 for each label, or one column of numbers."""
    coded = encode(scale, labels)
    if scale.is_numeric:
        return coded[:, None]
    return coded.astype(float) if scale.output == "multi_label" else np.eye(len(label_names(scale)))[coded]


def _loss(scale: Scale, logits: Array, truth: Array) -> float:
    if scale.is_numeric:
        return float(np.square(logits - truth).sum())
    total = np.logaddexp(0, logits) if scale.output == "multi_label" else logsumexp(logits, axis=1)
    return float(total.sum() - (logits * truth).sum())


def _blend(scale: Scale, scores: Array, truth: Array) -> Layer:
    """One weight for each member, none negative, and a bias for each label: what predicts the labels best."""
    count, cost = scores.shape[-1], WEIGHT_COST * len(truth) ** 0.5

    def loss(point: Array) -> tuple[float, Array]:
        logits = scores @ point[:count] + point[count:]
        slope = chances(scale, logits) - truth
        gradient = np.r_[np.tensordot(slope, scores) + cost, slope.sum(axis=0)]
        penalty = cost * point[:count].sum() + 0.01 * point @ point
        return _loss(scale, logits, truth) + penalty, gradient + 0.02 * point

    limits = [(0, None)] * count + [(None, None)] * truth.shape[1]
    best = minimize(loss, np.r_[np.ones(count), np.zeros(truth.shape[1])], jac=True, bounds=limits).x
    return best[:count], best[count:]


def _shares(scale: Scale, unseen: Array, truth: Array) -> Array:
    if scale.is_numeric:
        shares = LinearRegression(positive=True).fit(unseen[:, 0], truth[:, 0]).coef_
    else:
        shares = _blend(scale, unseen, truth)[0]
    return np.asarray(np.where(shares > 0.02 * shares.sum(), shares, 0))


def _calibrate(
    scale: Scale, scores: Array, measures: Array, truth: Array, folds: Sequence[Ints]
) -> tuple[Calibration, Array, str]:
    """The last layer, its left-out log-odds, and how it was made. Cross-validation mixes a plain and a rich one."""
    labels, inputs = truth.shape[1], np.hstack([scores, measures])

    def scaled(rows: Ints) -> Layer:
        weights = np.zeros((inputs.shape[1], labels))
        if scale.is_numeric:
            weights[0] = 1
            return weights, (truth[rows] - scores[rows]).mean(axis=0)
        (slope,), bias = _blend(scale, scores[rows, :, None], truth[rows])
        weights[:labels] = slope * np.eye(labels)
        return weights, bias

    def logistic(rows: Ints) -> Layer:
        columns, factor = standardised(inputs[rows])
        # The measures have had their say in a member already, so they are held back more than the scores.
        damping = np.r_[np.ones(labels), np.full(measures.shape[1], (10 / measures.shape[1]) ** 0.5)]
        # Newer releases ask for `alpha` in place of `C`, which those for Python 3.11 lack.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            fit = LogisticRegression(C=0.1, max_iter=500).fit(columns * damping, truth[rows].argmax(axis=1))
        weights, bias = np.zeros((inputs.shape[1], labels)), np.full(labels, NEVER)
        two = len(fit.classes_) == 2
        weights[:, fit.classes_] = (np.vstack([-fit.coef_, fit.coef_]) / 2 if two else fit.coef_).T
        weights *= (factor * damping)[:, None]
        bias[fit.classes_] = np.r_[-fit.intercept_, fit.intercept_] / 2 if two else fit.intercept_
        return weights, bias - inputs[rows].mean(axis=0) @ weights

    everything = np.arange(len(truth))
    others = [np.setdiff1d(everything, fold) for fold in folds]

    def left_out(fit: Callable[[Ints], Layer]) -> Array:
        logits = np.empty_like(truth)
        for fold, rest in zip(folds, others, strict=True):
            weights, bias = fit(rest)
            logits[fold] = inputs[fold] @ weights + bias
        return logits

    (weights, bias), logits, how = scaled(everything), left_out(scaled), "one scale for all labels"
    if scale.output in ("boolean", "categorical") and all(truth[rest].any(axis=0).sum() > 1 for rest in others):
        richer = left_out(logistic)
        if part := min(MIXES, key=lambda part: _loss(scale, logits + part * (richer - logits), truth)):
            pairs = zip((weights, bias, logits), (*logistic(everything), richer), strict=True)
            weights, bias, logits = (plain + part * (rich - plain) for plain, rich in pairs)
            how = f"{part:.0%} by logistic regression on all scores and measures"
    if scale.is_numeric:
        favour, sureness = np.zeros(1), _sureness(scale, logits[:, 0], truth[:, 0])
    else:
        favour, sureness = _favour(scale, logits, truth), np.zeros(0)
    return Calibration(weights[:labels], weights[labels:], bias, favour, sureness), logits, how


def _favour(scale: Scale, logits: Array, truth: Array) -> Array:
    """How far to lean towards rare labels, for the best macro F1. A label with no training row is never chosen."""
    rows = truth.sum(axis=0)
    rarity = np.ones(len(rows)) if scale.output == "multi_label" else -np.log(np.maximum(rows, 1))
    # Half the truth is the student's own chances: a rare label's few rows alone would make the choice noisy.
    likely = (truth + chances(scale, logits)) / 2

    def macro_f1(favour: Array) -> float:
        flags = chosen(scale, logits + favour)
        return float(np.mean((flags * likely).sum(axis=0) / (flags + likely + 1e-9).sum(axis=0)))

    favours = [np.where(rows, lean * rarity, 2 * NEVER) for lean in LEANS]
    best = max(map(macro_f1, favours))
    return next(favour for favour in favours if macro_f1(favour) >= best - CLEAR_GAIN)


def _sureness(scale: Scale, predicted: Array, truth: Array) -> Array:
    agreed = agree(scale, truth, on_scale(scale, predicted))
    edges = np.unique(np.quantile(predicted, np.linspace(0, 1, min(SURENESS_BINS, len(truth) // 30) + 1)[1:-1]))
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    rows = np.bincount(bins)
    return np.array([np.bincount(bins, predicted) / rows, (np.bincount(bins, agreed) + 0.5) / (rows + 1)])
