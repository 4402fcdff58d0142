"""The model watch, look by look, and the rules for alarms."""

import random
from datetime import timedelta
from xml.etree import ElementTree

import pytest

from benchmarks.regress_alarms import caught, false_alarms
from benchmarks.watch_noise import false_changes, noticed
from judgeflow.errors import JudgeflowError
from judgeflow.flows.launch import run_flow
from judgeflow.regress import watch
from judgeflow.regress.alarm import suspects
from judgeflow.regress.alerts import OpenAlerts
from judgeflow.regress.ci_files import junit_xml, markdown_summary
from judgeflow.regress.results import Check, SuiteResult
from tests.regress.made_suite import judge, write_project


@pytest.fixture
def look(cli, endpoint, store):
    """Two suites share a model, and a third has another. Gives the suites that a look starts."""
    endpoint.reply = judge()
    for name, model in ("a", "judge"), ("b", "judge"), ("c", "other"):
        entry = f"{{name: {name}, metric: even.yaml, dataset: rows.csv, model: {model}}}"
        write_project(name, f"name: {name}\ncanaries: 8\ntests: [{entry}]", rows=16)

    def look(*names, run_first=False):
        suites = [f"{name}/suite.yaml" for name in names]
        for suite in suites if run_first else ():
            assert cli("regress", suite).code == 0
        return run_flow("model_watch", store, suites=suites)

    return look


def test_a_silent_change_starts_the_suites_of_that_model_once(look, endpoint):
    assert look(*"abc", run_first=True) == []
    asked = len(endpoint.calls)
    assert (look(*"abc"), len(endpoint.calls) - asked) == ([], 3 * 8)
    endpoint.reply = lambda call: judge(wrong=range(8) if call.body["model"] == "judge" else ())(call)
    assert [look(*"abc"), look(*"abc")] == [["a", "b"], []]


def test_a_judge_that_never_ran_is_asked_for_once_and_a_change_before_the_first_look_is_seen(look, cli, endpoint):
    assert [look("a"), look("a")] == [["a"], []]
    cli("regress", "a/suite.yaml")
    endpoint.reply = judge(wrong=range(8))
    assert [look("a"), look("a")] == [["a"], []]


def test_replicas_and_noise_start_nothing_but_a_new_fingerprint_does(look, endpoint):
    noise, fingerprints = random.Random(0), ["fp-1", "fp-2"]

    def reply(call):
        endpoint.fingerprint = noise.choice(fingerprints)
        return judge(wrong=range(16) if noise.random() < 0.1 else ())(call)

    endpoint.reply = reply
    assert look("a", run_first=True) == []
    fingerprints.append("fp-rare")
    assert [look("a") for _ in range(4)] == [[]] * 4
    fingerprints[:] = ["fp-3"]
    assert [look("a"), look("a")] == [["a"], []]


def test_a_gateway_that_keeps_renaming_its_model_causes_no_storm(look, endpoint):
    look("a", run_first=True)
    started = []
    for version in range(watch.RENAMES_A_DAY + 2):
        endpoint.model = f"made-up-{version}"
        started += look("a")
    assert len(started) == watch.RENAMES_A_DAY


def test_a_change_that_no_run_followed_is_announced_once_more(look, endpoint, monkeypatch):
    look("a", run_first=True)
    monkeypatch.setattr(watch, "ASK_AGAIN_AFTER", timedelta(0))
    endpoint.model = "mock-v2"
    assert [look("a") for _ in range(3)] == [["a"], ["a"], []]
    endpoint.stop()
    with pytest.raises(JudgeflowError):
        look("a")


def test_holm_names_tests_until_one_is_not_significant():
    assert suspects({"a": 0.01, "b": 0.02, "c": 0.06}) == ["a", "b"]
    assert suspects({"a": 0.02, "b": 0.02, "c": 0.04}) == []


def test_simulated_suites_rarely_cry_wolf_and_catch_a_five_point_drop():
    assert false_alarms(tests=1, suites=200, nights=1)[..., 1].mean() <= 0.05
    assert false_alarms(tests=10, suites=40, nights=1)[..., 1].mean() <= 0.05
    assert caught(0.05, trials=100) >= 0.8


def test_simulated_canaries_tell_noise_from_change():
    assert false_changes(flips=0.1, judges=20, looks=96) == 0
    assert noticed(flips=0.03, changed=0.2, judges=100) >= 0.9


def test_a_score_that_hovers_at_its_threshold_is_one_alert_and_an_outage_does_not_end_it():
    alerts, seen = OpenAlerts(), []
    for status in ["below_threshold", "passed", "error", "below_threshold", *["passed"] * 3, "below_threshold"]:
        check = Check(name="even", kind="dataset", status=status, message="")
        alerts.update(check, "same", lambda _: None)
        if (alert := alerts.about(check)) and not alert.told:
            alert.told.append("webhook")
            seen.append(status)
    assert seen == ["below_threshold", "error", "below_threshold"]


def test_users_text_stays_text_in_the_ci_files():
    name = "a|b <img> [x](http://y) @all \x1b"
    check = Check(name=name, kind="dataset", status="error", message=name, exit_code=2)
    result = SuiteResult(suite="s", status="error", started_at="2026-01-01T00:00Z", seconds=1, tests=[check])
    assert ElementTree.fromstring(junit_xml(result)).find(".//error").get("message") == name.replace("\x1b", "?")
    assert r"| a\|b \<img\> \[x\](http\://y) \@all ? | error |" in markdown_summary(result)
