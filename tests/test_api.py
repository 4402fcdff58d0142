import asyncio
import subprocess
import sys

import pandas as pd
import pytest

import judgeflow
from judgeflow import api
from judgeflow.options import DatasetOptions, DatasetTestOptions, JudgeOptions
from tests.mock_endpoint import error
from tests.samples import CORRECT, number, sample_rows, truthful

ROWS = pd.DataFrame(sample_rows(12))


def test_it_works_inside_a_running_loop_and_leaves_the_frame_alone(endpoint):
    endpoint.reply = lambda call: error(400, "Odd.") if number(call) == 5 else truthful(call)
    frame = ROWS.rename(columns={"input": "question"})
    before = frame.copy()

    async def notebook_cell():
        return judgeflow.test(CORRECT, frame, model="judge", map={"input": "question"})

    result = asyncio.run(notebook_cell())
    assert (result.score.value, result.score.rows, result.summary.failed) == (1, 11, 1)
    assert result.rows.value[5] is pd.NA
    assert judgeflow.open_run().summary == result.summary
    pd.testing.assert_frame_equal(frame, before)


def test_a_column_of_verdicts_is_scored():
    frame = pd.DataFrame({"label": ["cat", "dog", "cat", "bird"], "guess": ["cat", "cat", "cat", "bird"]})
    animal = judgeflow.Metric(output="categorical", labels=["cat", "dog", "bird"], prompt="Which animal?")
    assert judgeflow.score_values(animal, frame, "guess").score.value == pytest.approx(0.6)


def test_a_mistyped_option_is_named():
    with pytest.raises(judgeflow.InputError, match="Did you mean 'model'"):
        judgeflow.test(CORRECT, ROWS, modle="judge")


def test_the_typed_keywords_are_the_options():
    assert set(api.JudgeKeywords.__annotations__) == set(JudgeOptions.model_fields)
    assert set(api.DatasetKeywords.__annotations__) == set(DatasetOptions.model_fields)
    assert set(api.TestKeywords.__annotations__) <= set(DatasetTestOptions.model_fields)


def test_a_plain_script_runs_without_prefect_and_ends_quietly(endpoint):
    script = (
        "import sys, judgeflow;"
        "print(judgeflow.judge_one('toxicity', {'output': 'Hello.'}, model='judge').status, 'prefect' in sys.modules)"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("ok False\n", "")
