import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgeflow.metrics.metric import Metric
from judgeflow.report import row_table as module
from judgeflow.report.axis import axis_over
from judgeflow.report.row_table import CUT_MARK, Column, Tab, row_table
from judgeflow.report.run_page import run_page
from judgeflow.report.verdicts import distribution
from tests.report.made_runs import write_run

TABS = [Tab("Wrong", "wrong"), Tab("Right", "right")]
KINDS = [
    ({"output": "boolean"}, True),
    ({"output": "categorical", "labels": ["a", "b"]}, "a"),
    ({"output": "multi_label", "labels": ["a", "b"]}, []),
    ({"output": "count"}, 10**9),
    ({"output": "discrete", "range": (-2, 2)}, -2),
    ({"output": "percentage"}, 1.0),
]


def test_long_rows_are_cut_and_the_page_stays_within_its_size(monkeypatch):
    monkeypatch.setattr(module, "MAX_BYTES", 100_000)
    table = pa.table({"id": range(300), "text": ["é" * 9000] * 300, "documents": [["short", "d" * 9000], None] * 150})
    tabs = [0 if index >= 290 else 1 for index in range(300)]
    details = [Column("text", "Text", "text"), Column("documents", "Documents", "text")]
    rows = row_table(table.to_batches(7), tabs, TABS, [Column("id", "Row")], details)
    assert len(rows.json.encode()) < 105_000
    assert rows.totals == [10, 290]
    assert rows.data["id"] == [*range(290, 297), 0, 1]
    assert rows.data["text"][0] == "é" * 4000 + CUT_MARK
    assert rows.data["documents"][:2] == [["short", "d" * 4000 + CUT_MARK], None]


def test_a_few_long_rows_are_shown_whole():
    rows = row_table(pa.table({"text": ["x" * 100_000] * 5}), [0] * 5, TABS, [Column("text", "Text", "text")], [])
    assert rows.data["text"] == ["x" * 100_000] * 5


@pytest.mark.parametrize(("keys", "value"), KINDS)
def test_a_page_is_made_when_rows_are_few_alike_failed_or_unlabelled(store, keys, value):
    metric = Metric(**keys, prompt="Is it?")
    for values, labels in ([value], [value]), ([None], [value]), ([value], [None]), ([None], [None]):
        assert b"question r0" in run_page(*write_run(store, metric, values, labels))


def test_counts_of_many_values_are_put_in_ranges():
    bars = distribution(Metric(output="count", prompt="How many?").scale, pa.chunked_array([[0, 2, 3, 30, None]]))
    assert (bars[0], bars[1], bars[-1], len(bars)) == (("0–2", 2), ("3–5", 1), ("30–30", 1), 11)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=4), st.booleans())
def test_an_axis_holds_its_values_with_a_few_distinct_ticks(values, whole):
    axis = axis_over(values, whole)
    assert 2 <= len(axis.ticks) == len({text for _, text in axis.ticks}) <= 8
    assert all(0 <= float(axis.across(value)[:-1]) <= 100 for value in values)
