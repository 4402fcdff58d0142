from pathlib import Path

import pytest

from judgeflow.compare.sweep_options import SweepOptions, candidates
from tests.mock_endpoint import error, verdict

MISTAKES = {"large": range(0), "small": range(1), "tiny": range(40), "lucky": range(3)}
PRICES = {"large": 10, "small": 1, "tiny": 0.1, "lucky": 0.5, "flaky": 0.1}


@pytest.fixture(autouse=True)
def project(endpoint):
    def reply(call):
        model, row = call.body["model"], int(call.field("input"))
        if model == "flaky":
            return verdict(row % 2 == 0) if row > 9 else "No idea."
        if model not in MISTAKES:
            return error(404, "The model does not exist.", "model_not_found")
        return verdict((row % 2 == 0) ^ (row in MISTAKES[model]) ^ ("Guess" in call.system and row < 30))

    endpoint.reply = reply
    Path("even.yaml").write_text("output: boolean\nshape: input\nprompt: Is it even?")
    Path("guess.yaml").write_text("output: boolean\nshape: input\nprompt: Guess.")
    Path("rows.csv").write_text("input,label.even\n" + "".join(f"{row},{row % 2 == 0}\n" for row in range(100)))
    prices = "".join(f"  {model}: {{input: {price}, output: {price}}}\n" for model, price in PRICES.items())
    Path("judgeflow.yaml").write_text(f"prices:\n{prices}")


def sweep(cli, *arguments):
    return cli("sweep", "even.yaml", "rows.csv", *arguments)


def test_the_cheapest_set_up_shown_to_be_within_the_margin_is_named(cli, page):
    ended = sweep(cli, "--model", "large,small", "--model", "tiny,lucky", "--margin", 0.07, "--json")
    found = ended.json
    assert (ended.code, found["best"], found["recommended"]) == (0, 1, 2)
    assert [setup["within_margin"] for setup in found["setups"]] == [True, True, False, False]
    assert "more labelled rows to show it: #4." in found["conclusion"]
    assert found["usage"]["cost"] == pytest.approx(100 * 110 * 11.6 / 1e6)
    page.goto(Path(found["report"]).as_uri())
    assert page.locator(".plot circle").count() == 8
    assert "#2 (small, even.yaml, 1 judge) is the cheapest" in page.inner_text("body")


def test_prompts_and_panels_are_crossed_and_unknown_prices_fall_back_on_tokens(cli):
    Path("judgeflow.yaml").unlink()
    ended = sweep(cli, "--model", "large", "--prompt", "guess.yaml", "--judges", "3,1", "--margin", 0.05)
    assert ended.code == 0, ended.err
    assert "Set-up #2 (large, even.yaml, 1 judge) is the cheapest" in ended.out
    assert "tokens stand in for cost" in ended.out
    assert ended.out.count("not shown within margin") == 2


def test_a_broken_set_up_is_not_ranked_and_the_rest_still_are(cli):
    ended = sweep(cli, "--model", "missing,flaky,small", "--margin", 0.5, "--json")
    assert (ended.code, ended.json["status"], ended.json["recommended"]) == (3, "incomplete", 3)
    assert "#1 is not ranked" in ended.err
    assert "10 of 100 rows got no verdict" in ended.err


def test_one_cap_covers_the_sweep_and_only_a_sweep_that_was_cut_short_keeps_its_finished_set_ups(cli, endpoint):
    def asked_of_small(*flags):
        endpoint.calls.clear()
        ended = sweep(cli, "--model", "small,large", "--json", *flags)
        scored = [bool(setup["score"]) for setup in ended.json["setups"]]
        return ended.code, scored, sum(call.body["model"] == "small" for call in endpoint.calls)

    assert asked_of_small("--max-cost", 0.02) == (3, [True, False], 100)
    (swept, *_) = cli("runs", "list", "--json").json
    assert swept["usage"]["cost"] == pytest.approx(sum(PRICES[call.body["model"]] * 110e-6 for call in endpoint.calls))
    assert len(endpoint.calls) < 120
    endpoint.model = "mock-v2"
    assert asked_of_small("--max-cost", 0.02) == (3, [True, False], 1 + 100)
    assert asked_of_small() == (0, [True, True], 1)
    assert asked_of_small("--max-cost", 0.02) == (3, [True, False], 100)


def test_a_set_up_is_not_the_best_for_failing_where_another_blunders(cli, endpoint):
    def reply(call):
        row, is_flaky = int(call.field("input")), call.body["model"] == "flaky"
        return "No idea." if is_flaky and row == 0 else verdict(50 if row == 0 else row + (is_flaky and row == 1))

    endpoint.reply = reply
    Path("even.yaml").write_text("output: count\nshape: input\nprompt: Repeat it.")
    Path("rows.csv").write_text("input,label\n" + "".join(f"{row},{row}\n" for row in range(6)))
    assert sweep(cli, "--model", "flaky,small", "--max-failed", 0.2, "--json").json["best"] == 2


def test_a_dry_run_prices_each_set_up_with_no_calls(cli, endpoint):
    found = sweep(cli, "--model", "small", "--judges", "1,3", "--dry-run", "--json").json
    one, three = (setup["usage"]["cost"] for setup in found["setups"])
    assert (found["status"], three, endpoint.calls) == ("dry_run", pytest.approx(3 * one), [])


def test_a_prompt_is_a_metric_a_text_file_or_the_text(store):
    Path("short.txt").write_text("Even?\n")
    options = SweepOptions(model=["small"], prompt=["guess.yaml", "short.txt", "Two divides it.", "Is it even?"])
    prompts = [each.spec.metric.prompt for each in candidates("even.yaml", options, store)]
    assert prompts == ["Is it even?", "Guess.", "Even?", "Two divides it."]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "small"], "this one has 1"),
        (["--model", "small", "--judges", "1,2"], "odd number"),
        (["--model", "small", "--judges", "x"], "--judges"),
        (["--model", "small,large", "--margin", "2"], "such as 0.02"),
        (["--model", "small,large", "--reuse"], "Remove --reuse"),
        (["--model", "small", "--prompt", "gone.txt"], "Cannot read the prompt gone.txt"),
        (["--model", "small", "--prompt", "sentiment"], "must share one scale"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_call(cli, endpoint, arguments, cause):
    ended = sweep(cli, *arguments)
    assert (ended.code, endpoint.calls) == (2, [])
    assert cause in ended.err


def test_rows_with_no_labels_are_refused_before_any_call(cli, endpoint):
    Path("rows.csv").write_text("input\n1\n2\n")
    ended = sweep(cli, "--model", "small,large")
    assert (ended.code, endpoint.calls) == (2, [])
    assert "no scores to rank" in ended.err
