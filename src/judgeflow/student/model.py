"""A trained student: a few ridge regressions on different views of a row, added up and calibrated.

It is nothing but arrays of numbers, so loading one runs no code.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from judgeflow.metrics.scale import Scale, Value
from judgeflow.student.encoder import Floats
from judgeflow.student.views import MEASURES, Views

HASHED_COLUMNS = 2**20
NGRAMS: dict[str, dict[str, Any]] = {
    "words": {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)},
    "letters": {"analyzer": "char_wb", "ngram_range": (3, 5)},
}


@dataclass(frozen=True)
class Kernel:
    """Scores a vector by how near it is to remembered training rows."""

    low: Floats
    high: Floats
    stretch: Floats
    landmarks: Floats
    weights: Floats

    def placed(self, vectors: Floats) -> Floats:
        return np.asarray((np.clip(vectors, self.low, self.high) - self.low) * self.stretch)

    def features(self, vectors: Floats) -> Floats:
        centre = self.landmarks.mean(axis=0)
        points, landmarks = self.placed(vectors) - centre, self.landmarks - centre
        nearness = 2 * points @ landmarks.T
        nearness -= np.square(points).sum(axis=1, keepdims=True)
        nearness -= np.square(landmarks).sum(axis=1)
        return np.asarray(np.exp(nearness, out=nearness))


@dataclass(frozen=True)
class TfIdf:
    """Scores a text by its n-grams. They are hashed, so the model holds none of the training text."""

    columns: NDArray[np.int64]
    idf: Floats
    weights: Floats

    def features(self, counts: Any) -> Any:
        from sklearn.preprocessing import normalize

        kept = counts[:, self.columns]
        kept.data = (1 + np.log(kept.data)) * self.idf[kept.indices]
        return normalize(kept, copy=False)


def count_ngrams(kind: str, texts: list[str]) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    counter = HashingVectorizer(
        n_features=HASHED_COLUMNS, alternate_sign=False, norm=None, dtype=np.float32, **NGRAMS[kind]
    )
    return counter.transform(texts)


@dataclass(frozen=True)
class Calibration:
    """Turns the members' sum into log-odds, or into a number."""

    by_score: NDArray[Any]
    by_measure: NDArray[Any]
    bias: NDArray[Any]
    favour: NDArray[Any]
    """Added to the log-odds when choosing, since macro F1 values rare labels more than their odds do."""
    sureness: NDArray[Any]
    """For numbers: predictions, above how often each agreed with the label in cross-validation."""


@dataclass(frozen=True)
class Predictions:
    """`confidence` is the chance that the value agrees with the label. `scores` has each label's chance."""

    values: list[Value]
    confidence: NDArray[np.float64]
    scores: NDArray[np.float64]

    @classmethod
    def concatenate(cls, parts: Sequence["Predictions"]) -> "Predictions":
        confidence, scores = zip(*((part.confidence, part.scores) for part in parts), strict=True)
        return cls([value for part in parts for value in part.values], np.hstack(confidence), np.vstack(scores))


@dataclass(frozen=True)
class Model:
    """A member's name is its kind and its view: `meaning of output`, `words of input`, or `measures`."""

    scale: Scale
    members: dict[str, Kernel | TfIdf]
    measures_low: Floats
    measures_high: Floats
    calibration: Calibration

    def predict(self, views: Views) -> Predictions:
        calibration = self.calibration
        total = np.zeros((len(views), len(calibration.bias)))
        for name, member in self.members.items():
            kind, _, view = name.rpartition(" of ")
            seen = views.vectors[view] if isinstance(member, Kernel) else count_ngrams(kind, views.texts[view])
            total += member.features(seen) @ member.weights
        measures = np.clip(views.vectors[MEASURES], self.measures_low, self.measures_high)
        logits = total @ calibration.by_score + measures @ calibration.by_measure + calibration.bias
        return decide(self.scale, logits, calibration)

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {"model/low": self.measures_low, "model/high": self.measures_high}
        for name, part in (*self.members.items(), ("calibration", self.calibration)):
            arrays |= {f"{name}/{field.name}": getattr(part, field.name) for field in fields(part)}
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, scale: Scale, content: bytes) -> "Model":
        parts: dict[str, dict[str, Any]] = {}
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            for key in arrays:
                name, field = key.split("/")
                parts.setdefault(name, {})[field] = arrays[key]
        bounds, calibration = parts.pop("model"), Calibration(**parts.pop("calibration"))
        members = {name: TfIdf(**part) if "idf" in part else Kernel(**part) for name, part in parts.items()}
        return cls(scale, members, bounds["low"], bounds["high"], calibration)


def chances(scale: Scale, logits: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(expit(logits) if scale.output == "multi_label" else softmax(logits, axis=1))


def chosen(scale: Scale, logits: NDArray[Any]) -> NDArray[np.bool_]:
    """A flag for each label that the log-odds choose."""
    if scale.output == "multi_label":
        return logits > 0
    return np.asarray(np.arange(logits.shape[1]) == logits.argmax(axis=1)[:, None])


def on_scale(scale: Scale, numbers: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(np.clip(numbers, *scale.bounds).round(4 if scale.output == "percentage" else 0))


def decide(scale: Scale, logits: NDArray[Any], calibration: Calibration) -> Predictions:
    values: list[Value]
    if scale.is_numeric:
        numbers = on_scale(scale, logits[:, 0])
        values = (numbers if scale.output == "percentage" else numbers.astype(int)).tolist()
        return Predictions(values, np.interp(logits[:, 0], *calibration.sureness), logits)
    scores, flags = chances(scale, logits), chosen(scale, logits + calibration.favour)
    if scale.output == "multi_label":
        values = [[scale.labels[place] for place in np.flatnonzero(row)] for row in flags]
        return Predictions(values, np.where(flags, scores, 1 - scores).prod(axis=1), scores)
    labels: tuple[Value, ...] = scale.labels or (True, False)
    return Predictions([labels[place] for place in flags.argmax(axis=1)], scores[flags], scores)
