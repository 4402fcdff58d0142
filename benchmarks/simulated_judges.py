"""Simulated labels and judges of every output type, for the statistics benchmarks and tests.

A row is made from uniform random numbers. Rows of one group often share theirs, so they go wrong together.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.special import betaincinv, ndtri

from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import Graded


@dataclass(frozen=True)
class Case:
    name: str
    scale: Scale
    accuracy: float
    """About how often a verdict is right."""
    make: Callable
    """From a source of uniform numbers to labels and verdicts, encoded as the scorer encodes them."""
    group_size: int = 1
    shared: float = 0.0
    """The share of groups whose rows are all alike."""

    def sample(self, rows, rng):
        sizes = rng.integers(1, 2 * self.group_size, rows)
        groups = np.repeat(np.arange(rows), sizes)[:rows]
        alike = (rng.random(groups[-1] + 1) < self.shared)[groups]
        source = np.where(alike, np.searchsorted(groups, groups), np.arange(rows))
        truth, verdicts = self.make(lambda *shape: rng.random((rows, *shape))[source])
        return Graded(self.scale, truth, verdicts, np.zeros(rows, dtype=bool), groups)

    def grouped(self, size, shared):
        return replace(self, name=f"{self.name}; groups of {size}, {shared:.0%} alike", group_size=size, shared=shared)


def as_table(graded):
    """The rows as a run's results hold them."""
    scale, names = graded.scale, np.array(graded.scale.labels)

    def column(codes):
        if scale.output == "multi_label":
            return pa.array([names[flags].tolist() for flags in codes], scale.arrow_type)
        values = codes == 0 if scale.output == "boolean" else codes if scale.is_numeric else names[codes]
        return pa.array(values).cast(scale.arrow_type)

    return pa.table(
        {
            "content_hash": pa.array(np.arange(len(graded))).cast(pa.string()),
            "label": column(graded.truth),
            "value": column(graded.verdicts),
            "status": pa.repeat("ok", len(graded)),
            "group": pa.array(graded.groups).cast(pa.string()),
        }
    )


def pick(shares, uniform):
    return np.searchsorted(np.cumsum(shares)[:-1] / np.sum(shares), uniform)


def classes(name, shares, recall):
    """`recall` is one figure, or one for each class. A wrong verdict is any other class."""
    count = len(shares)
    recall = np.broadcast_to(recall, count)

    def make(uniform):
        truth = pick(shares, uniform())
        other = (truth + 1 + (uniform() * (count - 1)).astype(int)) % count
        return truth, np.where(uniform() < recall[truth], truth, other)

    scale = Scale("boolean") if count == 2 else Scale("categorical", tuple(f"c{i}" for i in range(count)))
    accuracy = float(np.average(recall, weights=shares))
    return Case(f"{name}, {accuracy:.0%} right", scale, accuracy, make)


def label_sets(name, shares, recall):
    """Each label has as many false alarms as misses."""
    shares = np.asarray(shares)

    def make(uniform):
        truth, luck = uniform(len(shares)) < shares, uniform(len(shares))
        return truth, np.where(truth, luck < recall, luck < (1 - recall) * shares / (1 - shares))

    accuracy = float(np.average(np.broadcast_to(recall, len(shares)), weights=shares))
    scale = Scale("multi_label", tuple(f"c{i}" for i in range(len(shares))))
    return Case(f"{name}, {accuracy:.0%} found", scale, accuracy, make)


def whole_numbers(name, scale, shares, accuracy):
    """A wrong verdict is off by one, or less often by two or three."""
    low, high = scale.bounds

    def make(uniform):
        truth = low + pick(shares, uniform())
        off = (1 + pick([0.75, 0.2, 0.05], uniform())) * np.where(uniform() < 0.5, 1, -1)
        off = np.where((truth + off < low) | (truth + off > high), -off, off)
        return truth * 1.0, np.clip(truth + off * (uniform() > accuracy), low, high) * 1.0

    return Case(f"{name}, {accuracy:.0%} right", scale, accuracy, make)


def fractions(noise, blunders=0.0):
    """A blunder is a verdict drawn at random."""
    labels = betaincinv(1.5, 0.7, np.linspace(0.001, 0.999, 200))

    def make(uniform):
        truth = labels[(uniform() * len(labels)).astype(int)]
        return truth, np.where(uniform() < blunders, uniform(), np.clip(truth + noise * ndtri(uniform()), 0, 1))

    name = f"noise {noise}" + (f", {blunders:.0%} blunders" if blunders else "")
    return Case(name, Scale("percentage"), 1 - 2 * noise, make)


SKEWED = [63, 18, 14, 5]
LONG_TAIL = 1 / np.arange(1, 21)
INTENTS = np.geomspace(0.24, 0.006, 48)
RATING, RATINGS = Scale("discrete", range=(1, 4)), [1, 6, 17, 76]
COUNTS = [9, 19, 22, 19, 13, 8, 5, 2, 1, 1, 1]

INDEPENDENT = [
    *(classes("even", [50, 50], recall) for recall in (0.6, 0.85, 0.97, 0.995)),
    *(classes("10% class", [10, 90], recall) for recall in (0.8, (0.5, 0.95), 0.97)),
    *(classes("3% class", [3, 97], recall) for recall in (0.9, (0.8, 0.995))),
    *(classes("4 classes, one 5%", SKEWED, recall) for recall in (0.6, (0.95, 0.8, 0.8, 0.2), 0.97)),
    *(classes("10 even classes", [1] * 10, recall) for recall in (0.3, 0.8, 0.97)),
    *(classes("20 classes, long tail", LONG_TAIL, recall) for recall in (0.7, np.linspace(0.95, 0.4, 20), 0.99)),
    *(label_sets("5 labels, one 3%", [0.5, 0.3, 0.2, 0.1, 0.03], recall) for recall in (0.7, 0.9, 0.98)),
    *(label_sets("48 labels", INTENTS, recall) for recall in (0.6, np.linspace(0.95, 0.5, 48), 0.98)),
    *(whole_numbers("0 to 10", Scale("count"), COUNTS, accuracy) for accuracy in (0.3, 0.8, 0.97)),
    *(whole_numbers("1 to 4, one 1%", RATING, RATINGS, accuracy) for accuracy in (0.5, 0.85, 0.97)),
    fractions(0.2),
    fractions(0.1, 0.1),
    fractions(0.02),
    fractions(0.02, 0.03),
]
GROUPED = [
    classes("even", [50, 50], 0.8).grouped(5, 0.5),
    classes("even", [50, 50], 0.8).grouped(5, 0.0),
    classes("even", [50, 50], 0.97).grouped(10, 1.0),
    classes("4 classes, one 5%", SKEWED, 0.8).grouped(3, 0.5),
    label_sets("5 labels, one 3%", [0.5, 0.3, 0.2, 0.1, 0.03], 0.8).grouped(3, 0.5),
    whole_numbers("0 to 10", Scale("count"), COUNTS, 0.5).grouped(3, 0.5),
    whole_numbers("1 to 4, one 1%", RATING, RATINGS, 0.97).grouped(5, 1.0),
    fractions(0.15).grouped(5, 0.5),
]
CASES = INDEPENDENT + GROUPED
