import json

import pytest

from judgeflow.read.sheet import write_csv
from judgeflow.read.source import open_source
from tests.read.tables import cells, column, metric, snapshot

SETS = {
    "begin_wow": {"output": "boolean", "shape": "rag"},
    "nq301": {"output": "boolean", "reference": True},
    "poem_sentiment": {"output": "categorical", "shape": "output"},
    "clinc_domain": {"output": "categorical", "shape": "input"},
    "nlupp_banking": {"output": "multi_label", "shape": "input"},
    "llmbar": {"output": "categorical"},
    "mtrag_faithfulness": {"output": "discrete", "range": (1, 4), "shape": "rag"},
    "qa_feedback_errors": {"output": "count", "shape": "rag"},
    "mlqe_roen": {"output": "percentage"},
    "bfcl_calls": {"output": "boolean", "shape": "tools"},
}
RAW = [
    "banking77_test.csv",
    "begin_dev_wow.tsv",
    "mlqe_roen_dev.tsv",
    "nlupp_banking_fold0.json",
    "poem_sentiment_train_head.tsv",
]


@pytest.mark.parametrize("name", RAW)
def test_a_published_file_is_read_whole(name, shared, store):
    expected = json.loads((shared / "data/raw/EXPECTED.json").read_text())[name]
    source = open_source(shared / "data/raw" / name, store)
    rows = cells(source)
    assert len(rows) == expected["rows"]
    assert source.columns == (
        expected["columns"] if expected.get("header", True) else ["column1", "column2", "column3"]
    )
    for key, count in expected.get("rows_without", {}).items():
        assert sum(row[key] is None for row in rows) == count
    if expected.get("quoting") == "none":
        lines = (shared / "data/raw" / name).read_text(encoding="utf-8").rstrip("\n").split("\n")
        assert ["\t".join(cell or "" for cell in row.values()) for row in rows] == lines[-len(rows) :]


def test_the_published_file_with_no_header_can_be_tested(shared):
    of = metric("categorical", shape="output", labels=["-1", "0", "1", "2"])
    found = snapshot(shared / "data/raw" / RAW[-1], of, map=["output=column2", "id=column1"], label="column3")
    assert (found.rows, found.labelled, column(found, "row_id")[0]) == (200, 200, "0")


@pytest.mark.parametrize("name", SETS)
def test_a_labelled_set_validates_as_jsonl_and_as_csv(name, shared):
    path, keys = shared / f"data/{name}.jsonl", SETS[name]
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    labels = [sorted(row["label"]) if keys["output"] == "multi_label" else row["label"] for row in rows]
    if keys["output"] == "categorical":
        keys = {**keys, "labels": sorted(set(labels))}
    if keys["output"] == "multi_label":
        keys = {**keys, "labels": sorted({label for some in labels for label in some})}
    found = snapshot(path, metric(**keys))
    assert column(found, "label") == labels
    assert column(found, "row_id") == [row["id"] for row in rows]
    write_csv("t.csv", list(rows[0]), (row.values() for row in rows))
    assert snapshot("t.csv", metric(**keys)).hash == found.hash
