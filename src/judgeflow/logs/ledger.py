"""Which units of a stream a metric version has judged, for `--new`."""

import uuid
from collections.abc import Sequence

import numpy as np

from judgeflow.logs.index import Keys
from judgeflow.logs.stream import Stream
from judgeflow.metrics.metric import Metric
from judgeflow.store import Store


def read_marks(store: Store, stream: Stream, metric: Metric) -> Keys:
    """Sorted."""
    folder = stream.key(f"judged/{metric.version}")
    return np.sort(np.frombuffer(b"".join(store.read(f"{folder}/{name}") for name in store.names(folder)), "<u8"))


def add_marks(store: Store, stream: Stream, metric: Metric, marks: Sequence[int]) -> None:
    if marks:
        store.write(stream.key(f"judged/{metric.version}/{uuid.uuid4().hex}.u64"), np.array(marks, "<u8").tobytes())
