"""The main job, through the command, on a real Prefect server."""

import csv
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterKey
from sklearn.metrics import f1_score

import judgeflow
from judgeflow import FellShort, InputError
from judgeflow.flows.launch import run_flow
from judgeflow.flows.registry import load_flow
from tests.mock_endpoint import error, verdict
from tests.samples import number, truthful, write_sample


def test_a_run_gives_the_contracts_json_and_results_in_input_order(cli, endpoint):
    endpoint.reply = lambda call: verdict(number(call) % 3 > 0 or number(call) < 300, f"row {number(call)}")
    ended = cli(*write_sample(2500))
    run, results = ended.json, pd.read_parquet(ended.json["results"])
    assert ended.code == 0
    assert [run[key] for key in ("status", "rows", "judged", "failed")] == ["completed", 2500, 2500, 0]
    assert list(results.columns[:7]) == ["row_id", "input", "output", "value", "label", "status", "explanation"]
    assert list(results.row_id) == [f"r{n}" for n in range(2500)]
    assert list(results.explanation) == [f"row {n}" for n in range(2500)]
    assert run["score"]["value"] == pytest.approx(f1_score(results.label, results.value, average="macro"))
    assert run["score"]["low"] < run["score"]["value"] < run["score"]["high"]
    assert (run["served_models"], run["usage"]["input_tokens"], len(endpoint.calls)) == (["mock-v1"], 250_000, 2500)
    assert Path(run["report"]).is_file()
    assert cli("runs", "list", "--json").json == [run] == [cli("runs", "show", run["run_id"][:18], "--json").json]
    assert not any(b"sk-test-secret" in file.read_bytes() for file in Path(".judgeflow").rglob("*") if file.is_file())


def test_the_summary_and_the_artifact_show_failures_beside_the_score(cli, endpoint):
    def reply(call):
        if number(call) == 1:
            return error(400, "Blocked \x1b[2J.", "content_filter")
        return verdict(True, "![x](http://example.invalid/x.png) | <b>") if number(call) == 3 else truthful(call)

    endpoint.reply = reply
    ended = cli(*write_sample(30)[:-1])
    assert ended.code == 3
    assert all(text in ended.out for text in ("29 of 30 judged, 1 failed", "1 filtered", "counted as wrong", "95%"))
    assert "\x1b" not in ended.out
    assert "runs retry" in ended.err
    with get_client(sync_client=True) as client:
        artifacts = client.read_artifacts(artifact_filter=ArtifactFilter(key=ArtifactFilterKey(any_=["correct-score"])))
    (markdown,) = [artifact.data for artifact in artifacts if "1 filtered" in artifact.data]
    assert "Confusion matrix" in markdown
    assert r"!\[x\](http\://example.invalid/x.png) \| \<b\>" in markdown


def test_gates_set_the_exit_code(cli, endpoint):
    command = write_sample(30)
    assert cli(*command, "--min-score", "0.9").code == 1
    assert cli(*command, "--min-score", "0.3").code == 0
    calls, wrong_way = len(endpoint.calls), cli(*command, "--max-score", "1")
    assert (wrong_way.code, len(endpoint.calls)) == (2, calls)
    assert "--min-score" in wrong_way.err


def test_a_missed_gate_fails_the_flow_run_and_keeps_the_result(prefect_server, endpoint):
    write_sample(30)
    options = {"model": "judge", "min_score": 0.9}
    state = load_flow("dataset_test")("correct.yaml", "rows.jsonl", options, return_state=True)
    assert state.is_failed()
    assert "below the minimum of 0.9" in state.message
    with pytest.raises(FellShort) as short:
        run_flow("dataset_test", metric=Path("correct.yaml"), dataset="rows.jsonl", **options)
    assert (short.value.result.judged, short.value.exit_code) == (30, 1)
    with pytest.raises(FellShort) as short:
        judgeflow.test("correct.yaml", "rows.jsonl", **options)
    assert len(short.value.result.rows) == 30


@pytest.mark.parametrize(
    ("flow", "keywords", "words"),
    [("tset", {}, "dataset_test"), ("tune", {"modle": "x"}, "Did you mean 'model'"), ("regress", {"x": 1}, "suite")],
)
def test_a_slip_in_python_is_named(prefect_server, flow, keywords, words):
    with pytest.raises(InputError, match=words):
        run_flow(flow, **keywords)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (["--map", "input=questoin"], "questoin"),
        (["--label", "input"], "ground truth"),
        (["--judges", "0"], "--judges"),
        (["--modle", "x"], "--model"),
        (["--base-url", "http://me:hunter2@127.0.0.1/v1"], "JUDGEFLOW_API_KEY"),
        (["--max-cost", "1"], "needs a price"),
        ([], "refused the key"),
    ],
)
def test_bad_input_exits_2_and_leaves_no_run(cli, endpoint, change, words):
    endpoint.reply = lambda call: error(401, "Incorrect API key.")
    ended = cli(*write_sample(30), *change)
    assert (ended.code, ended.out) == (2, "")
    assert words in ended.err
    assert "Traceback" not in ended.err
    assert "hunter2" not in ended.err
    assert len(endpoint.calls) == (0 if change else 1)
    assert cli("runs", "list", "--json").json == []
    assert not list(Path(".judgeflow").glob("runs/*"))


def test_no_model_says_how_to_name_one(cli):
    ended = cli(*write_sample(3)[:3])
    assert ended.code == 2
    assert "Ollama" in ended.err


def test_several_metrics_are_all_validated_before_any_call(cli, endpoint):
    command = write_sample(5)
    Path("other.yaml").write_text("output: boolean\nshape: rag\nprompt: Grounded?\n")
    assert (cli(*command, "--metric", "other.yaml").code, endpoint.calls) == (2, [])
    Path("other.yaml").write_text("output: boolean\nshape: output\nprompt: Polite?\n")
    assert [run["name"] for run in cli(*command, "--metric", "other.yaml").json] == ["correct", "other"]


def test_retry_asks_only_for_failed_rows_and_makes_a_child(cli, endpoint):
    endpoint.reply = lambda call: error(400, "Odd.") if number(call) in (4, 9) else truthful(call)
    first = cli(*write_sample(20)).json
    endpoint.reply, endpoint.calls = truthful, []
    child = cli("runs", "retry", "latest", "--json").json
    assert sorted(map(number, endpoint.calls)) == [4, 9]
    assert (child["status"], child["parent"], child["reused"]) == ("completed", first["run_id"], 18)
    assert cli("runs", "show", first["run_id"], "--json").json == first


def test_a_stored_run_cannot_send_todays_key_to_its_own_address(cli, endpoint, monkeypatch):
    endpoint.reply = lambda call: error(400, "Odd.") if number(call) == 4 else truthful(call)
    cli(*write_sample(6), "--base-url", endpoint.url)
    monkeypatch.setenv("JUDGEFLOW_API_KEY", "for-another-endpoint")
    endpoint.calls = []
    refused = cli("runs", "retry")
    assert (refused.code, endpoint.calls) == (2, [])
    assert f"--base-url {endpoint.url}" in refused.err


def test_a_rerun_asks_again_unless_told_to_reuse(cli, endpoint):
    endpoint.reply = truthful
    command = write_sample(10)
    cli(*command), cli(*command)
    assert len(endpoint.calls) == 20
    write_sample(12)
    reused = cli(*command, "--reuse").json
    assert (reused["reused"], reused["usage"]["requests"], reused["score"]["value"]) == (10, 2, 1)
    for other_judge in (["--temperature", "1"], ["--judges", "3"], ["--panel", "b"]):
        base = command[:3] if "--panel" in other_judge else command[:-1]
        assert cli(*base, "--json", "--reuse", *other_judge).json["reused"] == 0


def test_scoring_a_column_reports_blanks_as_failed(cli):
    Path("m.yaml").write_text("output: boolean\nprompt: Right?\n")
    Path("d.csv").write_text("label,theirs\ntrue,Yes\nfalse,no\ntrue,\nfalse,TRUE\ntrue,maybe\n")
    ended = cli("score", "m.yaml", "d.csv", "--values", "theirs", "--json")
    assert (ended.code, ended.json["failures"]) == (3, {"blank": 1, "unreadable": 1})
    assert ended.json["score"]["value"] == pytest.approx(2 / 3)


def test_rescoring_follows_corrected_labels_with_no_calls(cli, endpoint):
    first = cli(*write_sample(9)).json
    rows = [json.loads(line) | {"label": True} for line in Path("rows.jsonl").read_text().splitlines()]
    Path("corrections.csv").write_text("row_id,label.correct,reason\nr0,true,my mistake\n")
    some = cli("score", first["run_id"], "corrections.csv", "--json").json
    assert list(pd.read_parquet(some["results"]).label[:4]) == [True, True, True, False]

    rows[3]["output"] = "not what the judge saw"
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in reversed(rows)))
    again = cli("score", first["run_id"], "--json").json
    assert list(pd.read_parquet(again["results"]).label) == [n != 3 for n in range(9)]
    assert (again["parent"], len(endpoint.calls)) == (first["run_id"], 9)


def test_the_export_keeps_text_as_text(cli, endpoint):
    endpoint.reply = lambda call: verdict(True, '=HYPERLINK("x")\nline two')
    cli(*write_sample(3))
    rows = list(csv.DictReader(io.StringIO(cli("runs", "export").out)))
    assert [row["explanation"] for row in rows] == ["'" + '=HYPERLINK("x")\nline two'] * 3
    assert cli("runs", "export", "latest", "--out", "out.csv", "--json").json["rows"] == 3


def test_corrections_must_name_their_rows_and_are_not_taken_for_a_small_dataset(cli, endpoint):
    cli(*write_sample(30))
    Path("unnamed.csv").write_text("label\ntrue\n")
    assert "does not say which rows" in cli("score", "latest", "unnamed.csv").err
    Path("named.csv").write_text("id,label\nr0,true\n")
    said = cli("score", "latest", "named.csv").err
    assert "changes 1 label." in said
    assert "too small" not in said
