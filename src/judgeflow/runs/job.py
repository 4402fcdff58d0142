"""The work that is left in a run, in a form that any worker can take a range of."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from judgeflow.judge.spec import JudgeSpec
from judgeflow.rows import Row
from judgeflow.runs.parts import written_positions
from judgeflow.store import Store
from judgeflow.validate.snapshot import ROW_GROUP_ROWS, Snapshot

AIMED_CHUNKS = 32
LARGEST_CHUNK = 10 * ROW_GROUP_ROWS


@dataclass(frozen=True)
class Job:
    store: Store
    run_id: str
    attempt: int
    spec: JudgeSpec
    snapshot: Snapshot
    max_cost: float | None = None
    spent_before: float = 0.0
    row_cost: float = 0.0
    """An estimate, for the cost cap until there are real figures."""
    workers: int = 1

    @property
    def name(self) -> str:
        return f"{self.run_id}-{self.attempt}"

    @property
    def first_allowance(self) -> float:
        """The dollars that each worker may spend until it is told otherwise."""
        return math.inf if self.max_cost is None else (self.max_cost - self.spent_before) / self.workers

    def chunks(self) -> list[tuple[int, int]]:
        """Ranges large enough to hide a task's overhead, and enough of them to keep every worker busy."""
        rows = self.snapshot.rows
        row_groups = max(rows // AIMED_CHUNKS // ROW_GROUP_ROWS, 1)
        size = min(row_groups * ROW_GROUP_ROWS, LARGEST_CHUNK, -(-rows // self.workers))
        return [(start, min(start + size, rows)) for start in range(0, rows, size)]

    def pending(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[list[Row], int]]:
        """The rows of a range that have no outcome yet, in batches, each with the bytes that a row takes."""
        stop = self.snapshot.rows if stop is None else stop
        written = written_positions(self.store, self.run_id, start, stop)
        if len(written) == stop - start:
            return
        for table in self.snapshot.batches(self.store, ["position", *self.spec.metric.fields], start, stop):
            rows = [Row(fields.pop("position"), fields) for fields in table.to_pylist()]
            if left := [row for row in rows if row.position not in written]:
                yield left, table.nbytes // table.num_rows
