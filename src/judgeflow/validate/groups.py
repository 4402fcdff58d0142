"""Which rows are related, so that intervals, tests and splits do not take them for independent."""

import hashlib
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.accents import composed

FEWEST_GROUPS = 10
_LONGEST_KEY = 40


def keys_column(column: str) -> str:
    """Where a column's keys are kept until the grouping is chosen."""
    return f"keys of {column}"


def group_keys(cells: Sequence[str | None]) -> list[str]:
    """A key ignores outer spaces, line endings and how accents are stored. A long cell's key is a hash."""
    return [
        text if len(text) <= _LONGEST_KEY else hashlib.sha256(text.encode()).hexdigest()[:20]
        for text in (composed((cell or "").strip().replace("\r", "")) for cell in cells)
    ]


def effective_groups(keys: pa.ChunkedArray) -> float:
    """How many groups of equal size the rows are worth (Kish); a row with an empty key is a group of its own."""
    sizes = pc.value_counts(keys.filter(pc.not_equal(keys, ""))).field("counts").to_numpy()
    squares = float((sizes.astype(float) ** 2).sum()) + len(keys) - int(sizes.sum())
    return len(keys) ** 2 / squares


def is_useful(keys: pa.ChunkedArray) -> bool:
    """False where the column is empty, or lumps most rows together, as one shared instruction does."""
    is_filled = pc.any(pc.not_equal(keys, "")).as_py()
    return bool(is_filled) and effective_groups(keys) >= min(FEWEST_GROUPS, len(keys) / 2)


def group_column(keys: pa.Array | None, row_ids: pa.Array) -> pa.Array:
    if keys is None:
        return row_ids
    return pc.if_else(pc.equal(keys, ""), pc.binary_join_element_wise("row", row_ids, ":"), keys)
