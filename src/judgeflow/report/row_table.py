"""The table of rows that reports share: tabs, search, sorting, pages and a detail pane.

A page holds a bounded number of rows and bytes, so that it opens at once however large the run was.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from markupsafe import Markup
from numpy.typing import NDArray

MAX_ROWS = 20_000
MAX_BYTES = 16 * 2**20
FEWEST_CELL_CHARS = 4_000
# Of a run too large to embed, the first tab gets this many rows for each one of another tab.
FIRST_TAB_WEIGHT = 4
CUT_MARK = " … [cut here; the whole text is in the results file]"


@dataclass(frozen=True)
class Column:
    """`key` names a column of the data. In the detail pane, `text` and `json` get a block and the rest a line."""

    key: str
    title: str
    style: Literal["text", "short", "number", "json"] = "short"


@dataclass(frozen=True)
class Tab:
    """One sort of row, such as the disagreements. `tag` is the word beside each such row."""

    title: str
    tag: str
    tone: Literal["good", "bad", "warn", "plain"] = "plain"


@dataclass(frozen=True)
class RowTable:
    """What the `rows` macro draws."""

    tabs: Sequence[Tab]
    totals: list[int]
    """How many rows each tab has in the run, embedded or not."""
    columns: Sequence[Column]
    details: Sequence[Column]
    data: dict[str, list[Any]]
    """The embedded rows by column, with each one's tab under `_tab`."""
    extras: Mapping[str, Any] = field(default_factory=dict)
    """Settings for scripts that add to the table."""

    @property
    def shown(self) -> int:
        return len(self.data["_tab"])

    @property
    def json(self) -> Markup:
        # With no "<" in it, no row can end the script element that holds it.
        return Markup(orjson.dumps(self, default=str).replace(b"<", rb"\u003c").decode())


def field_columns(fields: Sequence[str]) -> list[Column]:
    return [Column(name, name.capitalize(), "json" if name in ("tools", "messages") else "text") for name in fields]


def listed_fields(fields: Sequence[str]) -> list[Column]:
    """The fields that best tell one row from another in a list."""
    return field_columns([name for name in fields if name in ("input", "output")] or fields[:1])


def row_table(
    batches: pa.Table | Iterable[pa.Table | pa.RecordBatch],
    tab_of_row: Sequence[int] | NDArray[np.integer[Any]],
    tabs: Sequence[Tab],
    columns: Sequence[Column],
    details: Sequence[Column],
    *,
    urgency: NDArray[np.floating[Any]] | None = None,
    extras: Mapping[str, Any] | None = None,
) -> RowTable:
    """Order the rows by tab, then by `urgency` (highest first), then as given, and embed those that fit.

    `batches` holds all the rows, with the keys of `columns` and `details`; it is read only as far as needed.
    """
    tab = np.asarray(tab_of_row, dtype=np.int8)
    order = np.argsort(tab, kind="stable") if urgency is None else np.lexsort((-urgency, tab))
    totals = np.bincount(tab, minlength=len(tabs))
    places = _places_by_claim(totals)
    keys = list(dict.fromkeys(column.key for column in (*columns, *details)))
    batches = batches.to_batches(1000) if isinstance(batches, pa.Table) else batches
    kept = _gather(batches, keys, order[places])
    data: dict[str, list[Any]] = {key: [] for key in (*keys, "_tab")}
    if kept is not None:
        kept_places = places[kept["_claim"].to_numpy()]
        data = kept.select(keys).take(np.argsort(kept_places)).to_pydict()
        data["_tab"] = tab[order[np.sort(kept_places)]].tolist()
    return RowTable(tabs, totals.tolist(), columns, details, data, extras or {})


def _places_by_claim(totals: NDArray[np.int64]) -> NDArray[np.int64]:
    """The places in the page's order that may be embedded, strongest claim first. Tabs take turns."""
    starts = np.cumsum(totals) - totals
    ranks = [np.arange(min(total, MAX_ROWS)) for total in totals]
    turns = np.concatenate([rank * (FIRST_TAB_WEIGHT if index else 1) for index, rank in enumerate(ranks)])
    places = np.concatenate([start + rank for start, rank in zip(starts, ranks, strict=True)])
    return np.asarray(places[np.argsort(turns, kind="stable")[:MAX_ROWS]], np.int64)


def _gather(batches: Iterable[Any], keys: list[str], wanted: NDArray[np.int64]) -> pa.Table | None:
    """The rows at the `wanted` positions, with their index there as `_claim`. The last are dropped to fit the page."""
    cell_chars = max(FEWEST_CELL_CHARS, MAX_BYTES // (4 * max(len(wanted), 1)))
    kept: list[pa.Table] = []
    first = held = 0
    for batch in batches:
        claims = np.flatnonzero((wanted >= first) & (wanted < first + len(batch)))
        if len(claims):
            rows = pa.table(batch).select(keys).take(wanted[claims] - first).combine_chunks().to_batches()[0]
            kept.append(pa.table({**{key: _cut(rows[key], cell_chars) for key in keys}, "_claim": claims}))
            held += kept[-1].nbytes
        if held > 2 * MAX_BYTES:
            kept = [_fit(kept)]
            wanted, held = wanted[: pc.max(kept[0]["_claim"]).as_py() + 1], kept[0].nbytes
        first += len(batch)
        if first > wanted.max(initial=0):
            break
    return _fit(kept) if kept else None


def _fit(parts: list[pa.Table]) -> pa.Table:
    rows = pa.concat_tables(parts).sort_by("_claim")
    count = len(rows)
    while count > 1 and rows.slice(0, count).nbytes > MAX_BYTES:
        count = count * 19 // 20
    return rows.take(np.arange(count)) if count < len(rows) else rows


def _cut(cells: pa.Array, chars: int) -> pa.Array:
    if cells.nbytes <= chars:
        return cells
    if pa.types.is_list(cells.type):
        offsets = pc.subtract(cells.offsets, cells.offsets[0])
        return pa.ListArray.from_arrays(offsets, _cut(cells.flatten(), chars), mask=cells.is_null())
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    if (pc.max(pc.binary_length(cells)).as_py() or 0) <= chars:
        return cells
    start = pc.utf8_slice_codeunits(cells, 0, chars)
    marked = pc.binary_join_element_wise(start, pa.scalar("", cells.type), pa.scalar(CUT_MARK, cells.type))
    return pc.if_else(pc.less(pc.binary_length(start), pc.binary_length(cells)), marked, cells)
