"""Verdicts or labels as columns of numbers, whose means are a run's rates."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import Floats, as_floats

Numbers = dict[str, Floats]


def as_numbers(scale: Scale, values: pa.ChunkedArray) -> Numbers:
    """A column for `true`, for each label, or for the `mean`; NaN where there is no value."""
    if not scale.labels:
        return {"mean" if scale.is_numeric else "true": as_floats(values)}
    if scale.output == "categorical":
        return {label: as_floats(pc.equal(values, label)) for label in scale.labels}
    sets = values.to_pylist()
    return {label: np.array([None if s is None else label in s for s in sets], float) for label in scale.labels}


def bounds_of(scale: Scale) -> tuple[float, float] | None:
    return None if scale.output == "count" else scale.bounds if scale.is_numeric else (0, 1)
