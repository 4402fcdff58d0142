import itertools
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgeflow.errors import InputError
from judgeflow.metrics.load import load_metric
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.saved import save_metric
from judgeflow.metrics.scale import fold_label
from judgeflow.metrics.text import metric_yaml
from judgeflow.yaml_files import checked, parse_yaml

POLITE = "output: boolean\nprompt: True if polite.\n"
SPANS = ["llm_span", "tool_span", "retriever_span"]
FITS = {
    **dict.fromkeys(["input", "output", "pair"], (*SPANS, "trace")),
    "rag": ["llm_span", "retriever_span", "trace"],
    "tools": ["llm_span"],
    "full_trace": ["trace"],
    "full_session": ["session"],
}


def parsed(text):
    return checked(Metric, parse_yaml(text, "m.yaml"), "m.yaml")


@pytest.mark.parametrize(
    ("keys", "allowed"),
    [
        ("output: Boolean\nlevel:\njudges:", "true or false"),
        ("output: categorical\nlabels: [yes, no, 007]", 'one of "yes", "no", "007"'),
        ("output: categorical\nlabels: good, bad", 'one of "good", "bad"'),
        ("output: multi-label\nlabels: {a: First, b: }", 'a list of any of "a", "b", or [] for none'),
        ("output: count", "a whole number, 0 or more"),
        ("output: discrete\nrange: [1, 4]", "a whole number from 1 to 4"),
        ("output: discrete\nrange: 1-4", "a whole number from 1 to 4"),
        ("output: percentage", "a fraction from 0 to 1, such as 0.85 for 85%"),
    ],
)
def test_the_six_output_types(keys, allowed):
    assert parsed(f"{keys}\nprompt: Judge it.").scale.allowed == allowed


def test_a_shape_is_refused_at_each_level_that_it_does_not_fit():
    for shape, level in itertools.product(FITS, [*SPANS, "trace", "session"]):
        text = f"{POLITE}shape: {shape}\nlevel: {level}"
        if level in FITS[shape]:
            assert parsed(text).level == level
        else:
            with pytest.raises(InputError, match=f"shape {shape} reads .* level {level} does not supply"):
                parsed(text)


@pytest.mark.parametrize(
    ("keys", "fields"),
    [
        ("", ("input", "output")),
        ("shape: output\nreference: true", ("output", "reference")),
        ("shape: rag\nuses_output: false", ("documents", "input")),
        ("shape: Full Session", ("messages",)),
    ],
)
def test_the_shape_picks_the_fields(keys, fields):
    assert parsed(POLITE + keys).fields == fields


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'output' is missing"),
        ("- a", "key: value"),
        ("output: boolean\nprompt: a: b", "line 2"),
        ("output: boolean", "either `prompt`"),
        ("output: bool\nprompt: x", "'boolean'"),
        ("output: categorical\nprompt: x", "needs `labels`"),
        ("output: categorical\nlabels: [Good, good]\nprompt: x", "differ by more than case"),
        ("output: categorical\nlabels:\n- a: First\n- b: Second\nprompt: x", "no dashes"),
        ("output: discrete\nrange: [4, 1]\nprompt: x", "lowest first"),
        ("output: discrete\nrange: [1, 2, 3]\nprompt: x", "lowest and the highest"),
        ("output: boolean\nscorer: checks.py:short", "module:function"),
        (POLITE + 'description: "\\ud800"', "not text"),
        ("output: discrete\nrange: [0, 99999999999999999999]\nprompt: x", "must lie within"),
        (POLITE + "judges: 2", "odd number"),
        (POLITE + "shap: rag", "Did you mean 'shape'"),
        (POLITE + "prompt: Again.", "set twice"),
        (POLITE + "inputs: [tone]", "go with a `scorer`"),
        (POLITE + 'name: "a\\e[2J"', "plain text"),
        (POLITE + "description: !!python/name:os.getcwd ''", "not valid YAML"),
    ],
)
def test_a_bad_file_is_named_with_the_remedy(text, message, write, store):
    with pytest.raises(InputError, match=message) as refusal:
        load_metric(write("bad.yaml", text), store)
    assert "bad.yaml" in str(refusal.value)


@pytest.mark.parametrize("key", ["base_url", "provider", "api_key"])
def test_a_metric_cannot_name_an_endpoint(key):
    with pytest.raises(InputError, match="cannot name an endpoint") as refusal:
        parsed(f"{POLITE}{key}: private-value")
    assert "private-value" not in str(refusal.value)


def test_the_version_follows_the_question_and_not_the_judge():
    version = parsed(POLITE).version
    assert parsed(POLITE + "name: other\nmodel: m\njudges: 3\ndescription: d").version == version
    assert parsed("output: boolean\nprompt: |\n  True if polite.\n").version == version
    assert parsed(POLITE + "shape: output").version != version
    assert parsed(POLITE.replace("polite", "rude")).version != version


def test_a_name_is_a_saved_metric_then_a_file_then_a_preset(write, store, caplog):
    assert load_metric("tone", store).output == "categorical"
    write("metrics/tone.yaml", POLITE)
    assert load_metric("tone", store).prompt == "True if polite."
    assert "preset:tone" in caplog.text
    save_metric(store, Metric(name="tone", output="count", prompt="Count."))
    assert load_metric("tone", store).output == "count"
    assert load_metric("metrics/tone.yaml", store).output == "boolean"
    assert load_metric("tone.yaml", store, Path("metrics")).output == "boolean"
    assert load_metric("preset:tone", store).output == "categorical"


def test_saving_keeps_every_version(store):
    first, second = (Metric(name="a/b v1.0", output="boolean", prompt=prompt) for prompt in ("One?", "Two?"))
    assert [save_metric(store, metric) for metric in (first, first, second)] == [1, 1, 2]
    assert load_metric("a/b v1.0", store) == load_metric("a/b v1.0@2", store) == second
    assert load_metric("a/b v1.0@1", store) == first
    with pytest.raises(InputError, match="versions are 1 to 2"):
        load_metric("a/b v1.0@3", store)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("toxcity", "Did you mean 'toxicity'"),
        ("preset:../tone", "No preset"),
        ("tone.yaml", "Cannot read tone.yaml"),
        ("polit.yaml", "Did you mean 'polite.yaml'"),
        ("rows.CSV", "is a table, not a metric"),
        ("", "No metric"),
        ("True if " + "very " * 200, "No metric"),
        ("s3://bucket/m.yaml", "not read from a URL"),
    ],
)
def test_an_unknown_metric_is_refused(name, message, write, store):
    write("polite.yaml", "")
    with pytest.raises(InputError, match=message):
        load_metric(name, store)


def test_written_yaml_reads_as_a_person_would_write_it():
    metric = Metric(name="mood", output="categorical", labels=["süß", "bad"], prompt="First line.\nSecond: line.\n")
    assert metric_yaml(metric) == (
        "name: mood\noutput: categorical\nlabels: [süß, bad]\nlevel: llm_span\nshape: pair\n"
        "prompt: |\n  First line.\n  Second: line.\n"
    )


awkward = st.text(" \n\t\r\x85\u2028:#-'\"{[~é😀a", min_size=1) | st.sampled_from(["null", "no", "007", "<<", "="])


@given(awkward.filter(str.strip), st.lists(awkward.filter(fold_label), min_size=2, max_size=3, unique_by=fold_label))
def test_any_text_survives_being_written(prompt, labels):
    for form in (labels, dict.fromkeys(labels, prompt)):
        metric = Metric(output="categorical", labels=form, prompt=prompt)
        assert parsed(metric_yaml(metric)) == metric
