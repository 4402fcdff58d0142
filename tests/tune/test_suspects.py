import csv
import json
from functools import partial
from pathlib import Path

import pytest

from judgeflow.judge.spec import judge_spec
from judgeflow.metrics.load import load_metric
from judgeflow.options import DatasetTestOptions
from judgeflow.read.ingest import ingest
from judgeflow.runs.pipeline import judge_snapshot
from judgeflow.validate.dataset import validate
from tests.mock_endpoint import verdict

# Every label is false. These are the rows that each model calls true.
DISPUTES = {"a": {"all", "most", "one"}, "b": {"all", "most"}, "c": {"all"}}


def run_on(store, dataset, **given):
    metric, options = load_metric("m.yaml", store), DatasetTestOptions(**given)
    snapshot = validate(ingest(dataset, metric, options, store), metric, store)
    return judge_snapshot(store, judge_spec(metric, options), snapshot, options).run_id


@pytest.fixture
def judged(store, endpoint):
    Path("m.yaml").write_text("{output: boolean, shape: input, prompt: True if so.}")
    Path("d.csv").write_text("id,input,label\n" + "".join(f"{n},{n},false\n" for n in ("none", "one", "most", "all")))
    endpoint.reply = lambda call: verdict(call.field("input") in DISPUTES[call.body["model"]], "It is so.")
    return partial(run_on, store, "d.csv")


def ranked(cli, *arguments):
    found = cli("runs", "suspects", *arguments, "--json").json["suspects"]
    return [(row["row_id"], row["votes_for"], row["votes"]) for row in found]


def test_unanimous_disagreement_ranks_first_and_a_model_has_one_say(cli, judged):
    runs = [judged(model=model) for model in "aaabc"]
    assert ranked(cli) == [("all", 5, 5), ("most", 4, 5)]
    assert ranked(cli, runs[0], runs[3]) == [("most", 2, 2), ("all", 2, 2)]
    assert ranked(cli, "--limit", 1) == [("all", 5, 5)]


def test_a_panel_counts_each_vote_and_copied_verdicts_count_once(cli, judged):
    run_id = judged(panel=["c", "a", "b"])
    judged(panel=["c", "a", "b"], reuse=True)
    cli("score", run_id)
    assert ranked(cli, run_id) == [("all", 2, 2), ("most", 2, 3)]


def test_the_sheet_leaves_the_label_to_the_reviewer(cli, judged):
    judged(model="c")
    assert "One judge cannot tell" in cli("runs", "suspects", "--out", "check.csv").out
    with open("check.csv", encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert [row[name] for name in ("input", "judges say", "explanation", "label.m")] == ["all", "true", "It is so.", ""]
    assert cli("runs", "suspects", "--out", "check.csv").code == 2


def test_numbers_agree_by_their_side_of_the_label(cli, endpoint, store):
    Path("m.yaml").write_text("{output: discrete, range: [1, 5], shape: input, prompt: Rate it.}")
    said = {"near": (3, 3), "split": (1, 4), "far": (4, 5)}
    Path("d.json").write_text(json.dumps([{"id": name, "input": name, "label": 2} for name in said]))
    endpoint.reply = lambda call: verdict(said[call.field("input")][int(call.body["model"])])
    for model in "01":
        run_on(store, "d.json", model=model)
    found = cli("runs", "suspects", "--json").json["suspects"]
    assert [(row["row_id"], row["suggested"]) for row in found] == [("far", 4), ("near", 3)]
