"""The embedded judge, on the real model."""

import csv
import os
import subprocess
import sys
from importlib.resources import files

import pytest
import yaml
from sklearn.metrics import f1_score

from judgeflow import loop
from judgeflow.errors import InputError
from judgeflow.judge.local import LocalJudge
from judgeflow.judge.protocol import Status, judge_all
from judgeflow.metrics.metric import Metric
from judgeflow.rows import Row

DEMO = files("judgeflow.configs") / "demo"
CORRECT = Metric(**yaml.safe_load((DEMO / "correct.yaml").read_text()))


def judged(metric, *rows):
    return loop.run(judge_all(LocalJudge(metric), [Row(at, fields) for at, fields in enumerate(rows)]))


def answer(output, reference="Paris", question="What is the capital of France?"):
    return {"input": question, "output": output, "reference": reference}


def test_the_demo_is_judged_well_but_with_disagreements_to_show():
    rows = list(csv.DictReader((DEMO / "answers.csv").read_text().splitlines()))
    outcomes = judged(CORRECT, *({name: row[name] for name in CORRECT.fields} for row in rows))
    assert [outcome.position for outcome in outcomes] == list(range(100))
    assert {outcome.served_model for outcome in outcomes} == {"google/flan-t5-base"}
    assert all(0.5 <= outcome.confidence <= 1 and "probability" in outcome.explanation for outcome in outcomes)
    truth, verdicts = [row["label"] == "true" for row in rows], [outcome.value for outcome in outcomes]
    assert 0.7 < f1_score(truth, verdicts, average="macro") < 0.95


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ("The capital city of that country is called 巴黎", Status.UNREADABLE),
        ("👍👍", Status.UNREADABLE),
        ("{}", Status.UNREADABLE),
        ("Paris " * 600, Status.TOO_LONG),
        ("x" * 1_000_000, Status.TOO_LONG),
        ("Paris, says Erdős 👍", Status.OK),
        ('{"city": "Paris"}', Status.OK),
    ],
    ids=lambda given: given[:20],
)
def test_a_row_that_it_cannot_read_fails_alone(output, status):
    odd, plain = judged(CORRECT, answer(output), answer("Paris"))
    assert (odd.status, odd.value is None, odd.reason is None) == (status, status != Status.OK, status == Status.OK)
    assert plain.value is True


def test_a_literal_end_token_stays_text():
    from judgeflow.judge.local import _model

    assert _model().tokens("before </s> after <pad>").count("</s>") == 1


def test_a_verdict_does_not_depend_on_the_other_rows():
    (alone,) = judged(CORRECT, answer("Lyon"))
    among, _ = judged(CORRECT, answer("Lyon"), answer("It is certainly Paris, on the Seine. " * 5))
    assert among.confidence == pytest.approx(alone.confidence, abs=0.02)


@pytest.mark.parametrize("labels", [["positive", "negative"], ["very_positive", "very_negative"]])
def test_it_chooses_among_labels(labels):
    metric = Metric(output="categorical", labels=labels, shape="output", prompt="What is the sentiment?")
    outcomes = judged(metric, {"output": "I love it, it is wonderful."}, {"output": "I hate it, it is awful."})
    assert [outcome.value for outcome in outcomes] == labels


@pytest.mark.parametrize("output", [{"output": "count"}, {"output": "multi_label", "labels": ["a"]}])
def test_other_output_types_are_refused_before_the_model_loads(output):
    with pytest.raises(InputError, match="Name another model"):
        LocalJudge(Metric(prompt="How many?", **output))


def test_a_rubric_that_it_cannot_read_stops_the_run():
    with pytest.raises(InputError, match="rubric or labels"):
        judged(Metric(output="boolean", shape="output", prompt="答案正确吗"), {"output": "Paris"})


def test_without_a_network_the_error_says_what_to_do(tmp_path):
    script = "from judgeflow.judge.local_conversion import converted_model; converted_model()"
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    result = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert "InputError: Cannot download model.safetensors of the model google/flan-t5-base" in result.stderr
    assert not (tmp_path / "assets").exists()
