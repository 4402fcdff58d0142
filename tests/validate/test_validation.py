import json
import logging
import tempfile
from pathlib import Path

import great_expectations as gx
import pandas as pd
import pytest
from great_expectations.data_context.data_context.context_factory import project_manager

from judgeflow.errors import InputError
from judgeflow.rows import content_hash
from judgeflow.validate import dataset, expectations
from judgeflow.validate.fields import parse_fields
from tests.read.tables import column, delimited, file, jsonl, metric, snapshot

TONES = ["positive", "negative", "no_impact"]


def frame(rows=2, **columns):
    rows = len(next(iter(columns.values()))) if columns else rows
    return pd.DataFrame({"input": [f"q{row}" for row in range(rows)], "output": "a", **columns})


def refusal(*arguments, **keys):
    with pytest.raises(InputError) as raised:
        snapshot(*arguments, **keys)
    return str(raised.value)


@pytest.mark.parametrize(
    ("of", "typed", "meant"),
    [
        (metric(), ["TRUE", "Yes", "1", " no", "", " "], [True, True, True, False, None, None]),
        (metric("categorical", labels=TONES), [" Positive", "No Impact"], ["positive", "no_impact"]),
        (metric("categorical", labels=["None", "N/A"]), ["None", "n/a", ""], ["None", "N/A", None]),
        (metric("multi_label", labels=["a", "b"]), ["b; a", '["b"]', "[]", ""], [["a", "b"], ["b"], [], None]),
        (metric("count"), ["0", "3.0"], [0, 3]),
        (metric("discrete", range=(-1, 4)), ["-1", " 4"], [-1, 4]),
        (metric("percentage"), ["85%", "0,5", "1"], [0.85, 0.5, 1.0]),
    ],
)
def test_labels_as_people_type_them(of, typed, meant):
    found = snapshot(frame(label=typed), of)
    assert (column(found, "label"), found.labelled) == (meant, len(meant) - meant.count(None))


@pytest.mark.parametrize(
    ("of", "good", "bad"),
    [
        (metric(), "yes", ["maybe", "2", "N/A"]),
        (metric("categorical", labels=TONES), "positive", ["positve", "positive; negative"]),
        (metric("categorical", labels=["a", "'b'", "c"]), "a", ["d", "well formed"]),
        (metric("multi_label", labels=["a", "b"]), "a", ["a; c", "[1]", "well formed"]),
        (metric("count"), "1", ["-1", "1.5", "inf", "nan"]),
        (metric("discrete", range=(1, 4)), "4", ["0", "5", "90"]),
        (metric("percentage"), "5%", ["85", "101%"]),
    ],
)
def test_labels_off_the_scale_are_refused_by_row(of, good, bad):
    message = refusal(frame(label=[good, *bad]), of)
    assert f"has {len(bad)} problems" in message
    for row, cell in enumerate(bad, 2):
        assert f"Column 'label', row {row}: {cell!r} is not" in message


@pytest.mark.parametrize(
    "columns",
    [
        {"label.right": ["yes", ""], "label.tone": ["warm", "cold"], "label": ["no", "no"]},
        {"Label.Right": ["yes", ""]},
        {"label": [{"right": True, "tone": "warm"}, {"tone": "cold"}]},
        {"Metric Ground Truth": ['{"Right": "yes"}', "{'right': None}"]},
    ],
)
def test_ground_truth_keyed_by_metric(columns):
    assert column(snapshot(frame(**columns)), "label") == [True, None]


def test_without_ground_truth_the_likely_columns_are_named_first(caplog):
    table = frame(notes=["x", "y"], score=["7", "9"], human_verdict=["yes", "no"], gpt4=["true", "true"])
    with caplog.at_level(logging.WARNING):
        found = snapshot(table)
    assert (found.labelled, caplog.messages) == (0, found.warnings)
    assert "no score. Likely columns: 'human_verdict', 'gpt4', 'score'. Name one with --label" in found.warnings[0]
    assert snapshot(table, label="Human Verdict").labelled == 2


def test_a_mapping_without_this_metric_names_the_others():
    assert "Did you mean 'rihgt'" in snapshot(frame(label=[{"rihgt": 1}, {"tone": 2}])).warnings[0]


def test_all_problems_come_at_once_and_leave_nothing(store, tmp_path, monkeypatch):
    rows = [
        ["ID", "Documents", "Question", "output", "label"],
        ["a", '["x"]', "q", "", "positve"],
        ["a", '["x", "y"', "q", " ", "negative"],
        ["", "[1] plain text", "q", "fine", "positive"],
    ]
    table, scratch = file("t.csv", delimited(rows)), tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    message = refusal(table, metric("categorical", labels=TONES, shape="rag"), group="sesion")
    for problem in [
        "t.csv has 9 problems",
        "There is no column 'input'. Did you mean 'Question'?",
        "There is no column 'sesion'.",
        "Column 'Documents', row 3: the cell is not valid JSON",
        "Column 'output', rows 2, 3: the cell is empty",
        "Column 'label', row 2: 'positve' is not one of",
        "Did you mean 'positive'?",
        "Column 'ID', rows 2, 3: the id 'a' is repeated",
        "Column 'ID', row 4: the id is empty",
    ]:
        assert problem in message
    assert (Path(store.url).exists(), list(scratch.iterdir())) == (False, [])
    snapshot(frame())
    assert list(scratch.iterdir()) == []


def test_problems_are_found_across_chunks_and_summed_up(monkeypatch):
    monkeypatch.setattr(dataset, "CHECKED_ROWS", 2000)
    labels = ["yes"] * 4000 + [f"x{row}" for row in range(500)]
    message = refusal(frame(id=[*range(4499), 0], label=labels, output=[""] * 20 + ["a"] * 4480))
    for problem in [
        "522 problems",
        "11, 12 and 8 more",
        "row 4001: 'x0'",
        "480 more like these",
        "rows 1, 4500: the id",
    ]:
        assert problem in message
    assert len(message.splitlines()) < 30


def test_great_expectations_decides(monkeypatch):
    monkeypatch.setattr(expectations, "row_rules", lambda *_, **__: [])
    assert snapshot(frame(label=["maybe"])).rows == 1


def test_a_callers_great_expectations_context_stays_current():
    own = gx.get_context(mode="ephemeral")
    snapshot(frame())
    assert project_manager.get_current_project() is own
    assert not own.data_sources.all()
    project_manager.set_project(None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": ["input"]}, "Write FIELD=COLUMN"),
        ({"map": ["question=input"]}, "Did you mean input=question"),
        ({"map": ["ouput=a"]}, "Did you mean 'output'"),
        ({"map": ["input=a", "input=b"]}, "two columns"),
        ({"map": ["input=outptu"]}, "no column 'outptu'. Did you mean 'output'"),
        ({"label": "lable"}, "no column 'lable'. Did you mean 'label'"),
        ({"map": ["output=label"]}, "the judge would see the answer"),
    ],
)
def test_a_wrong_option(options, message):
    assert message in refusal(frame(label=["yes"]), **options)


def test_two_columns_of_one_name_matter_only_if_used():
    assert snapshot(file("t.csv", "input,output,note,note\nq,a,1,2\n")).rows == 1
    assert "Two columns are named 'label'" in refusal(file("t.csv", "input,output,label,label\nq,a,1,0\n"))
    assert "Two columns are named 'label'" in refusal(file("t.csv", "input,output,label,Label\nq,a,1,0\n"))


def test_a_header_alone():
    assert "has no rows" in refusal(file("t.csv", "input,output\n"))
    assert "has no rows" in refusal(frame(0))


@pytest.mark.parametrize(
    ("field", "cell", "meant"),
    [
        ("documents", "a | b", ["a | b"]),
        ("documents", "[1] Paris is a city [2]", ["[1] Paris is a city [2]"]),
        ("documents", ' ["a", {"text": "b"}]', ["a", '{"text":"b"}']),
        ("documents", "[]", []),
        ("tools", '{"type": "function", "function": {"name": "f"}}', '[{"type":"function","function":{"name":"f"}}]'),
        ("tools", [{"type": "web_search"}], '[{"type":"web_search"}]'),
        ("messages", '{"messages": [{"role": "user"}]}', '[{"role":"user"}]'),
    ],
)
def test_one_row_is_parsed_like_a_dataset(field, cell, meant):
    of = metric(shape={"documents": "rag", "tools": "tools", "messages": "full_session"}[field])
    row = {field: cell, "input": "q", "output": "a\r\nb", "secret": "unseen"}
    fields, found = parse_fields(of, row), snapshot(file("t.jsonl", jsonl([row])), of)
    assert (fields[field], tuple(fields)) == (meant, of.fields)
    assert (column(found, field), column(found, "content_hash")) == ([meant], [content_hash(fields)])


@pytest.mark.parametrize(
    ("field", "cell", "fault"),
    [
        ("documents", '["a", 1]', "document 2"),
        ("documents", '["\\ud83d"]', "half of a character"),
        ("documents", "[" * 50_000 + "]" * 50_000, "nested deeper"),
        ("tools", "search, fetch", "not a list of tool definitions"),
        ("tools", '[{"name": "a"}, {"description": "b"}]', "no name for tool 2"),
        ("tools", '[{"name": "a"', "not valid JSON"),
        ("messages", "[]", "not a list of messages"),
        ("messages", '["hello"]', "message 1"),
    ],
    ids=lambda value: value[:20],
)
def test_malformed_lists(field, cell, fault):
    of = metric(shape={"documents": "rag", "tools": "tools", "messages": "full_session"}[field])
    message = refusal(frame(**{field: [cell]}), of)
    assert f"Column {field!r}, row 1" in message
    assert fault in message
    with pytest.raises(InputError, match=fault):
        parse_fields(of, {field: cell, "input": "q", "output": "a"})


def test_parse_fields_names_every_missing_field():
    with pytest.raises(InputError, match=r"(?s)`input` is missing.*`reference` is missing"):
        parse_fields(metric(reference=True), {"input": " ", "output": "a"})


def test_warnings_of_conflicts_small_classes_and_totals():
    table = frame(input=["q", "r", "q", "r", "s", "t", "u", "Total"], label=[1, 1, 0, 1, 1, 1, 1, 1])
    totals, conflicts, small = snapshot(table).warnings
    assert "row 8 begins with 'Total'" in totals
    assert conflicts.endswith("conflicting labels, so no judge can match them all: rows 1, 3.")
    assert "well: false (1)." in small
    lists = snapshot(frame(input=["q", "q"], label=["[]", "a"]), metric("multi_label", labels=["a", "b"]))
    assert ("rows 1, 2" in lists.warnings[0], "a (1), b (0)" in lists.warnings[1]) == (True, True)
    assert snapshot(frame(label=[0, 1] * 5)).warnings == []


PAIRS, SAME = [f"n{row // 2}" for row in range(40)], ["one"] * 40


@pytest.mark.parametrize(
    ("columns", "options", "grouped_by", "groups"),
    [
        ({"input": PAIRS}, {}, "input", 20),
        ({"input": ["long text " * 9 + name for name in PAIRS]}, {}, "input", 20),
        ({"input": SAME}, {}, None, 40),
        ({"input": SAME[:28] + PAIRS[::2][:12]}, {}, None, 40),
        ({"Session ID": PAIRS, "trace_id": range(40)}, {}, "Session ID", 20),
        ({"session_id": SAME, "trace_id": PAIRS}, {}, "trace_id", 20),
        ({"session_id": [""] * 40, "case_id": PAIRS}, {}, "case_id", 20),
        ({"session_id": PAIRS[:20] + [""] * 20}, {}, "session_id", 30),
        ({"author": SAME, "session_id": PAIRS}, {"group": "Author"}, "author", 1),
    ],
)
def test_related_rows(columns, options, grouped_by, groups):
    found = snapshot(frame(**columns), **options)
    assert (found.grouped_by, len(set(column(found, "group")))) == (grouped_by, groups)


def test_ids_default_to_places_and_limit_stops_early():
    found = snapshot(file("t.csv", "input,output\nq,a\n\nr,b\ns,\n"), limit=2)
    assert (column(found, "row_id"), column(found, "position")) == (["1", "2"], [0, 1])


def test_carried_columns_pass_as_text():
    table = file("t.jsonl", jsonl([{"input": "q", "output": "a", "label": 1, "GPT 4": it} for it in (True, None)]))
    found = snapshot(table, carry=["gpt_4", "label", "output"])
    assert {name: column(found, name) for name in found.carried} == {
        "gpt_4": ["true", None],
        "carried.label": ["1", "1"],
        "carried.output": ["a", "a"],
    }
    assert column(snapshot(table, carry={"verdict": "label"}), "verdict") == ["1", "1"]
    assert "no column 'gpt5'. Did you mean 'GPT 4'" in refusal(table, carry=["gpt5"])


def test_verdicts_made_elsewhere_need_no_fields():
    found = snapshot(pd.DataFrame({"label": [1, 0], "output": ["a", "a"]}), fields_required=False)
    assert (column(found, "input"), len(set(column(found, "content_hash")))) == ([None, None], 2)
    whole = frame(label=[1, 0])
    assert snapshot(whole, fields_required=False).hash == snapshot(whole).hash


def test_any_changed_cell_changes_the_hash():
    base = {"id": ["a"], "label": ["yes"], "note": ["x"], "session_id": ["s"], "output": ["o"]}
    tables = [frame(**base), *(frame(**{**base, name: ["no"]}) for name in base)]
    assert len({snapshot(table, carry=["note"]).hash for table in tables}) == len(tables)


def test_large_rows_make_small_row_groups(store):
    rows = [{"input": f"{row} " + "x" * 100_000, "output": "a"} for row in range(200)]
    found = snapshot(file("t.json", json.dumps(rows)))
    assert max(table.nbytes for table in found.batches(store)) < 9 * 2**20
    assert found.hash == snapshot(pd.DataFrame(rows)).hash
