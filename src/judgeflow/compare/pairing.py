"""Find the rows that two runs share."""

import numpy as np
import pyarrow as pa

from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import Ints, encode, gradable, group_codes


def pair_rows(scale: Scale, base: pa.Table, new: pa.Table) -> tuple[Ints, Ints]:
    """The places in each table of the labelled rows with the same content and label, in the new table's order.

    Of identical rows, the first is paired with the first, the second with the second, and so on.
    """
    hashes = pa.chunked_array([table["content_hash"].cast(pa.string()).combine_chunks() for table in (base, new)])
    labels = np.concatenate([encode(scale, table["label"]) for table in (base, new)])
    if scale.output == "multi_label":
        packed = np.packbits(labels, axis=1)
        labels = packed.view(f"V{packed.shape[1]}").ravel()
    keys = _combined(group_codes(hashes, len(hashes)), np.unique(labels, return_inverse=True)[1])
    in_base, in_new = np.flatnonzero(gradable(base)), np.flatnonzero(gradable(new))
    base_keys, new_keys = keys[in_base], keys[len(base) + in_new]
    _, from_base, from_new = np.intersect1d(
        base_keys * len(keys) + _occurrence(base_keys),
        new_keys * len(keys) + _occurrence(new_keys),
        assume_unique=True,
        return_indices=True,
    )
    order = np.argsort(from_new)
    return in_base[from_base[order]], in_new[from_new[order]]


def _combined(first: Ints, second: Ints) -> Ints:
    return np.unique(first * len(second) + second, return_inverse=True)[1]


def _occurrence(keys: Ints) -> Ints:
    """How many equal keys come before each."""
    order = np.argsort(keys, kind="stable")
    counts = np.empty_like(keys)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts
