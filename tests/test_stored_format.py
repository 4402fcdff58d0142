"""A store that format 1 wrote opens whole. When one of these fails, mend the code and leave the store as it is."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from judgeflow.agent.history import stored_calls
from judgeflow.logs.samples import read_samples
from judgeflow.logs.stream import list_streams
from judgeflow.regress.alerts import load_alerts, outages
from judgeflow.regress.prepare import prepare_tests
from judgeflow.regress.results import SuiteResult
from judgeflow.regress.suite import load_suite
from judgeflow.regress.watch import Lookout
from judgeflow.runs.lookup import list_runs, load_manifest
from judgeflow.runs.part_names import list_parts
from judgeflow.runs.parts import read_part
from judgeflow.store import FORMAT
from tests.mock_endpoint import verdict

STORES = Path(__file__).parent / "stores"
# Oldest first: kind, status, rows judged, rows failed and score.
RUNS = [
    ("test", "completed", 6, 0, 0.667),
    ("score", "completed", 6, 0, 0.829),
    ("logs", "completed", 6, 0, None),
    ("agent", "completed", 1, 1, None),
    ("test", "completed", 6, 0, 0.667),
    ("test", "completed", 6, 0, 0.667),
    ("sweep", "completed", 6, 0, None),
    ("tune", "completed", 24, 0, 1),
    ("teach", "completed", 12, 0, 0.829),
    ("distill", "completed", 12, 0, 1),
    ("agent", "interrupted", 0, 0, None),
    ("test", "incomplete", 4, 2, 0.333),
    ("test", "completed", 6, 0, 0.667),
    ("test", "interrupted", 13, 0, None),
]


@pytest.fixture(autouse=True)
def runs(store):
    """The runs of a copy of the store, oldest first."""
    shutil.copytree(STORES / "format-1", store.url)
    return list_runs(store)[::-1]


def exported(cli, run):
    return list(csv.DictReader(io.StringIO(cli("runs", "export", run.run_id).out.lstrip("\ufeff"))))


def write_suite(**judge):
    entry = {"metric": "polite@1", "dataset": "few@1", "model": "small", **judge}
    Path("suite.yaml").write_text(json.dumps({"name": "nightly", "canaries": 4, "tests": [entry]}))


def test_the_current_format_has_a_store():
    assert json.loads((STORES / f"format-{FORMAT}/format.json").read_text()) == {"format": FORMAT}


def test_a_newer_format_is_refused(cli, store):
    store.write("format.json", json.dumps({"format": FORMAT + 1}).encode())
    ended = cli("runs", "list")
    assert ended.code == 2
    assert "Upgrade judgeflow" in ended.err


def test_every_run_is_listed_and_shown(cli, store):
    listed = cli("runs", "list", "--json").json[::-1]
    scores = [run["score"] and round(run["score"]["value"], 3) for run in listed]
    assert [(run["kind"], run["status"], run["judged"], run["failed"]) for run in listed] == [run[:4] for run in RUNS]
    assert scores == [run[4] for run in RUNS]
    assert {run["started_by"] for run in listed} == {"someone"}
    assert all(Path(run[file]).is_file() for run in listed for file in ("results", "report") if run[file])
    for run_id in store.names("runs"):
        assert run_id in cli("runs", "show", run_id).out
    assert sorted(round(run.score.value, 3) for run in list_runs(store, kind="held_out")) == [0.748, 1]
    assert [run.name for run in list_runs(store, kind="agent_metric")] == ["correctness"]


def test_results_and_snapshots_keep_their_values(cli, runs):
    first, failing, retried = runs[0], runs[-3], runs[-2]
    rows = [(row["row_id"], row["output"], row["value"], row["label"]) for row in exported(cli, first)]
    assert rows[:3] == [
        ("r0", "gladly", "true", "true"),
        ("r1", "never", "false", "false"),
        ("r2", "genius", "true", "false"),
    ]
    assert [row["status"] for row in exported(cli, failing)] == ["ok", "unreadable", "ok"] * 2
    assert retried.parent == failing.run_id
    found = cli("compare", failing.run_id, retried.run_id, "--json").json
    assert (found["rows"], found["improved"], found["worsened"]) == (6, 2, 0)
    history = cli("runs", "history", "polite", "--json").json["runs"]
    assert [run["model"] for run in history] == ["small", "small", "small", "large", "shaky", "shaky"]
    rescored = cli("score", first.run_id, "few@2", "--json").json
    assert rescored["score"]["value"] == pytest.approx(0.829, abs=0.001)


def test_an_interrupted_run_keeps_its_verdicts(store, runs):
    run_id = runs[-1].run_id
    kept = [row for part in list_parts(store, run_id) for row in read_part(store, run_id, part).to_pylist()]
    assert {row["position"]: row["value"] for row in kept} == {position: position % 3 != 1 for position in range(13)}
    assert "cost cap" in runs[-1].reason


def test_saved_metrics_and_datasets(cli):
    original, tuned = (cli("metrics", "show", name, "--json").json for name in ("polite@1", "polite"))
    assert (original["prompt"], original["version"]) == ("True if the output is polite.", "a9a22d5e03e9")
    assert tuned["prompt"].endswith("Sarcasm is rude.")
    assert len(tuned["tuned_on"]) == 36
    before, after = (cli("datasets", "show", name, "--json").json["first_rows"][2] for name in ("few@1", "few"))
    assert (before["label.polite"].lower(), after["label.polite"].lower()) == ("false", "true")
    assert after["reason.polite"] == "It is praise."


def test_logs_and_what_was_judged_of_them(cli, store, endpoint):
    (stream,) = cli("logs", "list", "--json").json
    assert (stream["project"], stream["traces"], stream["spans"]["llm"]) == ("shop", 6, 6)
    (sample,) = read_samples(store, *list_streams(store))
    assert (sample.level, len(sample.ids)) == ("llm_span", 3)
    command = "logs", "test", "polite@1", "--project", "shop", "--model", "small", "--json"
    assert cli(*command, "--new").json["rows"] == 0
    assert cli(*command, "--all").json["judged"] == 6
    assert sorted(call.field("output") for call in endpoint.calls) == sorted(["gladly", "never", "genius"] * 2)


def test_cases_and_an_agents_answers(cli, runs):
    cases = {case["prompt"]: (case["selected"], case["last_result"]) for case in cli("cases", "list", "--json").json}
    assert cases == {"Say hello": (True, "pass"), "Break": (True, "fail")}
    again = cli("agent", "run", "--answers", runs[3].run_id, "--no-judge", "--json").json
    assert (again["cases"], again["needs_attention"]) == (2, 1)


def test_an_unfinished_evaluation_keeps_its_answers_and_paid_verdicts(store, runs):
    attempts, paid = stored_calls(store, runs[-4].run_id)
    assert [attempt.answer.output for attempt in attempts.values()] == ["hello"] * 6
    assert [each.outcome.value for each in paid] == [1, 1, 1]


def test_a_second_failed_look_makes_an_outage(store):
    with outages(store, "nightly", ["polite"]) as lasting:
        assert list(lasting) == ["polite"]


def test_a_suite_goes_on_from_its_baseline(cli, store, runs, endpoint):
    (when,) = store.names("suites/nightly/runs")
    (check,) = store.load(f"suites/nightly/runs/{when}/result.json", SuiteResult).tests
    assert (check.status, check.run_id) == ("below_threshold", runs[0].run_id)
    assert list(load_alerts(store, "nightly")) == ["polite"]
    write_suite()
    endpoint.reply = lambda call: verdict(call.field("output") != "never")
    (check,) = cli("regress", "suite.yaml", "--json").json["tests"]
    assert (check["status"], check["baseline_run_id"]) == ("passed", runs[0].run_id)


def test_the_watch_remembers_its_model(store, runs):
    write_suite(base_url=load_manifest(store, runs[0].run_id).spec.voters[0].endpoint.base_url)
    (test,) = prepare_tests(load_suite("suite.yaml"), store)
    known = Lookout(test, store).known
    assert (known.run_id, known.served_models, len(known.habits)) == (runs[0].run_id, ["mock-v1"], 4)


@pytest.mark.parametrize(("answer", "value"), [("gladly", True), ("never", False), ("genius", False)])
def test_the_registered_student_judges(cli, answer, value):
    trial = cli("try", "polite@1", "--model", "student:pupil@1", "--input", "tin can", "--output", answer, "--json")
    assert trial.json["value"] is value
