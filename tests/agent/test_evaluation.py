import csv
import json
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.agent.conftest import NO_CODE_METRICS
from tests.agent.planted import MALFORMED
from tests.mock_endpoint import error, verdict


def rows_of(summary):
    return {row["input"]: row for row in pq.read_table(summary["results"]).to_pylist()}


def calls():
    return Counter(Path("calls.log").read_text().splitlines()) if Path("calls.log").exists() else Counter()


def test_every_planted_fault_lands_in_its_group_and_no_good_case_does(evaluate, judge, cli):
    failures = {"raises": "error", "hangs": "timeout", "exits": "error", "dies": "error", "nothing": "bad_answer"}
    failures["nonsense"] = "error"
    flags = {
        **dict.fromkeys(MALFORMED, "tool_accuracy"),
        "wrong": "answer_relevance, correctness",
        "irrelevant_tool": "tool_relevance",
        "tool_error": "message_completion",
    }
    good = ["plain", "documents", "tool,x,search", "no answer expected,,"]
    ended = evaluate(
        [*failures, *flags, "lazy,x,search", *good], "--model", "j", "--agent-timeout", 2, code_metrics=True
    )
    flags["lazy"] = "expected_tools"

    summary, rows = ended.json, rows_of(ended.json)
    assert (ended.code, summary["status"]) == (1, "completed")
    assert [summary[key] for key in ("cases", "passed", "failed", "needs_attention")] == [20, 14, 6, 16]
    assert {prompt: row["failure"] for prompt, row in rows.items() if row["result"] == "fail"} == failures
    assert {prompt: row["flags"] for prompt, row in rows.items() if row["needs_attention"]} == failures | flags
    for kind in MALFORMED:
        assert kind.replace("_", " ") in rows[kind]["reasons"]
    assert rows["wrong"]["reasons"].endswith("correctness is 0.20, and must be at least 0.70. It is bad.")
    assert "KeyError: 'planted' (planted.py, line" in rows["raises"]["reasons"]
    assert set(calls().values()) == {1}

    assert (rows["plain"]["faithfulness"], rows["plain"]["faithfulness_status"]) == (None, "not_applicable")
    assert rows["no answer expected"]["correctness_status"] == "not_applicable"
    correctness = summary["metrics"]["correctness"]
    assert (correctness["rows"], correctness["flagged"], correctness["not_applicable"]) == (13, 1, 1)
    assert correctness["low"] < correctness["mean"] == pytest.approx((12 * 0.9 + 0.2) / 13)
    assert summary["messages"] == {"succeeded": 23, "failed": 7}

    child = cli("runs", "show", correctness["run_id"], "--json").json
    assert (child["parent"], child["judged"]) == (summary["run_id"], 13)
    assert cli("runs", "export", "latest", "out.csv").code == 0
    with open("out.csv", encoding="utf-8-sig", newline="") as exported:
        assert [row["input"] for row in csv.DictReader(exported)] == list(rows)


def test_a_judges_failure_is_not_the_agents_and_answers_can_be_judged_again(evaluate, judge, cli):
    working = judge.reply
    judge.reply = lambda call: "no idea" if call.field("input") == "hard" else working(call)
    ended = evaluate(["plain", "hard"], "--model", "j", agent=("--agent", "planted:answer_async"))
    first = ended.json
    assert (ended.code, first["status"], first["passed"], first["needs_attention"]) == (3, "incomplete", 2, 0)
    assert (first["unjudged"], rows_of(first)["hard"]["ok"]) == (1, None)

    judge.reply = working
    flags = "--model", "j", "--threshold", "correctness=95%", "--json", *NO_CODE_METRICS
    ended = cli("agent", "run", "--answers", "latest", *flags)
    again = ended.json
    assert (ended.code, again["parent"], again["unjudged"], again["needs_attention"]) == (1, first["run_id"], 0, 2)
    assert calls() == {"plain": 1, "hard": 1}


def test_repeats_show_flaky_cases_and_the_gate_is_a_share(evaluate):
    ended = evaluate(
        ["plain", "flaky", "raises", "tool"],
        "--no-judge",
        "--repeat",
        3,
        "--max-attention",
        "50%",
        "--agent-concurrency",
        1,
        code_metrics=True,
    )
    summary = ended.json
    assert (ended.code, summary["passed"], summary["failed"]) == (0, 2, 2)
    assert (summary["flaky"], summary["pass_every_time"]) == (1, 0.5)
    assert list(summary["metrics"]) == ["tool_accuracy", "expected_tools", "message_completion"]
    results = pq.read_table(summary["results"]).to_pydict()
    assert (results["input"][3:6], results["ok"][3:6]) == (["flaky"] * 3, [True, False, True])


def test_a_failed_call_is_repeated_when_asked(evaluate):
    summary = evaluate(["once", "plain"], "--no-judge", "--agent-retries", 1).json
    assert (summary["passed"], calls()) == (2, {"once": 2, "plain": 1})


def test_users_metrics_replace_and_join_the_presets(evaluate, judge):
    Path("checks.py").write_text("def words(output):\n    return len(output.split())\n")
    Path("words.yaml").write_text("output: count\nshape: output\nscorer: checks:words\nhigher_is_better: false")
    Path("mine.yaml").write_text("output: boolean\nreference: true\nprompt: MY RUBRIC")
    Path("judgeflow.yaml").write_text("model: j\nthresholds: {words: 1}")
    judge.reply = lambda call: verdict("MY RUBRIC" in call.text)
    flags = "--metric", "words.yaml", "--metric", "correctness=mine.yaml", "--skip", "answer_relevance"
    rows = rows_of(evaluate(["plain", "wrong"], *flags).json)
    assert (rows["plain"]["ok"], rows["plain"]["correctness"]) == (True, True)
    assert rows["wrong"]["reasons"] == "words is 2, and must be at most 1."


def test_stored_cases_run_as_a_snapshot(evaluate, cli):
    Path("cases.csv").write_text("Prompt,Answer\nedits,1\nplain,2\nwrong,3\n")
    cli("cases", "add", "cases.csv")
    cli("cases", "select", "--search", "plain")
    flags = "agent", "run", "--agent", "planted:answer", "--no-judge", "--agent-concurrency", 1, "--json"
    flags += NO_CODE_METRICS
    assert cli(*flags).json["cases"] == 1
    listed = cli("cases", "list", "--sort", "last-run", "--json").json
    assert [(case["prompt"], case["last_result"]) for case in listed] == [
        ("plain", "pass"),
        ("edits", None),
        ("wrong", None),
    ]
    assert cli(*flags, "--all").json["passed"] == 3
    assert cli("cases", "list", "--json").json == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--agent absent:answer --no-judge", "Cannot import absent:answer"),
        ("--agent planted:needs_two --no-judge", "gets the prompt alone"),
        ("--agent planted.py --no-judge", "MODULE:FUNCTION"),
        ("--agent planted:answer", "--no-judge"),
        ("--no-judge", "Name the agent"),
        ("", "Name the agent"),
        ("--agent planted:answer --model j --threshold corectness=0.8", "Did you mean 'correctness'"),
        ("--agent planted:answer --model j --threshold correctness=80", "from 0 to 1"),
        ("--agent planted:answer --no-judge --threshold correctness=0.8", "--no-judge leaves correctness out"),
        ("--answers latest --no-judge --agent-folder bots", "where to find an --agent"),
        ("--agent planted:answer --no-judge --all", "either a file or --all"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(evaluate, cli, flags, said):
    ended = evaluate(["plain"], *flags.split(), agent=())
    assert (ended.code, calls()) == (2, {})
    assert said in ended.err
    assert cli("agent", "list", "--json").json == []


def test_a_wrong_judge_key_stops_the_run_before_the_agent_is_called(evaluate, judge, cli):
    judge.reply = lambda call: error(401, "Incorrect API key")
    ended = evaluate(["plain"], "--model", "j")
    assert (ended.code, calls()) == (2, {})
    assert " Error " in cli("agent", "list").out


def test_a_wrong_agent_key_stops_at_once_and_the_right_one_gets_every_case(evaluate, judge, agent_server, store):
    prompts, agent = [f"q{n}" for n in range(40)], ("--agent-url", f"{agent_server.url}/v1", "--agent-model", "bot")
    agent_server.reply = lambda body: (401, {}, {})
    assert evaluate(prompts, "--model", "j", agent=agent).code == 2
    assert len(agent_server.calls) <= 16

    agent_server.reply = lambda body: {"choices": [{"message": {"role": "assistant", "content": "Fine."}}]}
    ended = evaluate(prompts, "--model", "j", agent=agent)
    assert (ended.code, ended.json["passed"]) == (0, 40)
    assert "SECRET" not in json.dumps(agent_server.calls)
    assert "sk-test" not in json.dumps(agent_server.calls)


def test_judging_overlaps_the_agents_calls(evaluate, judge, agent_server):
    first_judged, working = threading.Event(), judge.reply
    judge.reply = lambda call: (call.field("input") == "first" and first_judged.set()) or working(call)
    agent_server.reply = lambda body: "Fine." if body["prompt"] == "first" or first_judged.wait(30) else None
    assert evaluate(["first", "second"], "--model", "j", agent=("--agent-url", agent_server.url)).json["passed"] == 2


def test_answers_outlive_a_judge_that_runs_out_of_quota(evaluate, judge):
    working, prompts = judge.reply, [f"plain {n}" for n in range(30)]
    judge.reply = lambda call: working(call) if call.count < 5 else error(429, "x", "insufficient_quota")
    assert evaluate(prompts, "--model", "j", "--agent-concurrency", 2).code == 2
    judge.reply = working
    summary = evaluate(prompts, "--model", "j").json
    assert summary["resumed"] > 0
    assert (summary["passed"], calls()) == (30, dict.fromkeys(prompts, 1))


def test_the_cost_cap_stops_an_evaluation_and_a_higher_one_pays_for_the_rest_alone(evaluate, judge, cli):
    prompts = [f"plain {n}" for n in range(20)]
    assert "needs a price" in evaluate(prompts, "--model", "j", "--max-cost", 1).err
    # A call costs a cent, and an answer takes two.
    Path("judgeflow.yaml").write_text("prices: {j: {input: 100, output: 0}}")
    for _ in range(2):
        stopped = evaluate(prompts, "--model", "j", "--max-cost", 0.2)
        assert (stopped.code, len(judge.calls)) == (3, 19) and "cost cap" in stopped.err
    summary = evaluate(prompts, "--model", "j", "--max-cost", 1).json
    assert (summary["passed"], calls(), len(judge.calls)) == (20, dict.fromkeys(prompts, 1), 2 + 40)
    assert summary["usage"]["cost"] == pytest.approx(0.42)

    again = "agent", "run", "--answers", "latest", "--model", "j", "--json", *NO_CODE_METRICS, "--max-cost"
    assert cli(*again, 0.2).code == 3
    judge.model = "mock-v2"
    summary = cli(*again, 1).json
    assert (summary["served_models"], summary["usage"]["requests"]) == (["mock-v2"], 19 + 1 + 40)


def test_retries_are_counted_across_interruptions(evaluate, agent_server):
    statuses = iter([500, 401, 500, 500, 500])
    agent_server.reply = lambda body: (next(statuses), {}, {})
    flags, agent = ("--no-judge", "--agent-retries", 1), ("--agent-url", agent_server.url)
    assert evaluate(["plain"], *flags, agent=agent).code == 2
    assert rows_of(evaluate(["plain"], *flags, agent=agent).json)["plain"]["calls"] == 2
    assert len(agent_server.calls) == 3


def test_a_killed_run_shows_as_an_error_loses_no_answer_and_repeats_no_call(evaluate, cli):
    prompts = ["plain 1", "plain 2", "hangs", "plain 3"]
    Path("cases.csv").write_text("\n".join(["Prompt,Answer", *(f"{prompt},SECRET" for prompt in prompts)]))
    command = ["agent", "run", "cases.csv", "--agent", "planted:answer", "--no-judge", "--agent-concurrency", "1"]
    with subprocess.Popen([Path(sys.executable).with_name("judgeflow"), *command, *NO_CODE_METRICS]) as process:
        try:
            while "hangs" not in calls() and process.poll() is None:
                time.sleep(0.05)
            assert " In progress " in cli("agent", "list").out
        finally:
            process.kill()
    assert " Error " in cli("agent", "list").out

    part = cli("agent", "run", "--answers", "latest", "--no-judge", "--max-attention", 1, "--json", *NO_CODE_METRICS)
    assert (part.code, part.json["status"], part.json["cases"], part.json["unasked"]) == (3, "incomplete", 3, 1)

    summary = evaluate(prompts, "--no-judge").json
    assert (summary["passed"], summary["failures"]) == (3, {"interrupted": 1})
    assert calls() == dict.fromkeys(prompts, 1)
    assert [(run["status"], run["cases"]) for run in cli("agent", "list", "--json").json] == [
        ("completed", 4),
        ("incomplete", 3),
        ("interrupted", 4),
    ]


def test_two_evaluations_compare_by_case_although_the_answers_differ(evaluate, agent_server, cli):
    prompts, agent = [f"q{n}" for n in range(20)], ("--agent-url", agent_server.url)
    base = evaluate(prompts, "--no-judge", agent=agent).json
    agent_server.reply = lambda body: "Other words." if len(body["prompt"]) == 2 else (500, {}, {})
    new = evaluate(prompts[::-1], "--no-judge", agent=agent).json
    compared = cli("compare", base["run_id"], new["run_id"], "--json").json
    assert (compared["verdict"], compared["rows"], compared["difference"]["value"]) == ("worse", 20, -0.5)


def test_the_store_may_be_a_bucket(evaluate, cli, s3):
    first = evaluate(["plain", "wrong_type", "raises"], "--no-judge", "--store", s3, code_metrics=True).json
    again = cli("agent", "run", "--answers", first["run_id"], "--no-judge", "--store", s3, "--json").json
    assert (first["needs_attention"], again["needs_attention"], again["cases"]) == (2, 2, 3)
