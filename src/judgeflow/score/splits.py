"""Divide labelled rows into parts that share no related rows and have a like mix of labels."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import Ints, encode, group_codes

NUMBER_BANDS = 5


def split_rows(scale: Scale, table: pa.Table, shares: Sequence[float], seed: int = 0) -> list[Ints]:
    """The places of each part's rows, in order. Parts are in proportion to `shares`, as far as groups allow.

    `table` has `label` (which may be null), `group` and `content_hash`. Rows that share either of the last two
    stay together.
    """
    if not len(table):
        return [np.arange(0) for _ in shares]
    rng = np.random.default_rng(seed)
    unit_of_row = related_rows(table)
    sizes = np.bincount(unit_of_row)
    # A unit goes by its rarest label, since those are the ones that a part could end up without.
    strata = np.full(len(sizes), np.iinfo(np.int64).max)
    np.minimum.at(strata, unit_of_row, _strata_by_rarity(scale, table["label"]))
    borders = np.cumsum(shares)[:-1] / sum(shares)
    part_of_unit = np.empty(len(sizes), dtype=int)
    for stratum in np.unique(strata):
        units = rng.permutation(np.flatnonzero(strata == stratum))
        ends = np.cumsum(sizes[units])
        # The random offset gives a unit that lies across a border a fair chance of either side.
        part_of_unit[units] = np.searchsorted(borders, (ends - sizes[units] * rng.random()) / ends[-1])
    return [np.flatnonzero(part_of_unit[unit_of_row] == part) for part in range(len(shares))]


def related_rows(table: pa.Table) -> Ints:
    """For each row, the number of its unit: all the rows linked to it by a group or by identical content."""
    rows = len(table)
    links = group_codes(table["group"], rows), rows + group_codes(table["content_hash"], rows)
    components = connected_components(coo_array((np.ones(rows), links), shape=(2 * rows, 2 * rows)), directed=False)[1]
    return np.asarray(np.unique(components[links[0]], return_inverse=True)[1], np.int64)


def _strata_by_rarity(scale: Scale, labels: pa.ChunkedArray) -> Ints:
    """Each row's class, band of numbers or rarest label, numbered from the rarest."""
    classes = encode(scale, labels)
    if scale.output == "multi_label":
        classes = np.where(classes, classes.sum(axis=0), len(classes) + 1)
        classes = np.where(classes.min(axis=1) > len(classes), -1, classes.argmin(axis=1))
    elif scale.is_numeric and len(np.unique(classes)) > 2 * NUMBER_BANDS:
        classes = np.searchsorted(np.quantile(classes, np.linspace(0, 1, NUMBER_BANDS + 1)[1:-1]), classes)
    _, codes, counts = np.unique(classes, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(counts, kind="stable"))[codes]
