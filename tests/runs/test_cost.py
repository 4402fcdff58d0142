from pathlib import Path

import pandas as pd
import pytest

import judgeflow
from judgeflow import CutShort
from judgeflow.endpoint.answer import read_completion
from judgeflow.runs.lookup import list_runs
from judgeflow.settings import Price
from tests.samples import CORRECT, sample_rows

ROWS = pd.DataFrame(sample_rows(200))


@pytest.fixture
def a_cent_a_call():
    Path("judgeflow.yaml").write_text("prices:\n  judge: {input: 50, output: 500}\n")


def test_a_published_price_is_used_and_an_unknown_one_is_not_zero(endpoint):
    assert judgeflow.test(CORRECT, ROWS, model="gpt-4o-mini").summary.usage.cost == pytest.approx(0.0042)
    unknown = judgeflow.test(CORRECT, ROWS, model="llama3.2")
    assert unknown.summary.usage.cost is None
    assert "price unknown" in repr(unknown)


def test_cached_and_hidden_tokens_are_priced():
    usage = {
        "prompt_tokens": 10,
        "completion_tokens": 1,
        "total_tokens": 15,
        "prompt_tokens_details": {"cached_tokens": 4},
    }
    body = {"choices": [{"message": {"content": "true"}}], "usage": usage}
    answer = read_completion(body, Price(input=1e6, output=2e6, cached_input=0.5e6))
    assert answer.usage.cost == 6 + 4 * 0.5 + 5 * 2


def test_a_dry_run_estimates_with_no_calls_and_no_run(endpoint, store, a_cent_a_call):
    estimate = judgeflow.test(CORRECT, ROWS, model="judge", judges=3, dry_run=True).summary.usage
    assert (estimate.requests, endpoint.calls, list_runs(store)) == (600, [], [])
    assert estimate.cost == pytest.approx((estimate.input_tokens * 50 + estimate.output_tokens * 500) / 1e6)


@pytest.mark.parametrize("judges", [1, 3])
def test_the_cap_covers_the_whole_run_and_a_higher_one_resumes(endpoint, a_cent_a_call, judges):
    for cap in (0.505, 0.505, 1.005):
        with pytest.raises(CutShort, match="cost cap"):
            judgeflow.test(CORRECT, ROWS, model="judge", judges=judges, max_cost=cap)
        assert 0.9 * cap <= len(endpoint.calls) / 100 <= cap
    finished = judgeflow.test(CORRECT, ROWS, model="judge", judges=judges).summary
    assert finished.usage.requests == len(endpoint.calls) == 200 * (judges // 2 + 1)
