"""Whole runs on public datasets, held against scikit-learn and against published figures."""

import json
import random

import pytest
from sklearn.metrics import f1_score, root_mean_squared_error
from sklearn.preprocessing import MultiLabelBinarizer

import judgeflow
from tests.mock_endpoint import verdict
from tests.read.test_public_sets import SETS


@pytest.mark.parametrize("name", SETS)
def test_a_set_runs_and_scores_as_scikit_learn_does(name, shared, endpoint):
    path, keys = shared / f"data/{name}.jsonl", SETS[name]
    labels = [json.loads(line)["label"] for line in path.read_bytes().splitlines()]
    if keys["output"] == "categorical":
        keys = {**keys, "labels": sorted(set(labels))}
    if keys["output"] == "multi_label":
        keys = {**keys, "labels": sorted({label for some in labels for label in some})}
    endpoint.reply = lambda call: verdict(random.Random(call.row).choice(labels))

    result = judgeflow.test(judgeflow.Metric(prompt="Judge it.", **keys), path, model="judge")
    truth, values = result.rows.label.tolist(), result.rows.value.tolist()
    if keys["output"] == "multi_label":
        truth, values = map(MultiLabelBinarizer().fit(truth + values).transform, (truth, values))
    is_rmse = result.score.name == "rmse"
    expected = root_mean_squared_error(truth, values) if is_rmse else f1_score(truth, values, average="macro")
    assert (result.summary.judged, result.score.value) == (len(labels), pytest.approx(expected, abs=1e-12))


@pytest.mark.parametrize(
    ("name", "column", "blanks", "dropped"),
    [
        ("nq301", "gpt4", 1, 0.8447),
        ("nq301", "davinci3", 0, 0.8451),
        ("llmbar", "gpt4", 0, 0.7601),
        ("llmbar", "chatgpt_0301", 0, 0.5407),
        ("llmbar", "chatgpt_0613", 0, 0.4313),
        ("llmbar", "llama2", 1, 0.4247),
        ("llmbar", "palm2", 6, 0.6338),
        ("llmbar", "falcon", 0, 0.4852),
    ],
)
def test_recorded_judges_get_their_published_scores(shared, name, column, blanks, dropped):
    keys = SETS[name] | ({"labels": ["a", "b"]} if name == "llmbar" else {})
    metric = judgeflow.Metric(prompt="Judge it.", **keys)
    summary = judgeflow.score_values(metric, shared / f"data/{name}.jsonl", column).summary
    assert (summary.failed, round(summary.score.value, 4)) == (blanks, dropped)
