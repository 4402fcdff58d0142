"""Apply a reviewer's corrections to the rows that tuning starts from."""

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.metrics.metric import Metric
from judgeflow.read.label_sheet import LabelSheet
from judgeflow.read.source import Dataset
from judgeflow.store import Store
from judgeflow.validate.problems import Problems


def with_feedback(index: pa.Table, file: Dataset, metric: Metric, source: str, store: Store) -> pa.Table:
    """`index` has `row_id`, `label` and `note`. A corrected row gets its new label, and its reason as the note."""
    sheet = LabelSheet(file, store, metric.name)
    problems = Problems(sheet.source)
    if not sheet.id:
        problems.missing.append("There is no column 'row_id'. Use the file that a report's Download corrections gives.")
        problems.raise_any()
    entries = sheet.entries({}, metric.scale, problems)
    row_ids = pa.array(list(entries), pa.string())
    for row_id in row_ids.filter(pc.invert(pc.is_in(row_ids, index["row_id"]))).to_pylist():
        fault = f"no row of {source} has the id {row_id[:60]!r}. Correct it, or remove the row."
        problems.add(str(sheet.id), entries[row_id].number, fault)
    problems.raise_any()

    entry_of_row = pc.index_in(index["row_id"], row_ids)
    given = {
        "label": pa.array([metric.scale.parse(entry.label) for entry in entries.values()], index["label"].type),
        "note": pa.array([entry.reason for entry in entries.values()], pa.string()),
    }
    for name, cells in given.items():
        merged = pc.if_else(pc.is_valid(entry_of_row), cells.take(entry_of_row), index[name])
        index = index.set_column(index.column_names.index(name), name, merged)
    return index
