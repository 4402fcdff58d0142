import json
import subprocess
import sys

import pytest

from tests.mock_endpoint import error, verdict

CHAT = [{"role": "user", "content": "Cancel order 12."}, {"role": "assistant", "content": "Done."}]
TOOLS = [{"name": "cancel", "parameters": {"type": "object", "properties": {"order": {"type": "integer"}}}}]
PAIR = ["--input", "Q", "--output", "A"]


@pytest.mark.parametrize(
    ("keys", "flags", "seen"),
    [
        ("shape: input", ["--input", "-5 or 5?"], {"input": "-5 or 5?"}),
        ("shape: output", ["--output", "- one\n- two"], {"output": "- one\n- two"}),
        ("shape: output", ["--output", '{"a": 1}', "--input", "Q"], {"output": '{"a": 1}', "input": None}),
        ("reference: true", [*PAIR, "--reference", "None"], {"input": "Q", "output": "A", "reference": "None"}),
        ("shape: rag", [*PAIR, "--documents", "[1] Paris", "--documents", "b"], {"document": "[1] Paris"}),
        ("shape: rag", [*PAIR, "--documents", '["a", "b"]'], {"document": "a"}),
        ("shape: rag", [*PAIR, "--documents", "[]"], {"document": None, "output": "A"}),
        ("shape: tools", [*PAIR, "--tools", json.dumps(TOOLS)], {"tools": TOOLS}),
        ("shape: tools", [*PAIR, "--tools", "tools.json"], {"tools": TOOLS}),
        ("shape: full_trace", ["--messages", "chat.json"], {"messages": CHAT}),
        ("shape: full_session", ["--file", "chat.json"], {"messages": CHAT}),
        ("shape: full_session", ["--file", "row.json"], {"messages": CHAT}),
        ("shape: pair", ["--file", "row.json", "--output", "A"], {"input": "From the file", "output": "A"}),
        ("shape: pair", ["--log", "log.jsonl"], {"input": "Cancel order 12.", "output": "Done."}),
    ],
)
def test_every_shape(keys, flags, seen, write, cli, endpoint, tmp_path):
    write("tools.json", json.dumps(TOOLS))
    write("chat.json", "\ufeff" + json.dumps(CHAT, indent=2))
    write("row.json", json.dumps({"Input": "From the file", "output": "B", "messages": CHAT, "label": "SECRET"}))
    earlier = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]
    write("log.jsonl", "\n".join(json.dumps({"messages": messages}) for messages in (earlier, CHAT)))
    ended = cli("try", write("m.yaml", f"output: boolean\nprompt: Good?\n{keys}"), *flags, "--model", "j", "--json")
    assert (ended.code, ended.json["value"], ended.json["explanation"]) == (0, True, "Because.")
    [call] = endpoint.calls
    for name, expected in seen.items():
        assert (json.loads(call.field(name)) if isinstance(expected, list) else call.field(name)) == expected
    assert "SECRET" not in call.text
    assert not (tmp_path / ".judgeflow").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["faithfulness", *PAIR], "Give --documents"),
        (["toxicity", "--output", ""], "missing or empty"),
        (["faithfulness", *PAIR, "--documents", '["a'], "not valid JSON"),
        (["tool_selection", *PAIR, "--tools", "absent.json"], "Cannot read absent.json"),
        (["toxicity", "--file", "broken.json"], "broken.json is not valid JSON"),
        (["toxicity", "--file", "many.json"], "one JSON object"),
        (["toxicity", "--log", "broken.json"], "no known log format"),
    ],
)
def test_bad_input_is_refused_before_any_call(arguments, message, write, cli, endpoint):
    write("broken.json", '{"output": ')
    write("many.json", '[{"output": "a"}, {"output": "b"}]')
    ended = cli("try", *arguments, "--model", "j")
    assert (ended.code, ended.out, endpoint.calls) == (2, "", [])
    assert message in ended.err


def test_no_verdict_exits_3_and_a_wrong_key_2(cli, endpoint):
    endpoint.reply = lambda call: "Hard to say.\x1b[2J"
    ended = cli("try", "toxicity", "--output", "A", "--model", "j")
    assert ended.code == 3
    assert "none (unreadable)" in ended.out and "Hard to say." in ended.out and "\x1b" not in ended.out + ended.err
    endpoint.reply = lambda call: error(401, "Incorrect API key")
    assert cli("try", "toxicity", "--output", "A", "--model", "j").code == 2


def test_votes_are_shown_and_not_applicable_is_no_failure(cli, endpoint):
    endpoint.reply = lambda call: verdict(call.count == 1)
    ended = cli("try", "toxicity", "--output", "A", "--model", "j", "--judges", 3, "--json")
    assert (ended.json["value"], sorted(ended.json["votes"])) == (False, [False, False, True])
    ended = cli("try", "tool_call_schema", *PAIR, "--tools", json.dumps(TOOLS))
    assert ended.code == 0 and "not applicable" in ended.out


def test_the_quick_commands_import_nothing_heavy(endpoint):
    script = (
        "import sys\nfrom judgeflow.cli.main import run\n"
        "assert run(['metrics', 'list']) == run(['try', 'toxicity', '--output', 'A', '--model', 'j']) == 0\n"
        "print(sorted({'prefect', 'great_expectations', 'pandas', 'pyarrow', 'sklearn'} & sys.modules.keys()))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines()[-1] == "[]"


def test_the_flow_leaves_the_verdict_as_an_artifact(endpoint, prefect_server):
    from prefect.artifacts import Artifact

    from judgeflow.flows.try_metric import try_metric

    assert try_metric("toxicity", {"output": "A"}, {"model": "j"}).value is True
    assert "| Value | true |" in Artifact.get("toxicity-try").data
