"""Small results tables for the tests of scores and comparisons."""

import pyarrow as pa
from hypothesis import strategies as st

from judgeflow.metrics.scale import Scale

BOOLEAN = Scale("boolean")
ANIMALS = Scale("categorical", ("cat", "dog", "bird", "fish"))
TAGS = Scale("multi_label", ("a", "b", "c"))
COUNT = Scale("count")
RATING = Scale("discrete", range=(1, 4))
SCALES = [BOOLEAN, ANIMALS, TAGS, COUNT, RATING, Scale("percentage")]


def results(scale, labels, values, groups=None, contents=None):
    """A value of None is a failed row."""
    return pa.table(
        {
            "row_id": pa.array(map(str, range(len(labels))), pa.string()),
            "content_hash": pa.array(map(str, contents or range(len(labels))), pa.string()),
            "label": pa.array(labels, scale.arrow_type),
            "value": pa.array(values, scale.arrow_type),
            "status": pa.array(["error" if value is None else "ok" for value in values], pa.string()),
            "group": pa.array(list(groups or [None] * len(labels)), pa.string()),
        }
    )


def values_of(scale):
    if scale.output == "multi_label":
        return st.lists(st.sampled_from(scale.labels), unique=True)
    if scale.output == "percentage":
        return st.integers(0, 100).map(lambda points: points / 100)
    if scale.is_numeric:
        return st.integers(*(scale.range or (0, 20)))
    return st.sampled_from(scale.labels or (True, False))
