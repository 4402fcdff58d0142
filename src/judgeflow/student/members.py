"""Fit a student's members: one ridge regression for each view, with its penalty chosen by cross-validation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from sklearn.linear_model import Ridge

from judgeflow.score.agreement import Ints
from judgeflow.student.encoder import Floats
from judgeflow.student.model import NGRAMS, Kernel, TfIdf, count_ngrams
from judgeflow.student.views import MEASURES, Views

PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
# Both bound the cost of judging a row, and keep training time linear in the rows.
MAX_LANDMARKS = 2000
MAX_NGRAMS = 100_000
OUTLIER_DEVIATIONS = 4
NO_WEIGHTS = np.zeros(0, dtype=np.float32)


@dataclass(frozen=True)
class Fitted:
    """`unseen` has each training row's scores from the fit that left its fold out."""

    name: str
    member: Kernel | TfIdf
    penalty: float
    unseen: Floats


def fit_members(views: Views, targets: Floats, folds: Sequence[Ints]) -> Iterator[Fitted]:
    """`targets` is centred, with a column for each label or one for the number."""
    for view, vectors in views.vectors.items():
        yield _fit_kernel(view, vectors, targets, folds)
    for view, texts in views.texts.items():
        for kind in NGRAMS:
            if (counts := count_ngrams(kind, texts)).nnz:
                yield _fit_tfidf(f"{kind} of {view}", counts, targets, folds)


def usual_range(vectors: Floats) -> tuple[Floats, Floats]:
    """Values are clipped to this, so that one odd measure cannot decide a row."""
    mean, reach = vectors.mean(axis=0), OUTLIER_DEVIATIONS * vectors.std(axis=0)
    return mean - reach, mean + reach


def standardised(vectors: Floats) -> tuple[Floats, Floats]:
    """The columns with mean 0 and deviation 1, and what each was multiplied by: 0 for a constant one."""
    spread = vectors.std(axis=0)
    factor = (spread > 1e-5) / np.maximum(spread, 1e-5)
    return (vectors - vectors.mean(axis=0)) * factor, factor


def _fit_kernel(view: str, vectors: Floats, targets: Floats, folds: Sequence[Ints]) -> Fitted:
    """Kernel ridge regression with a Gaussian kernel, on at most MAX_LANDMARKS rows as its basis (Nyström)."""
    stretch = np.ones(vectors.shape[1], dtype=np.float32)
    if view == MEASURES:
        # Most measures say nothing about any one metric, so each counts by how far it goes with the labels.
        columns, factor = standardised(vectors)
        relevance = np.abs(columns.T @ standardised(targets)[0]).max(axis=1) / len(targets)
        stretch = factor * (relevance + 0.01)
    # Two rows picked at random are then 1 apart, on average.
    stretch = stretch / np.sqrt(max(2 * (vectors * stretch).var(axis=0).sum(), 1e-4))
    kernel = Kernel(*usual_range(vectors), stretch.astype(np.float32), NO_WEIGHTS, NO_WEIGHTS)
    distinct = np.unique(vectors, axis=0)
    basis = distinct[np.random.default_rng(0).permutation(len(distinct))[:MAX_LANDMARKS]]
    kernel = replace(kernel, landmarks=kernel.placed(basis))
    # The jitter keeps near-duplicate landmarks from making the matrix singular.
    root = cholesky(kernel.features(basis).astype(float) + 1e-2 * np.eye(len(basis)), lower=True).astype(np.float32)

    # A fit needs only these sums, and leaving a fold out is a subtraction.
    grams = np.zeros((len(folds), len(basis), len(basis)), dtype=np.float32)
    moments = np.zeros((len(folds), len(basis), targets.shape[1]), dtype=np.float32)
    for number, fold in enumerate(folds):
        for rows in _chunks(fold):
            whitened = solve_triangular(root, kernel.features(vectors[rows]).T, lower=True, check_finite=False)
            grams[number] += whitened @ whitened.T
            moments[number] += whitened @ targets[rows]
    gram, moment = grams.sum(axis=0), moments.sum(axis=0)

    def solved(penalty: float, gram: Floats, moment: Floats) -> Floats:
        factor = cho_factor(gram + penalty * np.eye(len(gram), dtype=np.float32), check_finite=False)
        weights = cho_solve(factor, moment, check_finite=False)
        return np.asarray(solve_triangular(root, weights, lower=True, trans="T", check_finite=False))

    def left_out(penalty: float, number: int) -> Floats:
        weights = solved(penalty, gram - grams[number], moment - moments[number])
        return np.concatenate([kernel.features(vectors[rows]) @ weights for rows in _chunks(folds[number])])

    penalty, unseen = _best_penalty(left_out, targets, folds)
    name = view if view == MEASURES else f"meaning of {view}"
    return Fitted(name, replace(kernel, weights=solved(penalty, gram, moment)), penalty, unseen)


def _chunks(rows: Ints) -> list[Ints]:
    """A row's nearness to every landmark takes 8 kB, so few are held at once."""
    return np.array_split(rows, len(rows) // MAX_LANDMARKS + 1)


def _fit_tfidf(name: str, counts: Any, targets: Floats, folds: Sequence[Ints]) -> Fitted:
    rows_with = np.bincount(counts.indices)
    seen = np.flatnonzero(rows_with)
    columns = np.sort(seen[np.argsort(-rows_with[seen], kind="stable")[:MAX_NGRAMS]])
    idf = 1 + np.log((1 + len(targets)) / (1 + rows_with[columns]))
    tfidf = TfIdf(columns, idf.astype(np.float32), NO_WEIGHTS)
    features = tfidf.features(counts)

    def solved(penalty: float, rows: Ints) -> Floats:
        ridge = Ridge(penalty, fit_intercept=False, solver="sparse_cg", tol=0.02).fit(features[rows], targets[rows])
        return np.asarray(ridge.coef_.reshape(targets.shape[1], -1).T, dtype=np.float32)

    def left_out(penalty: float, number: int) -> Floats:
        others = np.concatenate([*folds[:number], *folds[number + 1 :]])
        return np.asarray(features[folds[number]] @ solved(penalty, others))

    penalty, unseen = _best_penalty(left_out, targets, folds)
    return Fitted(name, replace(tfidf, weights=solved(penalty, np.arange(len(targets)))), penalty, unseen)


def _best_penalty(
    left_out: Callable[[float, int], Floats], targets: Floats, folds: Sequence[Ints]
) -> tuple[float, Floats]:
    """The penalty with the least squared error on left-out rows, found by walking downhill from the middle."""

    @cache
    def unseen(place: int) -> Floats:
        scores = np.empty_like(targets)
        for number, fold in enumerate(folds):
            scores[fold] = left_out(PENALTIES[place], number)
        return scores

    def error(place: int) -> float:
        return float(np.square(unseen(place) - targets).sum()) if 0 <= place < len(PENALTIES) else np.inf

    best = len(PENALTIES) // 2
    for step in (-1, 1):
        while error(best + step) < error(best):
            best += step
    return PENALTIES[best], unseen(best)
