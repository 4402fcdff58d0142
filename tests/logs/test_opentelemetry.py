"""The real OpenTelemetry SDK and three OpenAI instrumentations record a conversation in which one call fails."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from judgeflow.logs.importing import import_logs
from judgeflow.logs.options import StreamOptions
from tests.logs.samples import counts, pairs, reasons, rows, steps
from tests.mock_endpoint import MockEndpoint, error

RECORDINGS = ["openinference", "openllmetry", "genai_log_events", "genai_attributes", "stacked"]


def reply(asked):
    if asked.row == "And on Mars?":
        return error(500, "The server is down.")
    if asked.row == "Weather in Oslo?":
        function = {"name": "weather", "arguments": '{"city": "Oslo"}'}
        calls = [{"id": "call_1", "type": "function", "function": function}]
        return {"finish_reason": "tool_calls", "message": {"role": "assistant", "content": None, "tool_calls": calls}}
    return {"-3 C": "It is -3 C in Oslo.", "Thanks!": "You are welcome."}[asked.row]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Instrumentations patch the openai package, so they get a process of their own."""
    folder = tmp_path_factory.mktemp("recorded")
    with MockEndpoint() as endpoint:
        endpoint.reply = reply
        script = Path(__file__).with_name("instrumented_app.py")
        subprocess.run([sys.executable, script, endpoint.url, folder, *RECORDINGS], check=True)
    return folder


@pytest.mark.parametrize("file", [*(f"{name}.jsonl" for name in RECORDINGS), "genai_log_events.console.json"])
def test_a_conversation_with_a_failed_call(recorded, store, file):
    receipt = import_logs(store, [str(recorded / file)], StreamOptions())
    assert (counts(receipt)[:5], receipt.skipped) == ((3, 1, 4, 1, 0), 0)
    assert pairs(store, "trace") == [("Weather in Oslo?", "It is -3 C in Oslo."), ("Thanks!", "You are welcome.")]
    assert reasons(store) == reasons(store, "trace") == {"the model call failed": 1}
    assert json.loads(pairs(store)[0][1]) == {"tool_calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]}
    assert rows(store, shape="rag")[0]["documents"] == ["-3 C"]
    told = steps(store, "session")
    assert "the model call failed" in told.pop(6)[1]
    assert told == [
        ("system", "Be brief."),
        ("user", "Weather in Oslo?"),
        ("assistant", ["weather"]),
        ("tool", "-3 C"),
        ("assistant", "It is -3 C in Oslo."),
        ("user", "And on Mars?"),
        ("user", "Thanks!"),
        ("assistant", "You are welcome."),
    ]


def test_the_console_exporters_spans_join_the_same_traces(recorded, store):
    console = import_logs(store, [str(recorded / "openinference.console.json")], StreamOptions())
    assert counts(console)[:5] == (3, 1, 4, 1, 0)
    assert [tool["name"] for tool in json.loads(rows(store, shape="tools")[0]["tools"])] == ["weather"]
    assert not any(counts(import_logs(store, [str(recorded / "openinference.jsonl")], StreamOptions())))
