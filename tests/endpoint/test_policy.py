"""What each kind of trouble at an endpoint does to a row, and to the run."""

import asyncio
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web

from judgeflow import CutShort, InputError, judge_one
from judgeflow.endpoint import chat
from tests.mock_endpoint import error, verdict
from tests.samples import CORRECT, number, outcomes, truthful


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(chat, "BACK_OFF_SECONDS", 0.005)
    monkeypatch.setattr(chat, "OUTAGE_SECONDS", 0.5)
    monkeypatch.setattr(chat, "FIRST_CONTACT_SECONDS", 0.1)


def statuses(found):
    return Counter(outcome.status for outcome in found)


def asked(endpoint, row):
    return sum(number(call) == row for call in endpoint.calls)


def test_no_setting_is_sent_that_the_user_did_not_choose(endpoint):
    outcomes(1)
    outcomes(1, temperature=0, reasoning_effort="low")
    assert set(endpoint.calls[0].body) == {"model", "messages", "response_format"}
    assert (endpoint.calls[1].body["temperature"], endpoint.calls[1].body["reasoning_effort"]) == (0, "low")


def test_the_token_limit_goes_by_the_name_that_the_model_accepts(endpoint):
    refusal = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
    endpoint.reply = lambda call: error(400, refusal) if "max_tokens" in call.body else truthful(call)
    assert statuses(outcomes(20, max_tokens=50)) == {"ok": 20}
    assert len(endpoint.calls) == 21
    assert endpoint.calls[-1].body["max_completion_tokens"] == 50


@pytest.mark.parametrize("complaint", ["response_format is not supported", "Bad request."])
@pytest.mark.parametrize(
    ("refused", "mode"), [(["json_schema"], "json_object"), (["json_schema", "json_object"], "text")]
)
def test_a_refused_format_steps_down_once(endpoint, complaint, refused, mode):
    def reply(call):
        return error(400, complaint) if call.body.get("response_format", {}).get("type") in refused else truthful(call)

    endpoint.reply = reply
    found = outcomes(30)
    assert {(outcome.status, outcome.reply_mode) for outcome in found} == {("ok", mode)}
    assert len(endpoint.calls) == 30 + len(refused)


def test_one_bad_first_row_does_not_step_the_rest_down(endpoint):
    endpoint.reply = lambda call: error(400, "Bad request.") if number(call) == 0 else truthful(call)
    first, *rest = outcomes(10)
    assert first.status == "error"
    assert {outcome.reply_mode for outcome in rest} == {"json_schema"}


def test_a_model_without_a_system_role_gets_one_message(endpoint):
    refusal = "System role not supported"
    endpoint.reply = lambda call: error(400, refusal) if len(call.body["messages"]) > 1 else truthful(call)
    assert statuses(outcomes(5)) == {"ok": 5}


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (lambda: error(400, "The prompt triggered the content management policy.", "content_filter"), "filtered"),
        (lambda: {"message": {"content": None}, "finish_reason": "content_filter"}, "filtered"),
        (lambda: {"message": {"content": None, "refusal": "I cannot."}}, "refused"),
        (lambda: {"message": {"content": verdict(True)}, "finish_reason": "length"}, "cut_off"),
        (lambda: error(400, "This model's maximum context length is 8192 tokens."), "too_long"),
        (lambda: error(429, "Request too large for gpt-4o on tokens per min (TPM)."), "too_long"),
        (lambda: error(400, "This row is odd."), "error"),
    ],
)
def test_a_rows_own_trouble_fails_it_alone_with_no_retry(endpoint, reply, status):
    endpoint.reply = lambda call: reply() if number(call) == 7 else truthful(call)
    found = outcomes(12)
    assert (found[7].status, found[7].value, bool(found[7].reason)) == (status, None, True)
    assert statuses(found)["ok"] == 11
    assert len(endpoint.calls) == 12
    if status == "cut_off":
        assert found[7].replies == [verdict(True)]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda: error(401, "Incorrect API key provided: sk-test-secret-key"), "Set OPENAI_API_KEY"),
        (lambda: web.json_response([{"error": {"code": 400, "message": "API key not valid."}}], status=400), "key"),
        (lambda: error(404, "The model `judge` does not exist", "model_not_found"), "has no model 'judge'"),
        (lambda: error(429, "You exceeded your current quota.", "insufficient_quota"), "no quota"),
        (lambda: error(400, "Your credit balance is too low."), "no quota"),
    ],
)
def test_what_would_fail_every_row_stops_at_once(endpoint, reply, words):
    endpoint.reply = lambda call: reply()
    with pytest.raises(InputError, match=words) as stopped:
        outcomes(200)
    assert [number(call) for call in endpoint.calls] in ([0], [0, None])
    assert "sk-test-secret-key" not in str(stopped.value)


def test_a_verdict_on_a_silently_cut_prompt_is_no_verdict(endpoint):
    usage = {"prompt_tokens": 4096, "completion_tokens": 9}
    endpoint.reply = lambda call: web.json_response(endpoint.completion(verdict(True)) | {"usage": usage})
    for words, status in ((3000, "ok"), (9000, "too_long")):
        assert judge_one(CORRECT, {"input": "word " * words, "output": "x"}, model="judge").status == status


def test_a_refused_setting_stops_the_run_and_is_named(endpoint):
    endpoint.reply = lambda call: error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    with pytest.raises(InputError, match="temperature"):
        outcomes(200, temperature=0)
    assert len(endpoint.calls) < 10


@pytest.mark.parametrize("page_instead", [False, True])
def test_an_endpoint_that_never_answers_is_a_bad_setting(endpoint, page_instead):
    endpoint.reply = lambda call: web.Response(text="<html>Sign in</html>")
    if not page_instead:
        endpoint.stop()
    with pytest.raises(InputError, match="does not answer"):
        outcomes(50)


def test_rate_limits_do_not_use_up_attempts(endpoint):
    def reply(call):
        return error(429, "Slow down.", headers={"retry-after-ms": "2"}) if call.count <= 40 else truthful(call)

    endpoint.reply = reply
    assert statuses(outcomes(3)) == {"ok": 3}


@pytest.mark.parametrize(("words", "headers"), [("", {"retry-after": "7200"}), ("Please retry in 7200.5s.", {})])
def test_a_wait_of_hours_stops_the_run_resumably(endpoint, words, headers):
    endpoint.reply = lambda call: error(429, f"Daily limit reached. {words}", headers=headers)
    with pytest.raises(CutShort, match="Daily limit"):
        outcomes(3)


def test_a_row_that_always_times_out_ends_without_holding_up_the_rest(endpoint):
    async def reply(call):
        await asyncio.sleep(60 if number(call) == 2 else 0)
        return truthful(call)

    endpoint.reply = reply
    found = outcomes(20, timeout=0.7)
    assert (found[2].status, statuses(found)["ok"], asked(endpoint, 2)) == ("timeout", 19, 3)


def test_passing_errors_and_garbage_are_asked_again(endpoint):
    def reply(call):
        in_turn = [error(503, "Busy."), "Sorry, what?", truthful(call)]
        return in_turn[asked(endpoint, 4) - 1] if number(call) == 4 else truthful(call)

    endpoint.reply = reply
    found = outcomes(6)
    assert (found[4].value, found[4].usage.requests, found[4].replies[0]) == (True, 3, "Sorry, what?")


def test_a_model_that_cannot_follow_the_format_is_not_paid_four_times_over(endpoint):
    endpoint.reply = lambda call: "Hello!"
    assert statuses(outcomes(300)) == {"unreadable": 300}
    assert len(endpoint.calls) <= 350


def test_many_rows_that_always_fail_are_not_taken_for_an_outage(endpoint):
    endpoint.reply = lambda call: error(500, "Oops.") if (number(call) or 0) >= 10 else truthful(call)
    assert statuses(outcomes(30)) == {"ok": 10, "error": 20}


def test_a_short_outage_costs_no_row(endpoint, monkeypatch):
    monkeypatch.setattr(chat, "OUTAGE_SECONDS", 60)

    def reply(call):
        pings = sum(number(earlier) is None for earlier in endpoint.calls)
        return error(502, "Bad gateway.") if call.count > 5 and pings < 4 else truthful(call)

    endpoint.reply = reply
    assert statuses(outcomes(40)) == {"ok": 40}


def test_an_endpoint_that_dies_stops_the_run_and_is_not_hammered(endpoint):
    endpoint.reply = lambda call: error(502, "Bad gateway.") if call.count > 20 else truthful(call)
    with pytest.raises(CutShort, match="stopped answering"):
        outcomes(1000)
    assert len(endpoint.calls) < 150


def test_a_key_goes_only_to_its_own_endpoint(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer header-secret\nX-Token: header-secret")
    outcomes(1, base_url=endpoint.url)
    assert "secret" not in str(dict(endpoint.calls[0].headers))

    monkeypatch.setenv("JUDGEFLOW_API_KEY", "own-key")
    outcomes(1, base_url=endpoint.url)
    assert endpoint.calls[1].headers["Authorization"] == "Bearer own-key"

    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    outcomes(1)
    assert endpoint.calls[2].headers["Authorization"] == "Bearer sk-test-secret-key"


def test_a_providers_missing_key_is_named(endpoint):
    Path("judgeflow.yaml").write_text(f"providers:\n  mine: {{base_url: '{endpoint.url}', api_key_env: MY_OWN_KEY}}")
    with pytest.raises(InputError, match="MY_OWN_KEY is not set"):
        outcomes(1, provider="mine")
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        outcomes(1, provider="mien")
    assert not endpoint.calls
