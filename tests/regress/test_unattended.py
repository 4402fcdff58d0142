"""What a suite and the watch do when nobody is there to see a mistake."""

import asyncio
import gc
import shlex
import warnings
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest

from judgeflow.errors import InputError, JudgeflowError
from judgeflow.flows.launch import run_flow
from judgeflow.regress import watch
from judgeflow.regress.prepare import checked_suites, checked_tests
from judgeflow.regress.results import Check, SuiteResult
from judgeflow.regress.suite import load_suite
from tests.mock_endpoint import error
from tests.regress.made_suite import Webhook, judge, write_project

ENTRY = "{metric: even.yaml, dataset: rows.csv, model: judge"


@pytest.fixture
def look(cli, endpoint, store):
    endpoint.reply = judge()
    write_project(".", f"name: nightly\ncanaries: 4\ntests: [{ENTRY}}}]", rows=8)
    return lambda: run_flow("model_watch", store, suites=["suite.yaml"])


@pytest.mark.parametrize(
    ("statuses", "headline"),
    [
        (["passed"], "s: no regression in 1 test"),
        (["skipped"], "s: 1 skipped"),
        (["passed", "new_baseline", "scored"], "s: no regression in 1 test; 1 with a new baseline; 1 scored"),
        (["passed", "regressed", "error"], "s: of 3 tests, 1 failed and 1 could not be checked"),
    ],
)
def test_no_regression_is_said_only_of_tests_that_were_compared(statuses, headline):
    tests = [Check(name=status, kind="dataset", status=status, message="") for status in statuses]
    result = SuiteResult(suite="s", status="passed", started_at="2026-01-01T00:00Z", seconds=1, tests=tests)
    assert result.headline == headline


@pytest.mark.parametrize(
    "notify",
    [
        "{webhook_env: 'https://h.example/SECRET'}",
        "h.example/SECRET",
        "['https://h.example/SECRET']",
        "{webhook: ['https://h.example/SECRET']}",
        "{block: 'https://h.example/SECRET'}",
        "{'https://h.example/SECRET'}",
        "'https://[h.example/SECRET'",
        "{webhook_env: HOOK}",
    ],
)
def test_a_misplaced_webhook_address_is_refused_and_not_repeated(store, endpoint, monkeypatch, notify):
    monkeypatch.setenv("HOOK", "https://[h.example/SECRET")
    write_project(".", f"notify: {notify}\ntests: [{ENTRY}}}]")
    with pytest.raises(InputError, match="notify") as refusal:
        checked_tests(load_suite("suite.yaml"), store)
    assert "SECRET" not in str(refusal.value)


def test_an_unknown_calibration_run_is_refused_when_the_suite_is_loaded(store, endpoint):
    write_project(".", "tests: [{metric: even.yaml, model: judge, new: true, calibration: nosuch}]")
    with pytest.raises(InputError, match="No run 'nosuch'"):
        checked_tests(load_suite("suite.yaml"), store)


def test_two_suites_agents_do_not_share_a_baseline(store):
    Path("cases.csv").write_text("Prompt,Answer\nIs it in stock?,Yes\n")
    for name in "ab":
        entry = f"{{agent_url: 'http://127.0.0.1/{name}', cases: cases.csv, no_judge: true}}"
        Path(f"{name}.yaml").write_text(f"tests: [{entry}]")
    with pytest.raises(InputError, match="share one baseline"):
        checked_suites([load_suite("a.yaml"), load_suite("b.yaml")], store)


def test_the_advice_on_a_drop_names_the_baseline_file(cli, endpoint):
    endpoint.reply = judge()
    write_project(".", f"tests: [{ENTRY}}}]", rows=16)
    cli("regress", "suite.yaml")
    cli("runs", "baseline", "latest", "--export", "even.parquet")
    Path("suite.yaml").write_text(f"tests: [{ENTRY}, baseline: even.parquet}}]")
    endpoint.reply = judge(wrong=range(10))
    (test,) = cli("regress", "suite.yaml", "--json").json["tests"]
    assert (test["status"], cli(*shlex.split(test["notes"][-1].partition(": judgeflow ")[2])).code) == ("regressed", 0)
    assert cli("regress", "suite.yaml").code == 0


def test_a_suite_that_an_edit_broke_says_so_once(cli, endpoint, store):
    endpoint.reply = judge()
    with Webhook() as hook:
        for key in ("min_scor", "min_scor", "min_score", "min_scor"):
            write_project(".", f"notify: {hook.url}\ntests: [{ENTRY}, {key}: 0.5}}]", rows=4)
            with suppress(InputError):
                run_flow("regress", store, suite="suite.yaml")
    assert ["Did you mean 'min_score'?" in told["text"] for told in hook.received] == [True, True]


def test_the_watch_tells_of_an_outage_once_and_not_of_one_failed_look(look, cli, endpoint):
    cli("regress", "suite.yaml")
    told = []
    with Webhook() as hook:
        Path("suite.yaml").write_text(f"notify: {hook.url}\n{Path('suite.yaml').read_text()}")
        for is_up in (False, False, False, True, False, False):
            endpoint.reply = judge() if is_up else lambda call: error(401, "The key is revoked.")
            with suppress(JudgeflowError):
                look()
            told.append(len(hook.received))
    assert told == [0, 1, 1, 1, 1, 2]
    assert "even: The model watch cannot check it" in hook.received[0]["text"]


def test_the_watch_makes_no_call_for_a_dry_run(look, endpoint):
    Path("suite.yaml").write_text(f"tests: [{ENTRY}, dry_run: true}}]")
    assert (look(), endpoint.calls) == ([], [])


def test_a_first_run_that_never_came_is_asked_for_again(look, monkeypatch):
    assert [look(), look()] == [["nightly"], []]
    monkeypatch.setattr(watch, "ASK_FOR_FIRST_RUN_EVERY", timedelta(0))
    assert look() == ["nightly"]


def test_the_watch_outlives_a_deleted_run_and_names_a_test_that_it_cannot_watch(look, cli, store):
    cli("regress", "suite.yaml")
    store.delete(f"runs/{cli('regress', 'suite.yaml', '--json').json['tests'][0]['run_id']}")
    assert look() == []
    Path("even.yaml").write_text("output: bolean")
    with pytest.raises(JudgeflowError, match=r"even\.yaml"):
        look()


def test_a_change_is_announced_once_although_learning_the_new_model_fails(look, cli, endpoint, monkeypatch):
    cli("regress", "suite.yaml")
    look()
    endpoint.reply = judge(wrong=range(8))
    with monkeypatch.context() as patch:
        patch.setattr(watch.Lookout, "_learn", Mock(side_effect=JudgeflowError("Overloaded.")))
        patch.setattr("judgeflow.flows.watch.emit_event", emit := Mock())
        with pytest.raises(JudgeflowError):
            look()
    assert [emit.call_count, look(), look()] == [1, [], []]


def test_a_flow_runs_inside_a_notebooks_event_loop(look):
    async def cell():
        return look()

    with warnings.catch_warnings(record=True, action="always") as seen:
        assert asyncio.run(cell()) == ["nightly"]
        gc.collect()
    assert [str(each.message) for each in seen if "never awaited" in str(each.message)] == []
