"""`judgeflow regress` and `judgeflow runs baseline`."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.mock_endpoint import error
from tests.regress.made_suite import Webhook, judge, write_project, write_rows

ENTRY = "{metric: even.yaml, dataset: rows.csv, model: judge"
SUITE = f"name: nightly\ntests:\n  - {ENTRY}}}\n"


@pytest.fixture
def hook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def regress(cli, endpoint):
    endpoint.reply = judge()

    def regress(*arguments, suite="suite.yaml"):
        ended = cli("regress", suite, "--json", *arguments)
        return ended.code, ended.json

    return regress


def statuses(result):
    return [test["status"] for test in result["tests"]]


def test_a_drop_is_confirmed_fails_the_run_and_is_announced_once_for_each_change(regress, cli, endpoint, hook):
    write_project("project", f"{SUITE}notify: {hook.url}\n")
    suite = "project/suite.yaml"
    code, first = regress(suite=suite)
    assert (code, statuses(first)) == (0, ["new_baseline"])

    endpoint.model, endpoint.reply = "mock-v2", judge(wrong=range(12))
    code, result = regress("--junit", "out/junit.xml", "--markdown", "out/summary.md", suite=suite)
    (test,) = result["tests"]
    assert (code, test["status"], len(endpoint.calls)) == (1, "regressed", 3 * 60)
    assert test["baseline_run_id"] == first["tests"][0]["run_id"]
    assert test["comparison"]["difference"]["value"] == pytest.approx(-0.2)
    assert test["changes"] == ["served version: mock-v1 → mock-v2"]
    assert "1.000 to 0.800" in hook.received[0]["text"]
    assert ElementTree.parse("out/junit.xml").find(".//testcase[@name='even']/failure").get("type") == "regressed"
    assert "| even | regressed | 0.800 | 1.000 |" in Path("out/summary.md").read_text()

    shown = cli("regress", suite)
    assert (shown.code, len(hook.received)) == (1, 1)
    assert "Accept the new score: judgeflow runs baseline" in shown.out

    endpoint.reply = judge(wrong=range(30))
    assert (regress(suite=suite)[0], len(hook.received)) == (1, 2)

    assert cli("runs", "baseline", "latest").code == 0
    code, result = regress(suite=suite)
    assert (code, statuses(result), len(hook.received)) == (0, ["passed"], 2)


def test_slow_decay_is_caught_and_a_drop_that_a_fresh_run_does_not_show_is_not(regress, endpoint):
    write_project(".", SUITE)
    regress()
    endpoint.reply = lambda call: judge(wrong=range(12) if call.count <= 120 else ())(call)
    code, result = regress()
    assert (code, statuses(result)) == (0, ["passed"])
    assert "did not confirm" in result["tests"][0]["message"]

    codes = []
    for wrong in (3, 6):
        endpoint.reply = judge(wrong=range(wrong))
        codes.append(regress()[0])
    assert codes == [0, 1]


def test_a_broken_test_is_an_error_that_leaves_the_others_to_run(regress, cli, endpoint, hook):
    tests = [
        "{name: gone, metric: even.yaml, dataset: rows.csv, model: retired}",
        "{name: garbled, metric: even.yaml, dataset: rows.csv, model: garbled}",
        f"{ENTRY}}}",
    ]
    write_project(".", f"notify: {hook.url}\ntests: [{', '.join(tests)}]", rows=20)
    replies = {"retired": lambda _: error(404, "No such model", "model_not_found"), "garbled": lambda _: "Hm."}
    endpoint.reply = lambda call: replies.get(call.body["model"], judge())(call)
    hook.status = 403
    code, result = regress()
    assert (code, statuses(result)) == (2, ["error", "error", "new_baseline"])
    assert "HTTP 403" in result["warnings"][0]
    assert "secret-path" not in str(result)
    assert [baseline["name"] for baseline in cli("runs", "baseline", "--json").json] == ["even"]
    assert "--max-failed" in cli("runs", "baseline", result["tests"][1]["run_id"]).err

    hook.status = 200
    assert regress("--only", "garbled")[0] == 3
    assert [test["name"] for test in hook.received[0]["tests"]] == ["garbled"]


def test_a_notification_block_is_told_of_a_missed_threshold(regress, endpoint, hook):
    from prefect.blocks.notifications import CustomWebhookNotificationBlock

    block = CustomWebhookNotificationBlock(name="judges", url=hook.url, json_data={"said": "{{body}}"})
    block.save("alerts", overwrite=True)
    write_project(".", f"notify: custom-webhook/alerts\ntests: [{ENTRY}, min_score: 0.9}}]", rows=10)
    endpoint.reply = judge(wrong=range(4))
    code, result = regress()
    assert (code, statuses(result), result["warnings"]) == (1, ["below_threshold"], [])
    assert "below the minimum of 0.9" in hook.received[0]["said"]


def test_an_unreachable_endpoint_is_never_no_regression(regress, endpoint):
    write_project(".", SUITE, rows=10)
    regress()
    endpoint.stop()
    code, result = regress()
    assert (code in (2, 3), result["status"], statuses(result)) == (True, "error", ["error"])


def test_in_ci_a_test_needs_a_threshold_or_an_exported_baseline(regress, cli, endpoint, monkeypatch):
    write_project(".", SUITE)
    regress()
    assert cli("runs", "baseline", "--name", "even", "--export", "even.parquet").code == 0
    assert "is not a baseline" in cli("runs", "baseline", "latest", "--export", "rows.csv").err

    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("JUDGEFLOW_STORE", "empty")
    write_rows("rows.csv", range(10, 70))
    entries = f"{ENTRY}, name: bare}}, {ENTRY}, name: gated, min-score: 0.9}}, {ENTRY}, baseline: even.parquet}}"
    Path("suite.yaml").write_text(f"tests: [{entries}]")
    endpoint.reply = judge(wrong=range(25))
    code, result = regress()
    assert (code, statuses(result)) == (1, ["error", "below_threshold", "regressed"])
    assert result["tests"][2]["comparison"]["rows"] == 50
    assert "the 50 rows they share" in result["tests"][2]["notes"][0]


def test_a_suite_runs_agents_and_scores_new_logs(regress, cli, endpoint):
    entries = "{agent: 'shop:answer', cases: cases.csv, no_judge: true, max_attention: 100%}"
    write_project("project", f"tests: [{entries}, {{metric: even.yaml, model: judge, new: true}}]")
    Path("project/shop.py").write_text(
        "import os\ndef answer(prompt):\n    assert not os.path.exists(os.environ['BROKEN'])\n    return 'Yes'\n"
    )
    Path("project/cases.csv").write_text("Prompt,Answer\n" + "".join(f"Is {n} in stock?,Yes\n" for n in range(8)))
    Path("chat.jsonl").write_text(
        '{"messages": [{"role": "user", "content": "Pick one"}, {"role": "assistant", "content": "4"}]}\n'
    )
    assert cli("logs", "import", "chat.jsonl").code == 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BROKEN", os.path.abspath("broken"))
        code, result = regress(suite="project/suite.yaml")
        assert (code, statuses(result)) == (0, ["new_baseline", "scored"])
        Path("broken").touch()
        code, result = regress(suite="project/suite.yaml")
    assert (code, statuses(result)) == (1, ["regressed", "skipped"])
    assert result["tests"][0]["confirmation"] is None


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        (f"tests: [{ENTRY}, min_scor: 0.8}}]", "Did you mean 'min_score'?"),
        ("tests: [{metric: even.yaml, datset: rows.csv}]", "Did you mean 'dataset'?"),
        ("tests: [{metric: even.yaml, dataset: row.csv, model: judge}]", "rows.csv"),
        ("tests: [{metric: odd.yaml, dataset: rows.csv, model: judge}]", "odd.yaml"),
        ("tests: [{metric: even.yaml, dataset: rows.csv}]", "needs a judge model"),
        (f"tests: [{ENTRY}, baseline: rows.csv}}]", "not an exported baseline"),
        (f"tests: [{ENTRY}}}, {ENTRY}2}}]", "two tests are called 'even'"),
        (f"{SUITE}schedule: 0 25 * * *", "not a cron line"),
        (f"{SUITE}schedule: 0 3 30 2 *", "not a cron line"),
        (f"{SUITE}schedule: nightly", "five fields"),
        (f"{SUITE}shedule: 0 3 * * *", "Did you mean 'schedule'?"),
        (f"{SUITE}timezone: Paris", "not a time zone"),
        (f"{SUITE}notify: {{webhook_env: NO_SUCH_VARIABLE}}", "NO_SUCH_VARIABLE"),
        ("name: empty", "'tests' is missing"),
    ],
)
def test_a_bad_suite_is_refused_before_any_call(cli, endpoint, suite, said):
    write_project(".", suite)
    ended = cli("regress", "suite.yaml")
    assert (ended.code, endpoint.calls) == (2, [])
    assert said in ended.err


def test_check_validates_every_row_with_no_calls(cli, endpoint):
    write_project(".", SUITE)
    assert cli("regress", "suite.yaml", "--check").code == 0
    Path("rows.csv").write_text("input,output,label\nQ,1,perhaps\n")
    ended = cli("regress", "suite.yaml", "--check")
    assert (ended.code, "perhaps" in ended.err, endpoint.calls) == (2, True, [])
