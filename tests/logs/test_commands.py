import csv
import json
import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from judgeflow.errors import InputError
from judgeflow.logs.importing import import_logs
from judgeflow.logs.options import StreamOptions
from tests.logs.samples import call, load, request, span, step, write_lines
from tests.mock_endpoint import error, verdict

MODEL = "--model", "judge"


def write_metric(name="good", **settings):
    Path(f"{name}.yaml").write_text(json.dumps({"output": "boolean", "prompt": "Is it good?", **settings}))
    return f"{name}.yaml"


def turn(number, answer="fine", session=None):
    root = span(number, 1, at=number, seconds=0.9, attributes={"session.id": session or f"s{number // 2}"})
    search = step("RETRIEVER", number, 2, f"query {number}", ["a fact"], 1, at=number + 0.1)
    lookup = step("TOOL", number, 3, '{"n": 1}', "=1+1", 1, at=number + 0.2, name="lookup")
    return request(root, search, lookup, call(number, 4, f"question {number}", answer, 1, at=number + 0.3))


def fill_in(path, label):
    with open(path, encoding="utf-8-sig", newline="") as file:
        sheet = list(csv.DictReader(file))
    assert {row["label"] for row in sheet} == {""}
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, sheet[0])
        writer.writeheader()
        writer.writerows({**row, "label": label(place, row)} for place, row in enumerate(sheet))


def test_import_reports_a_damaged_line_and_keeps_the_rest(cli):
    Path("log.jsonl").write_text(f"{json.dumps(turn(1))}\n{{oops\n{json.dumps(turn(2))}\n")
    ended = cli("logs", "import", "log.jsonl", "--project", "shop", "--experiment", "v2", "--json")
    assert (ended.code, ended.json["traces"], ended.json["sessions"], ended.json["skipped"]) == (2, 2, 2, 1)
    assert ended.json["spans"] == {"llm": 2, "tool": 2, "retriever": 2, "other": 2}
    assert "log.jsonl, line 2: the line is not valid JSON" in ended.err
    (listed,) = cli("logs", "list", "--json").json
    assert (listed["project"], listed["experiment"], listed["traces"]) == ("shop", "v2", 2)
    missing = cli("logs", "test", write_metric(), *MODEL)
    assert missing.code == 2
    assert "--project shop --experiment v2" in missing.err


def test_the_last_five_are_judged_and_rolled_up(cli, endpoint, page):
    turns = [turn(number, "bad" if number == 8 else "fine") for number in range(1, 9)]
    write_lines("log.jsonl", [*turns, request(call(9, 1, "private", "__REDACTED__", at=9))])
    assert cli("logs", "import", "log.jsonl").code == 0
    endpoint.reply = lambda asked: verdict(asked.field("output") == "fine")
    run = cli("logs", "test", write_metric(), *MODEL, "--json").json
    assert (run["rows"], run["judged"], run["not_applicable"], run["score"], run["warnings"]) == (5, 4, 1, None, [])
    results = pq.read_table(run["results"]).to_pylist()
    assert [(row["input"], row["value"]) for row in results] == [(f"question {n}", n != 8) for n in (5, 6, 7, 8)]
    assert (results[0]["trace_id"], results[0]["session_id"]) == (f"{5:032x}", "s2")
    found = run["details"]["logs"]
    assert (found["rates"]["true"]["value"], found["not_applicable"]) == (0.75, {"redacted output": 1})
    sessions = pq.read_table(found["roll_ups"][1]["results"]).to_pylist()
    assert [tuple(row.values()) for row in sessions] == [("s2", 1, 1, 1.0), ("s3", 2, 2, 1.0), ("s4", 1, 1, 0.0)]
    page.goto(Path(run["report"]).as_uri())
    assert all(text in page.inner_text("body") for text in ("75.0%", "By session", "redacted output"))
    shown = cli("runs", "show", run["run_id"]).out
    assert "true: 75.0%" in shown
    assert "redacted output (1)" in shown


def test_new_judges_only_what_has_no_verdict_yet(cli, endpoint, store):
    load(store, turn(1), turn(2), turn(3))
    command = "logs", "test", write_metric(), *MODEL, "--new", "--json"
    endpoint.reply = lambda asked: error(400, "no", "content_filter") if "question 2" in asked.row else verdict(True)
    first = cli(*command)
    assert (first.code, first.json["judged"], first.json["failed"]) == (3, 2, 1)
    endpoint.reply = lambda asked: verdict(True)
    load(store, turn(0x10))
    assert pq.read_table(cli(*command).json["results"])["input"].to_pylist() == ["question 2", "question 16"]
    nothing = cli(*command)
    assert (nothing.code, nothing.json["run_id"], nothing.json["rows"]) == (0, None, 0)
    load(store, turn(0x11, "__REDACTED__"))
    unreadable = cli(*command)
    assert (unreadable.code, "redacted output (1)" in unreadable.err) == (2, True)
    write_metric(prompt="Is it very good?")
    assert cli(*command).json["judged"] == 4


def test_new_runs_that_the_cost_cap_stops_pay_for_each_unit_once(cli, endpoint, store):
    Path("judgeflow.yaml").write_text("prices: {judge: {input: 100, output: 100}}")
    command = "logs", "test", write_metric(), *MODEL, "--new", "--fresh", "--concurrency", 1
    load(store, *map(turn, range(1, 11)))
    assert cli(*command, "--max-cost", 0.06).code == 3
    (stopped,) = cli("runs", "list", "--json").json
    assert (stopped["status"], stopped["details"]["logs"]["rates"]["true"]["rows"]) == (
        "incomplete",
        len(endpoint.calls),
    )
    load(store, turn(11))
    assert cli(*command).code == 0
    assert sorted(asked.field("input") for asked in endpoint.calls) == sorted(f"question {n}" for n in range(1, 12))


def test_several_metrics_are_all_checked_before_any_is_judged(cli, endpoint, store):
    load(store, turn(1), turn(2))
    tone = write_metric("tone", output="categorical", labels=["a.b", "c"], level="trace")
    depth = write_metric("depth", output="discrete", range=[1, 4], shape="full_session")
    tags = write_metric("tags", output="multi_label", labels=["x", "y"], level="tool_span")
    refused = cli("logs", "test", tone, write_metric("tools", shape="tools"), *MODEL)
    assert (refused.code, endpoint.calls) == (2, [])
    assert "no tool definitions in the log (2)" in refused.err
    runs = cli("logs", "test", tone, depth, "--metric", tags, *MODEL, "--json").json
    rates = [{name: rate["value"] for name, rate in run["details"]["logs"]["rates"].items()} for run in runs]
    assert rates == [{"a.b": 1, "c": 0}, {"mean": 4}, {"x": 0, "y": 0}]


@pytest.mark.parametrize(
    ("level", "shape"),
    [
        ("llm_span", "rag"),
        ("tool_span", "pair"),
        ("retriever_span", "rag"),
        ("trace", "full_trace"),
        ("session", "full_session"),
    ],
)
def test_an_exported_sheet_is_a_dataset_with_the_same_rows(cli, endpoint, store, level, shape):
    load(store, *(turn(number, 'a "quoted"\nanswer; é') for number in range(1, 7)))
    metric = write_metric(level=level, shape=shape)
    assert cli("logs", "export", metric, "--sample", 3, "--out", "sheet.csv", "--json").json["rows"] == 3
    fill_in("sheet.csv", lambda place, row: place > 0)
    tested = cli("test", metric, "sheet.csv", *MODEL, "--json").json
    assert tested["score"]["rows"] == 3
    logged = cli("logs", "test", metric, "--sample", 3, *MODEL, "--json").json
    hashes = [pq.read_table(run["results"], columns=["row_id", "content_hash"]) for run in (tested, logged)]
    assert hashes[0] == hashes[1]
    with pytest.raises(InputError, match="Give it to `judgeflow test`"):
        import_logs(store, ["sheet.csv"], StreamOptions())
    assert "may hold labels" in cli("logs", "export", metric, "--out", "sheet.csv").err


def test_a_lenient_judges_rate_is_corrected(cli, endpoint, store):
    rng = random.Random(1)
    truths = [rng.random() < 0.4 for _ in range(400)]
    answers = [f"{truth} {truth or rng.random() < 0.4}" for truth in truths]
    load(store, *(request(call(n, 1, f"question {n}", answer, at=n)) for n, answer in enumerate(answers, 1)))
    endpoint.reply = lambda asked: verdict(asked.field("output").endswith("True"))
    metric, true_rate = write_metric(), sum(truths) / 400
    cli("logs", "export", metric, "--sample", 120)
    fill_in("sample.csv", lambda place, row: row["output"].split()[0] if place < 100 else "")
    test = cli("test", metric, "sample.csv", *MODEL, "--json").json["run_id"]

    def findings(*flags):
        return cli("logs", "test", metric, *MODEL, *flags, "--json").json["details"]["logs"]

    found = findings("--all", "--calibration", test)
    assert found["rates"]["true"]["low"] > true_rate
    assert [correction["method"] for correction in found["corrections"]] == ["ppi", "rogan_gladen"]
    for correction in found["corrections"]:
        assert correction["rates"]["true"]["low"] < true_rate < correction["rates"]["true"]["high"] < 0.6
    assert "assumed to transfer" in found["corrections"][1]["note"]

    other = cli("logs", "test", metric, "--model", "other", "--calibration", test)
    assert (other.code, "was judged by judge, not other" in other.err) == (2, True)
    edited = cli("logs", "test", write_metric("edited", prompt="Other?"), *MODEL, "--calibration", test)
    assert (edited.code, "version" in edited.err) == (2, True)

    load(store, *(request(call(n, 1, f"question {n}", "False False", at=n)) for n in range(401, 411)))
    endpoint.model = "mock-v2"
    ppi, rogan_gladen = findings("--last", 100, "--calibration", test)["corrections"]
    assert "covers the 90 of these 100 units" in ppi["note"]
    assert (rogan_gladen["rates"], "served mock-v1 in the test and mock-v2 now" in rogan_gladen["note"]) == ({}, True)


def test_no_correction_rests_on_chosen_labels_or_a_judge_near_chance(cli, endpoint, store):
    load(store, *(request(call(n, 1, f"question {n}", str(n % 2 == 0), at=n)) for n in range(1, 61)))
    metric = write_metric()
    cli("logs", "export", metric)
    fill_in("sample.csv", lambda place, row: row["output"] if place % 3 else "")
    test = cli("test", metric, "sample.csv", *MODEL, "--json").json["run_id"]
    shown = cli("logs", "test", metric, *MODEL, "--labels", "sample.csv", "--calibration", test)
    assert shown.code == 0
    assert "no random sample" in shown.out
    assert "too near chance" in shown.out
    assert "Corrected" not in shown.out
