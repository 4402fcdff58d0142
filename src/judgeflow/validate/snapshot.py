"""A snapshot: validated rows in the store, named by their content."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

from judgeflow.store import Store

if TYPE_CHECKING:
    import pyarrow as pa

ROW_GROUP_ROWS = 1000
ROW_GROUP_BYTES = 8 * 2**20


def snapshot_key(content_hash: str) -> str:
    return f"snapshots/{content_hash}.parquet"


class Snapshot(BaseModel):
    """One Parquet file in small row groups, with these columns:

    `position` (0, 1, …), `row_id`, the metric's fields, `label` (typed; null if not labelled),
    `content_hash`, `group` (text), then any carried columns (text).
    """

    model_config = ConfigDict(frozen=True)

    source: str
    """Where the rows came from, as the user named it."""
    hash: str
    """Covers every cell of the file."""
    rows: int
    labelled: int
    grouped_by: str | None = None
    carried: list[str] = []
    """Columns that go on to the results, unseen by the judge."""
    warnings: list[str] = []

    @property
    def key(self) -> str:
        return snapshot_key(self.hash)

    def batches(
        self, store: Store, columns: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> Iterator["pa.Table"]:
        """The rows from `start` up to `stop`, a row group at a time."""
        import pyarrow.parquet as pq

        stop = self.rows if stop is None else stop
        with store.open(self.key) as file:
            parquet, first = pq.ParquetFile(file), 0
            for index in range(parquet.num_row_groups):
                after = first + parquet.metadata.row_group(index).num_rows
                if first < stop and after > start:
                    skipped = max(start - first, 0)
                    group = parquet.read_row_group(index, columns, use_threads=False)
                    yield group.slice(skipped, min(stop, after) - first - skipped)
                first = after

    def read(self, store: Store, columns: Sequence[str] | None = None) -> "pa.Table":
        import pyarrow.parquet as pq

        with store.open(self.key) as file:
            return pq.ParquetFile(file).read(columns)
