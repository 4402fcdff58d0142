"""Distil, register and judge through the command, with the real encoder."""

import csv
import json
import random
from pathlib import Path

import pandas as pd
import pytest

from tests.mock_endpoint import error, verdict

METRIC = "output: categorical\nlabels: [food, travel]\nshape: input\nprompt: What is the request about?\n"
SUBJECTS = {
    "food": ["a pasta recipe", "fresh bread", "a vegan curry", "baking a cake", "grilled fish", "a hot soup"],
    "travel": ["a flight to Rome", "my passport", "a hotel room", "the night train", "lost luggage", "a visa"],
}
OPENINGS = ["I need help with", "Tell me about", "Any advice on", "I have a question on", "Look up"]
DISTILL = "distill", "topic.yaml", "--name", "topic"
SETS = "--train", "train.csv", "--test", "test.csv"


def requests(count, start=0):
    rng = random.Random(start)
    for number in range(start, start + count):
        label = rng.choice(list(SUBJECTS))
        yield {"input": f"{rng.choice(OPENINGS)} {rng.choice(SUBJECTS[label])} (ticket {number})", "label": label}


def write(name, rows, columns=("input", "label")):
    with open(name, "w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def knowing(call):
    return verdict("food" if any(subject in call.field("input") for subject in SUBJECTS["food"]) else "travel")


@pytest.fixture(autouse=True)
def project(empty_folder):
    Path("topic.yaml").write_text(METRIC)
    write("train.csv", requests(80))
    write("test.csv", requests(60, start=1000))


def test_a_student_is_trained_registered_and_bound_to_its_rubric(cli, endpoint, store, page):
    repeated = [{**row, "input": f" {row['input'].upper()}"} for row in requests(3, start=1000)]
    write("train.csv", [*requests(80), *repeated])
    trained = cli(*DISTILL, *SETS, "--json").json
    card = trained["details"]["student"]
    assert (trained["score"]["value"], trained["rows"], card["train"]["rows"], card["registrable"]) == (1, 60, 80, True)
    assert [each["role"] for each in card["contenders"]] == ["Student", "Baseline"]
    for warning in ("3 training rows that the test set holds too", "With 60 test rows", "fewer than 100 training"):
        assert warning in " ".join(trained["warnings"])
    assert not endpoint.calls
    page.goto(Path(trained["report"]).as_uri())
    assert page.get_by_text("judgeflow register topic").is_visible()

    judge = "test", "topic.yaml", "test.csv", "--json", "--model"
    assert "judgeflow register topic" in cli(*judge, "student:topic").err
    assert "Did you mean 'topic'?" in cli(*judge, "student:topik").err
    registered = cli("register", "topic", "--json").json
    assert "Registered topic@1" in cli("register", "topic").out
    assert [listed["version"] for listed in cli("register", "--json").json] == [1]
    page.goto(Path(registered["model_card"]).as_uri())
    assert page.get_by_text("What is the request about?").is_visible()

    judged = cli(*judge, "student:topic").json
    assert judged["served_models"] == ["student:topic@1"] and not judged["warnings"]
    again, first = (pd.read_parquet(run["results"]) for run in (judged, trained))
    assert again["confidence"].to_list() == pytest.approx(first["confidence"].to_list(), abs=1e-4)
    seen = cli("test", "topic.yaml", "train.csv", "--json", "--model", "student:topic").json
    assert (seen["tuned_rows"], seen["score"]["rows"]) == (80, 3)

    # A student is one judge among others, even in a cascade, and has no say on the labels that it learned.
    rows = [*requests(5), *requests(5, start=1000), *requests(10, start=2000)]
    write("doubtful.csv", ({**row, "label": "food"} for row in rows))
    endpoint.reply = knowing
    cascade = cli("test", "topic.yaml", "doubtful.csv", "--json", "--model", "big", "--cascade", "topic", "--audit", 1)
    assert (cascade.json["tuned_rows"], cascade.json["score"]["rows"]) == (5 + 5, 10)
    doubted = cli("runs", "suspects", "--json").json
    assert doubted["judges"] == ["student:topic"]
    assert doubted["suspects"] and all(int(row["row_id"]) > 5 for row in doubted["suspects"])

    Path("topic.yaml").write_text(METRIC.replace("about?", "really about?"))
    refused = cli(*judge, "student:topic")
    assert refused.code == 2 and "cannot follow another rubric" in refused.err
    assert "To use it: judgeflow register topic" in cli(*DISTILL, "--train", "train.csv").out
    assert cli("register", "topic", "--json").json["version"] == 2
    Path("topic.yaml").write_text(METRIC)
    assert "Use topic@1, which learned it" in cli(*judge, "student:topic").err
    assert cli("register", "topic", "--run", trained["run_id"], "--json").json["version"] == 3


def test_a_row_too_long_for_a_student_is_not_trained_on_and_counts_as_wrong_in_its_test(cli):
    long = {"input": "soup " * 40_001, "label": "food"}
    write("train.csv", [{**long, "input": "bread " * 40_001}, *requests(80)])
    write("test.csv", [long, *requests(60, start=1000)])
    run = cli(*DISTILL, *SETS, "--json").json
    card, results = run["details"]["student"], pd.read_parquet(run["results"])
    assert (card["train"]["rows"], run["failures"], results["status"][0]) == (80, {"too_long": 1}, "too_long")
    assert card["contenders"][0]["score"]["rows"] == 61 and card["contenders"][0]["score"]["value"] < 1


def test_a_student_of_noise_is_refused(cli):
    rng = random.Random(0)
    for name, rows in (("train.csv", requests(120)), ("test.csv", requests(300, start=1000))):
        write(name, ({**row, "label": rng.choice(["food", "travel"])} for row in rows))
    trained = cli(*DISTILL, *SETS)
    assert trained.code == 0 and "It cannot be registered" in trained.out
    refused = cli("register", "topic")
    assert refused.code == 2 and "does not clearly beat the trivial baseline" in refused.err


def test_the_teacher_labels_only_what_has_no_label_and_is_scored_beside_the_student(cli, endpoint):
    endpoint.reply = knowing
    rows = [row if number % 2 else {"input": row["input"]} for number, row in enumerate(requests(80))]
    write("train.csv", [*rows, *({"input": row["input"]} for row in requests(5, start=1000))])
    planned = cli(*DISTILL, *SETS, "--model", "big", "--dry-run", "--json").json
    assert (planned["status"], planned["usage"]["requests"], endpoint.calls) == ("dry_run", 100, [])

    card = cli(*DISTILL, *SETS, "--model", "big", "--json").json["details"]["student"]
    assert len(endpoint.calls) == 40 + 60
    assert (card["train"]["model_labelled"], card["test"]["model_labelled"]) == (40, 0)
    assert [(each["role"], each["auc"]) for each in card["contenders"]] == [
        ("Student", 1),
        ("Teacher", 1),
        ("Baseline", 0.5),
    ]
    assert card["contenders"][1]["score"]["rows"] == 60


def test_a_failing_teacher_trains_nothing(cli, endpoint, store):
    endpoint.reply = lambda call: knowing(call) if call.count % 2 else error(400, "Blocked", "content_filter")
    write("train.csv", requests(80), ["input"])
    ended = cli(*DISTILL, *SETS, "--model", "big")
    assert ended.code == 3 and "--reuse" in ended.err and not store.names("students")


def test_logs_are_labelled_by_the_teacher(cli, endpoint):
    endpoint.reply = knowing
    turns = (
        {"messages": [{"role": "user", "content": row["input"]}, {"role": "assistant", "content": "Gladly."}]}
        for row in requests(100)
    )
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, turns)))
    assert cli("logs", "import", "chats.jsonl", "--stream", "live").code == 0
    card = cli(*DISTILL, "--stream", "live", "--model", "big", "--json").json["details"]["student"]
    assert (card["train"]["model_labelled"], card["test"]["model_labelled"]) == (80, 20)
    assert card["contenders"][1]["score"]["value"] is None and card["registrable"]


def test_a_student_on_s3_spares_calls_shows_drift_and_serves_dask_workers(cli, endpoint, s3):
    write("test.csv", requests(150, start=1000))
    write("new.csv", requests(200, start=5000))
    assert cli(*DISTILL, *SETS, "--store", s3).code == cli("register", "topic", "--store", s3).code == 0
    cascade = "test", "topic.yaml", "new.csv", "--model", "big", "--cascade", "topic", "--store", s3, "--json"

    endpoint.reply = knowing
    run = cli(*cascade, "--audit", "0.1").json
    split = run["details"]["cascade"]
    assert (run["score"]["value"], run["warnings"], split["by_student"]) == (1, [], 200)
    assert 5 < len(endpoint.calls) == split["audited"] == split["audit_agreed"] == run["usage"]["requests"] < 40

    endpoint.reply = lambda call: verdict("food")
    run = cli(*cascade, "--audit", "0.1").json
    assert run["details"]["cascade"]["drifted"] and run["warnings"][0].startswith("Drift")

    run = cli(*cascade, "--agreement", "0.99", "--limit", "20").json
    assert run["details"]["cascade"]["by_model"] == 20 and "it takes 230 unrelated test rows" in run["warnings"][-1]

    on_workers = "--model", "student:topic", "--workers", "1", "--store", s3, "--json"
    run = cli("test", "topic.yaml", "test.csv", *on_workers).json
    assert (run["judged"], run["score"]["value"]) == (150, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--train", "test.csv", "--test", "test.csv"), "leaves 0 rows to train on"),
        (("--train", "bare.csv"), "bare.csv has no labels"),
        (("--train", "food.csv", "--test", "test.csv"), "nothing to learn"),
        (("--train", "train.csv", "--test", "odd.csv"), "'sport' is not one of"),
        ((), "one way"),
        (("--train", "train.csv", "--logs"), "one way"),
        ((*SETS, "--judges", "3"), "needs a judge model"),
        (("--logs",), "needs a judge model"),
        ((*SETS, "--encoder", "."), "has no onnx/model_quantized.onnx"),
        ((*SETS, "--encoder", "broken"), "not a sentence encoder"),
    ],
)
def test_bad_input_is_refused_with_no_run(cli, store, arguments, message):
    write("bare.csv", requests(50), ["input"])
    write("food.csv", ({**row, "label": "food"} for row in requests(50)))
    write("odd.csv", [{"input": "Who won?", "label": "sport"}])
    Path("broken/onnx").mkdir(parents=True)
    for name in ("onnx/model_quantized.onnx", "tokenizer.json"):
        Path("broken", name).write_text("not a model")
    ended = cli(*DISTILL, *arguments)
    assert ended.code == 2 and message in " ".join(ended.err.split()) and not store.names("runs")


def test_names_and_metrics_that_cannot_work_are_refused(cli):
    assert "cannot name a student" in cli("distill", "topic.yaml", *SETS, "--name", "../up@2").err
    Path("topic.yaml").write_text(METRIC.replace("shape: input", "shape: full_session"))
    assert "whole sessions" in cli(*DISTILL, *SETS).err
