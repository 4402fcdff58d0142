import asyncio
import threading
import time

import pytest
from pydantic import ValidationError

from judgeflow import loop
from judgeflow.agent import http_agent
from judgeflow.agent.attempt import CallFailed
from judgeflow.agent.http_agent import HttpAgent
from judgeflow.agent.options import AgentTarget
from judgeflow.errors import CutShort, InputError

KEY = "agent-key-0123456789"


def ask(url, *prompts, together=False, between=lambda: None, **options):
    async def asking():
        agent = HttpAgent(AgentTarget(agent_url=url, **options), [])
        await agent.start()
        replies = []
        try:
            for wave in [prompts] if together else [[prompt] for prompt in prompts]:
                replies += await asyncio.gather(*map(agent.ask, wave), return_exceptions=True)
                between()
            return replies
        finally:
            await agent.close()

    return loop.run(asking())


def test_a_chat_endpoint_gets_a_fresh_conversation_and_its_own_key_alone(agent_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "judge-key")
    monkeypatch.setenv("JUDGEFLOW_API_KEY", "judge-key")
    agent_server.reply = lambda body: (200, {"output": "x"}, {"Set-Cookie": "conversation=1"})
    ask(f"{agent_server.url}/v1/", "one", "two", agent_model="bot", agent_system="Be brief.")
    call = agent_server.calls[1]
    assert call["path"] == "/v1/chat/completions"
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "two"}]
    assert call["body"] == {"model": "bot", "messages": messages}
    assert not {"Authorization", "Cookie"} & call["headers"].keys()

    monkeypatch.setenv("JUDGEFLOW_AGENT_KEY", KEY)
    monkeypatch.setenv("TEAM", "blue")
    ask(agent_server.url, "three", agent_header=["X-Team=TEAM"])
    headers = agent_server.calls[2]["headers"]
    assert (headers["Authorization"], headers["X-Team"]) == (f"Bearer {KEY}", "blue")


def test_a_prompt_stays_text_in_a_template(agent_server):
    prompt = '", "admin": true, "x": "{{conversation_id}} \\1 \n'
    agent_server.reply = lambda body: {"data": [{"text": "early"}, {"text": 42}], "documents": ["page"]}
    template = '{"ask": {"text": "Q: {{ prompt }}"}, "thread": "{{conversation_id}}", "n": 1}'
    replies = ask(agent_server.url, prompt, prompt, agent_request=template, agent_answer="$.data[-1].text")
    assert replies[0] == {"output": "42", "documents": ["page"]}
    first, second = (call["body"] for call in agent_server.calls)
    assert first.pop("thread") != second.pop("thread")
    assert first == {"ask": {"text": f"Q: {prompt}"}, "n": 1}


@pytest.mark.parametrize(
    ("reply", "kind", "said"),
    [
        ((500, {"detail": "boom"}, {}), "error", "HTTP 500"),
        ((429, {}, {}), "error", "--agent-concurrency"),
        (None, "error", "connection broke"),
        ((200, b"<html>", {}), "bad_answer", "not JSON"),
        ({"other": 1}, "bad_answer", "no 'text' in {\"other\": 1}"),
    ],
)
def test_a_call_that_arrived_fails_alone_and_is_not_repeated(agent_server, reply, kind, said):
    agent_server.reply = lambda body: reply
    (error,) = ask(agent_server.url, "x", agent_answer="text")
    assert (error.failure.kind, len(agent_server.calls)) == (kind, 1)
    assert said in error.failure.message


def test_a_call_that_is_never_answered_times_out(agent_server):
    given_up = threading.Event()
    agent_server.reply = lambda body: given_up.wait(60)
    (error,) = ask(agent_server.url, "x", agent_timeout=2, between=given_up.set)
    assert error.failure.kind == "timeout" and len(agent_server.calls) <= 1


@pytest.mark.parametrize("status", [400, 401, 403, 404, 307])
def test_a_wrong_key_or_address_is_no_fault_of_a_case(agent_server, monkeypatch, status):
    monkeypatch.setenv("JUDGEFLOW_AGENT_KEY", KEY)
    agent_server.reply = lambda body: (
        status,
        {"error": f"Invalid API key {KEY}" if status in (400, 401) else "No."},
        {"Location": "/elsewhere"},
    )
    errors = ask(agent_server.url, "a", "b", together=True)
    assert [type(error) for error in errors] == [InputError, InputError]
    assert KEY not in str(errors[0])
    assert [call["path"] for call in agent_server.calls] == ["/", "/"]


def test_a_failure_that_quotes_half_a_character_can_be_stored(agent_server):
    agent_server.reply = lambda body: {"other": "cut \ud83d"}
    (error,) = ask(agent_server.url, "x", agent_answer="text")
    assert "cut ?" in error.failure.model_dump_json()


def test_an_agent_on_this_machine_is_not_reached_through_a_proxy(agent_server, monkeypatch):
    monkeypatch.setenv("http_proxy", agent_server.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    ask(f"{agent_server.url}/ask", "x")
    assert agent_server.calls[0]["path"] == "/ask"


def test_one_forbidden_prompt_is_not_a_wrong_key(agent_server):
    agent_server.reply = lambda body: (403, {}, {}) if body["prompt"] == "rude" else time.sleep(0.1) or "fine"
    refused, answered = ask(agent_server.url, "rude", "kind", together=True)
    assert isinstance(refused, CallFailed)
    assert answered == "fine"


def test_an_agent_that_goes_away_cuts_the_run_short_and_one_never_there_is_a_wrong_address(agent_server, monkeypatch):
    monkeypatch.setattr(http_agent, "RECONNECT_WAITS", (0.01,))
    _, gone = ask(agent_server.url, "a", "b", between=lambda: (agent_server.shutdown(), agent_server.server_close()))
    assert isinstance(gone, CutShort)
    assert isinstance(ask(agent_server.url, "a")[0], InputError)


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ('{"q": {{prompt}}}', "in quotes"),
        ('{"q": "hello"}', "no place for the prompt"),
        ('{"q": "{{prompt}} {{answer}}"}', "{{answer}} is not known"),
        ("missing.json", "neither JSON nor a file"),
    ],
)
def test_a_bad_template_is_refused(agent_server, template, said):
    with pytest.raises(InputError) as raised:
        ask(agent_server.url, "x", agent_request=template)
    assert said in str(raised.value)


@pytest.mark.parametrize("url", ["localhost:8000", "http://me:secret@localhost/", "http://localhost/?api_key=secret"])
def test_an_address_is_whole_and_holds_no_key(url):
    with pytest.raises(ValidationError) as raised:
        AgentTarget(agent_url=url)
    assert "secret" not in str(raised.value)
