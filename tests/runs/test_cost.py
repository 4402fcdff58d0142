import asyncio
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from aiohttp import web

import judgeflow
from judgeflow import CutShort, InputError, loop
from judgeflow.endpoint.allowance import Allowance
from judgeflow.endpoint.answer import read_completion
from judgeflow.runs.lookup import list_runs
from judgeflow.settings import Price
from tests.mock_endpoint import MockEndpoint, error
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


def test_free_rows_do_not_make_the_paid_ones_look_free():
    async def begun_after_free_rows():
        allowance = Allowance(max_cost=1, row_cost=0.25)
        for position in range(100):
            allowance.settle(position, 0.0)
        rows = [asyncio.create_task(allowance.admit(position)) for position in range(100, 200)]
        done, waiting = await asyncio.wait(rows, timeout=0.05)
        for row in waiting:
            row.cancel()
        return len(done)

    assert loop.run(begun_after_free_rows()) == 1


def test_a_composite_whose_inputs_each_ask_for_every_row_does_not_hang_under_a_cap():
    async def both_inputs():
        allowance, answers = Allowance(max_cost=100, row_cost=0.01), Counter()

        async def ask(position):
            await allowance.admit(position)
            await asyncio.sleep(0)
            answers[position] += 1
            if answers[position] == 2:
                allowance.settle(position, 0.01)

        await asyncio.wait_for(asyncio.gather(*map(ask, [*range(20), *range(20)])), 5)
        return allowance.spent

    assert loop.run(both_inputs()) == pytest.approx(0.2)


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_a_cap_stops_at_an_endpoint_that_counts_no_tokens(endpoint, a_cent_a_call, usage):
    endpoint.reply = lambda call: web.json_response(endpoint.completion("true") | {"usage": usage})
    with pytest.raises(InputError, match="does not report"):
        judgeflow.test(CORRECT, ROWS, model="judge", max_cost=0.5)
    assert len(endpoint.calls) < 5


def test_a_panels_fast_endpoint_is_not_paid_for_rows_that_the_slow_one_never_reaches(endpoint):
    async def slow_then_out_of_quota(call):
        await asyncio.sleep(0.01)
        return "true" if call.count <= 40 else error(429, "No quota.", "insufficient_quota")

    with MockEndpoint() as slow:
        slow.reply = slow_then_out_of_quota
        Path("judgeflow.yaml").write_text(f"providers:\n  slow: {{base_url: '{slow.url}', concurrency: 2}}\n")
        with pytest.raises(InputError, match="quota"):
            judgeflow.test(CORRECT, pd.DataFrame(sample_rows(1000)), panel=["a", "b@slow", "a"])
    assert 40 <= len(endpoint.calls) <= 200
