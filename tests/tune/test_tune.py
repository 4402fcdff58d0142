import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pytest
from playwright.sync_api import expect

from judgeflow.errors import CutShort
from judgeflow.metrics.load import load_metric
from judgeflow.metrics.past import past_scores
from judgeflow.metrics.saved import saved_names
from judgeflow.metrics.text import metric_yaml
from judgeflow.runs.lookup import list_runs, read_results
from judgeflow.tune.proposer import TASK
from tests.mock_endpoint import error, verdict
from tests.tune.simulated import METRIC, Models, is_fine, run_tuning, tickets, tune_once

TUNE = ("tune", "fine.yaml", "tickets.csv", "--model", "m")


@pytest.fixture
def project(endpoint):
    """200 tickets in groups of two, and a judge that lacks the rule on refunds."""
    table = tickets(200, seed=1).append_column("session_id", pa.array([f"s{row // 2}" for row in range(200)]))
    pyarrow.csv.write_csv(table, "tickets.csv")
    Path("fine.yaml").write_text(metric_yaml(METRIC))
    models = Models(seed=1, noise=0)
    endpoint.reply = lambda call: models.reply(call.system, call.row)
    return table.to_pylist()


def ids_in(texts):
    return set(re.findall(r"\bt\d+x\b", "\n".join(texts)))


def test_tuning_finds_the_missing_rule_and_makes_an_ordinary_version(cli, project, endpoint, store, page):
    summary = cli(*TUNE, "--out", "tuned.yaml", "--json").json
    assert summary["recommended"]
    assert "+False if it mentions refund." in summary["diff"].splitlines()
    assert (summary["comparison"]["verdict"], summary["score"]["value"]) == ("better", 1.0)
    assert summary["usage"]["requests"] == len(endpoint.calls)
    assert Path("fine.yaml").read_text() == metric_yaml(METRIC)
    assert load_metric("fine@1", store) == METRIC
    assert load_metric(summary["metric"], store) == load_metric("tuned.yaml", store) != METRIC

    later = cli("test", summary["metric"], "tickets.csv", "--model", "m", "--json").json
    assert later["score"]["rows"] == summary["split"]["held_out"] == 200 - later["tuned_rows"]
    assert "Recommended" in cli("runs", "show", summary["run_id"]).out
    assert [run.run_id for run in past_scores(store, "fine")] == [later["run_id"]]
    again = cli("tune", summary["metric"], "tickets.csv", "--model", "m", "--seed", 5, "--dry-run", "--json").json
    assert again["split"]["validation"] + again["split"]["held_out"] <= summary["split"]["held_out"]

    page.goto(f"file://{summary['report']}")
    expect(page.get_by_label("Result")).to_contain_text("It is saved as fine@2")
    expect(page.get_by_role("button", name="Better")).to_contain_text(str(summary["comparison"]["improved"]))


def test_no_held_out_row_reaches_the_proposer_or_the_search(cli, project, endpoint, store):
    notes = [f"{row['id']},{row['label']},note on {row['id']}" for row in project]
    Path("notes.csv").write_text("\n".join(["row_id,label.fine,reason", *notes]))
    summary = cli(*TUNE, "--feedback", "notes.csv", "--proposer", "big", "--json").json

    held_out = set(read_results(store, summary["held_out_runs"][0])["row_id"].to_pylist())
    sessions = {row["session_id"] for row in project if row["id"] in held_out}
    related = {row["id"] for row in project if row["session_id"] in sessions}
    search, last = endpoint.calls[: -2 * len(held_out)], endpoint.calls[-2 * len(held_out) :]
    proposals = [call for call in endpoint.calls if call.system == TASK]
    assert len(held_out) > 60
    assert {call.body["model"] for call in proposals} == {"big"}
    assert len(ids_in(re.findall("Reviewer's note: .*", proposals[0].row))) >= 10
    assert not related & ids_in(json.dumps(call.body).replace("\\n", " ") for call in [*search, *proposals])
    assert sorted(call.field("input").split()[0] for call in last) == sorted([*held_out] * 2)


def test_corrections_replace_the_labels(cli, project):
    without_rule = [f"{row['id']},{'insult' not in row['input']}," for row in project]
    Path("notes.csv").write_text("\n".join(["row_id,label.fine,reason", *without_rule]))
    ended = cli(*TUNE, "--feedback", "notes.csv")
    assert ended.code == 0
    assert "The judge made no mistake" in ended.out


def test_reasons_kept_in_the_dataset_are_feedback_too(cli, project, endpoint):
    rows = [row | {"reason.fine": None if is_fine(row["input"]) else "We never allow that."} for row in project]
    pyarrow.csv.write_csv(pa.Table.from_pylist(rows), "tickets.csv")
    assert cli(*TUNE, "--limit", 80, "--json").json["notes_shown"] >= 8
    assert any("Reviewer's note: We never allow that." in call.row for call in endpoint.calls)


def test_a_gain_on_the_tuning_rows_alone_is_neither_recommended_nor_saved(project, endpoint, store):
    seen, honest = set(), endpoint.reply

    def remembers(call):
        """With an edited rubric, the judge is right only on rows that it met during the search."""
        if call.system == TASK:
            return honest(call)
        text = call.field("input")
        if len(store.names("runs")) == 1:
            seen.add(text)
        return honest(call) if text in seen else verdict("insult" not in text)

    endpoint.reply = remembers
    summary = run_tuning(store, METRIC, "tickets.csv", limit=120)
    assert (summary.recommended, summary.comparison.verdict) == (False, "inconclusive")
    assert saved_names(store) == []
    assert "refund" in load_metric(summary.metric, store).prompt


def test_requests_that_failed_for_the_original_are_no_gain_of_the_edit(project, endpoint, store):
    honest = endpoint.reply

    def falters(call):
        """On the held-out rows both prompts are always right, but half of the original's requests fail."""
        runs = len(store.names("runs"))
        if runs == 1:
            return honest(call)
        return error(400, "Not now.") if runs == 2 and call.count % 2 else verdict(is_fine(call.field("input")))

    endpoint.reply = falters
    summary = run_tuning(store, METRIC, "tickets.csv", limit=120)
    assert (summary.comparison.verdict, summary.recommended, saved_names(store)) == ("better", False, [])
    assert "requests failed" in summary.advice


def test_training_rows_with_no_verdict_are_not_said_to_be_right(project, endpoint, store):
    endpoint.reply = lambda call: verdict(True) if call.count <= 10 else "No idea."
    with pytest.raises(CutShort, match="no verdict on any training row"):
        run_tuning(store, METRIC, "tickets.csv", limit=80)


@pytest.mark.parametrize("judges", [1, 3])
def test_the_budget_holds(project, endpoint, store, judges):
    models = Models(seed=2, noise=0.4)
    endpoint.reply = lambda call: models.reply(call.system, call.row)
    assert run_tuning(store, METRIC, "tickets.csv", budget=200 * judges, judges=judges).search.rounds
    assert len(endpoint.calls) <= 200 * judges


@pytest.mark.parametrize("model", ["mock-v1", "mock-v2"])
def test_an_interrupted_search_pays_again_only_for_a_changed_model(cli, project, endpoint, model):
    honest = endpoint.reply
    out_of_credit = error(429, "You exceeded your current quota.", "insufficient_quota")
    endpoint.reply = lambda call: out_of_credit if call.system == TASK else honest(call)
    stopped = cli(*TUNE, "--json")
    assert stopped.code == 2
    paid = {call.text for call in endpoint.calls if call.system != TASK}

    endpoint.reply, endpoint.calls, endpoint.model = honest, [], model
    summary = cli(*TUNE, "--json").json
    kept = paid if model == "mock-v1" else set()
    assert (summary["run_id"], summary["resumed"], summary["recommended"]) == (stopped.json["run_id"], len(kept), True)
    # The first call asks which model answers.
    assert paid - {call.text for call in endpoint.calls[1:]} == kept


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "fine.yaml"], "never overwrites"),
        (["--proposer", "local"], "local neither follows nor writes a rubric"),
        (["--limit", 15], "too few labelled rows"),
        (["--feedback", "notes.csv"], "row 2: no row of tickets.csv has the id 'nobody'"),
        (["--feedback", "notes.csv"], "row 3: 'perhaps' is not true or false"),
        (["--budget", 200, "--judges", 5], "Raise --budget"),
        (["--max-cost", 1], "needs a price"),
        (["--reuse"], "Leave out --reuse"),
    ],
)
def test_bad_input_is_refused_before_any_call(cli, project, endpoint, store, flags, message):
    Path("notes.csv").write_text("row_id,label.fine,reason\nnobody,true,\nt1x,perhaps,\n")
    ended = cli(*TUNE, *flags)
    assert (ended.code, endpoint.calls, list_runs(store)) == (2, [], [])
    assert message in ended.err


def test_a_judge_whose_verdicts_are_noise_is_left_alone():
    runs = [tune_once(Models(seed, noise=0.5, obeys=False), 100, seed) for seed in range(12)]
    assert sum(bool(run.comparison) for run in runs) >= 6
    assert sum(run.recommended for run in runs) <= 1


def test_the_cost_cap_stops_the_search_and_a_higher_one_resumes_it(cli, project, endpoint):
    Path("judgeflow.yaml").write_text("prices: {m: {input: 100, output: 0}}")
    stopped = cli(*TUNE, "--max-cost", 0.8)
    assert stopped.code == 3
    assert 50 < len(endpoint.calls) <= 80
    summary = cli(*TUNE, "--max-cost", 20, "--json").json
    assert summary["recommended"]
    assert summary["usage"]["cost"] == pytest.approx(len(endpoint.calls) * 0.01)
