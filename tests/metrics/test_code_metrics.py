from pathlib import Path

import pytest

from judgeflow import loop
from judgeflow.errors import InputError
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import judge_all
from judgeflow.judge.spec import judge_spec
from judgeflow.metrics.load import load_metric
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.saved import save_metric
from judgeflow.options import JudgeOptions
from judgeflow.rows import Row, content_hash

CHECKS = """
import os, time
def size(output):
    if output == "hang": time.sleep(600)
    if output == "die": os._exit(1)
    if output == "skip": return {"not_applicable": "nothing to count"}
    if output == "nothing": return None
    if output == "negative": return -1
    return {"value": 10 // len(output), "explanation": "ten over the length"}
async def seen(row): return {"value": True, "explanation": " ".join(row)}
def first_tool(tools, **others): return tools[0]["name"] == "search" and sorted(others) == ["input", "output"]
def typo(ouput): return True
def other(input): return {"not_applicable": "no question"} if input == "skip" else True
def add(size, **others): return size + len(others)
"""
SIZE = "output: count\nshape: output\nscorer: checks:size\ntimeout: 2\n"


@pytest.fixture(autouse=True)
def checks(write):
    write("checks.py", CHECKS)
    write("size.yaml", SIZE)


def outcomes(name, store, rows):
    spec = judge_spec(load_metric(name, store), JudgeOptions(model="judge"))
    return loop.run(judge_all(build_judge(spec, store), [Row(*row) for row in enumerate(rows)]))


def test_a_fault_fails_its_row_alone(store):
    texts = ["ab", "hang", "die", "", "skip", "nothing", "negative", "abcde"]
    found = outcomes("size.yaml", store, [{"output": text} for text in texts])
    statuses = ["ok", "timeout", "error", "error", "not_applicable", "unreadable", "unreadable", "ok"]
    assert [outcome.status for outcome in found] == statuses
    assert [outcome.value for outcome in found] == [5, *[None] * 6, 2]
    assert found[0].explanation == "ten over the length"
    assert found[3].reason.startswith("ZeroDivisionError") and "checks.py, line" in found[3].reason


def test_a_function_gets_its_shapes_fields_by_name(store):
    row = {"input": "q", "output": "a", "tools": '[{"name": "search"}]', "reference": "secret"}
    assert outcomes(Metric(output="boolean", scorer="checks:seen"), store, [row])[0].explanation == "input output"
    assert outcomes(Metric(output="boolean", shape="tools", scorer="checks:first_tool"), store, [row])[0].value is True


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        ("absent:f", "No module named 'absent'"),
        ("checks:absent", "no attribute 'absent'"),
        ("checks:typo", "takes `ouput`.*Did you mean 'output'"),
        ("os:getcwd", "takes nothing"),
    ],
)
def test_a_scorer_that_cannot_run_is_refused_on_loading(scorer, message, store):
    with pytest.raises(InputError, match=message):
        load_metric(Metric(output="boolean", scorer=scorer), store)


def test_changed_code_is_a_new_version_and_a_changed_comment_is_not(write, store):
    write("rules/__init__.py", "")
    write("rules/limit.py", "MOST = 1")
    write("rules/short.py", "def short(output):\n    from .limit import MOST\n    return len(output) <= MOST")
    write("short.yaml", "output: boolean\nscorer: rules.short:short")
    before = load_metric("short.yaml", store)
    assert outcomes(before, store, [{"input": "", "output": "ab"}])[0].value is False
    write("rules/limit.py", "MOST  =  1  # characters")
    assert load_metric("short.yaml", store).version == before.version
    write("rules/limit.py", "MOST = 2")
    assert load_metric("short.yaml", store).version == load_metric(before, store).version != before.version
    assert outcomes("short.yaml", store, [{"input": "", "output": "ab"}])[0].value is True
    with pytest.raises(InputError, match="has changed"):
        build_judge(judge_spec(before, JudgeOptions()), store)


def test_a_module_beside_the_metric_file_is_found_after_saving_too(write, store):
    write("evals/beside.py", "def yes(output): return True")
    metric = load_metric(write("evals/yes.yaml", "output: boolean\nscorer: beside:yes"), store)
    save_metric(store, metric)
    assert load_metric("yes", store) == metric
    assert outcomes("yes", store, [{"input": "q", "output": "a"}])[0].value is True


def test_each_input_of_a_composite_sees_its_own_fields(write, store, endpoint):
    write("judged.yaml", "output: boolean\nshape: rag\nuses_output: false\nprompt: True if on topic.")
    inline = "{name: seen, output: boolean, shape: output, reference: true, scorer: 'checks:seen'}"
    metric = load_metric(
        write("sum.yaml", f"output: count\nscorer: checks:add\ninputs: [size, judged, {inline}]"), store
    )
    assert (metric.shape, metric.fields) == ("rag", ("input", "output", "reference", "documents"))
    row = {"input": "QUESTION", "output": "HIDE!", "reference": "HIDE!", "documents": ["PASSAGE"]}
    [outcome] = outcomes(metric, store, [row])
    assert (outcome.value, outcome.usage.requests) == (4, 1)
    assert "seen: true. output reference" in outcome.explanation
    assert outcome.served_model
    [call] = endpoint.calls
    assert "PASSAGE" in call.text and "HIDE!" not in call.text


def test_a_composite_is_not_scored_on_the_rows_that_an_input_was_tuned_on(write, cli, endpoint):
    tuned_on = content_hash({"input": "known"})
    write("judged.yaml", f"output: boolean\nshape: input\nprompt: True if on topic.\ntuned_on: ['{tuned_on}']")
    write("sum.yaml", "output: count\nscorer: checks:add\ninputs: [size, judged]")
    write("rows.csv", "input,output,label\nknown,a,1\nknown,b,1\nnew,c,1\n")
    run = cli("test", "sum.yaml", "rows.csv", "--model", "m", "--json").json
    assert (run["tuned_rows"], run["score"]["rows"]) == (2, 1)


def test_a_failed_input_is_no_verdict_and_outranks_one_that_does_not_apply(write, store):
    write("other.yaml", "output: boolean\nshape: input\nscorer: checks:other")
    write("sum.yaml", "output: count\nscorer: checks:add\ninputs: [other, size]")
    rows = [{"input": "q", "output": ""}, {"input": "skip", "output": "a"}, {"input": "skip", "output": ""}]
    found = outcomes("sum.yaml", store, rows)
    assert [(o.status, o.value) for o in found] == [("error", None), ("not_applicable", None), ("error", None)]
    assert found[0].reason.startswith("size: ZeroDivisionError")


def test_a_saved_composite_keeps_the_inputs_that_it_had(write, store):
    saved = load_metric(write("sum.yaml", "output: count\nscorer: checks:add\ninputs: [size, toxicity]"), store)
    save_metric(store, saved)
    assert Metric.model_validate_json(saved.model_dump_json()) == saved
    write("size.yaml", SIZE + "reference: true")
    assert load_metric("sum.yaml", store).version != saved.version
    Path("size.yaml").unlink()
    assert load_metric("sum@1", store) == saved


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("[back]", r"own input: sum.yaml -> back.yaml -> sum.yaml"),
        ("[size, size.yaml]", "no two inputs"),
        ("[size, intent_change]", "same unit"),
        ("[sise]", "sum.yaml, inputs: No metric is named 'sise'"),
        ("[tone]", "takes `size`.*supplies tone"),
        ("[[size]]", "each of `inputs`"),
        ("[" + "size, " * 101 + "]", "at most 100"),
    ],
)
def test_a_bad_composite_is_refused(inputs, message, write, store):
    write("back.yaml", "output: count\nscorer: checks:add\ninputs: [sum.yaml]")
    with pytest.raises(InputError, match=message):
        load_metric(write("sum.yaml", f"output: count\nscorer: checks:add\ninputs: {inputs}"), store)
