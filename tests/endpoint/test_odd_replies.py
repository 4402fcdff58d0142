"""Replies and networks that no provider documents."""

import asyncio
import socketserver
import threading
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from aiohttp import web

import judgeflow
from judgeflow import InputError, loop
from judgeflow.endpoint import chat, client
from judgeflow.endpoint.faults import Cause, fault_of
from tests.conftest import free_port
from tests.mock_endpoint import MockEndpoint, error
from tests.samples import CORRECT, number, outcomes, sample_rows, truthful

ROWS = pd.DataFrame(sample_rows(5))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(chat, "BACK_OFF_SECONDS", 0.002)
    monkeypatch.setattr(chat, "FIRST_CONTACT_SECONDS", 0.05)
    monkeypatch.setattr(client, "_clients", {})
    yield
    client._close_clients()


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 5, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 900}},
        {"prompt_tokens": -1, "completion_tokens": -1},
        {"prompt_tokens": 1e30},
        {"prompt_tokens": "many"},
        "none",
    ],
)
def test_odd_token_counts_lose_no_verdict(endpoint, usage):
    Path("judgeflow.yaml").write_text("prices:\n  judge: {input: 50, cached_input: 1, output: 50}\n")
    endpoint.reply = lambda call: web.json_response(endpoint.completion(truthful(call)) | {"usage": usage})
    summary = judgeflow.test(CORRECT, ROWS, model="judge").summary
    assert (summary.judged, len(endpoint.calls)) == (5, 5)
    assert summary.usage.cost is None or summary.usage.cost > 0


def test_half_a_character_in_an_error_loses_no_other_row(endpoint):
    endpoint.reply = lambda call: error(400, "Bad text: \ud83d") if number(call) == 3 else truthful(call)
    assert judgeflow.test(CORRECT, ROWS, model="judge").summary.judged == 4


@pytest.mark.parametrize(
    ("finish", "status"), [("error", "error"), ("MAX_TOKENS", "cut_off"), ("model_length", "cut_off")]
)
def test_a_reply_that_ended_early_is_no_verdict(endpoint, finish, status):
    early = {"message": {"content": "True"}, "finish_reason": finish}
    endpoint.reply = lambda call: early if number(call) == 1 else truthful(call)
    assert outcomes(2)[1].status == status


@pytest.mark.parametrize("row", [0, 3])
@pytest.mark.parametrize(
    "reply",
    [
        lambda: web.Response(status=403, text="<html>Blocked by the firewall</html>"),
        lambda: error(422, "Invalid input: 'why does it say insufficient balance?'"),
    ],
)
def test_one_row_that_looks_like_a_wrong_key_or_no_quota_fails_alone(endpoint, reply, row):
    endpoint.reply = lambda call: reply() if number(call) == row else truthful(call)
    assert Counter(outcome.status for outcome in outcomes(6)) == {"ok": 5, "error": 1}


def test_a_passing_limit_on_tokens_is_not_a_row_that_is_too_long():
    assert fault_of(429, "You reached the maximum number of tokens per minute.", "").cause is Cause.RATE_LIMIT


def test_a_row_that_crashes_the_server_each_time_runs_out_of_attempts(endpoint):
    def reply(call):
        assert call.count < 200
        restarting = len(endpoint.calls) > 1 and number(endpoint.calls[-2]) == 1
        return error(502, "Down.") if number(call) == 1 or restarting else truthful(call)

    endpoint.reply = reply
    assert [outcome.status for outcome in outcomes(2)] == ["ok", "error"]


def test_a_panel_stops_paying_its_other_models_when_one_cannot_answer(endpoint):
    async def slowly(call):
        await asyncio.sleep(0.02)
        return truthful(call)

    with MockEndpoint() as other:
        Path("judgeflow.yaml").write_text(f"providers:\n  other: {{base_url: '{other.url}'}}")
        endpoint.reply, other.reply = slowly, lambda call: error(401, "Wrong key.")
        with pytest.raises(InputError, match="refused the key"):
            outcomes(200, panel=["a", "b@other", "c"])
    asked = len(endpoint.calls)
    loop.run(asyncio.sleep(0.3))
    assert len(endpoint.calls) <= asked + 4


def test_a_page_that_quotes_the_key_does_not_leak_its_start(endpoint):
    endpoint.reply = lambda call: web.Response(text="x" * 185 + "sk-test-secret-key")
    with pytest.raises(InputError) as stopped:
        outcomes(1)
    assert "sk-test" not in str(stopped.value)


def test_a_port_that_does_not_speak_http_is_a_bad_setting():
    class Greeter(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            self.request.sendall(b"-ERR unknown command\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with pytest.raises(InputError, match="does not answer"):
                outcomes(1, base_url=f"http://127.0.0.1:{server.server_address[1]}/v1")
        finally:
            server.shutdown()


@pytest.fixture
def proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return lambda address: monkeypatch.setenv("ALL_PROXY", address)


@pytest.mark.parametrize("scheme", ["http", "socks"])
def test_a_server_on_this_machine_is_never_reached_through_a_proxy(endpoint, proxy, scheme):
    proxy(f"{scheme}://127.0.0.1:{free_port()}")
    assert outcomes(1)[0].status == "ok"


def test_another_server_is_reached_through_the_proxy(endpoint, proxy):
    proxy(f"127.0.0.1:{endpoint.port}")
    assert outcomes(1, base_url="http://judge.invalid/v1")[0].status == "ok"
    assert endpoint.calls[0].headers["Host"] == "judge.invalid"


@pytest.mark.parametrize("address", ["socks5://me:secret@127.0.0.1:1", "http://me:secret@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(proxy, address):
    proxy(address)
    with pytest.raises(InputError, match="HTTP_PROXY") as stopped:
        outcomes(1, base_url="http://judge.invalid/v1")
    assert "secret" not in str(stopped.value)
