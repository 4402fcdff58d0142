import json
import socket
from collections import Counter

import pytest

from judgeflow.metrics.check import prompt_warnings
from judgeflow.metrics.load import load_metric, preset_names
from judgeflow.metrics.text_scorers import exact_match, token_overlap, valid_json
from judgeflow.metrics.tool_scorers import tool_call_schema

FORECAST = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "days": {"type": "integer", "minimum": 1},
        "unit": {"anyOf": [{"$ref": "#/$defs/Unit"}, {"type": "null"}]},
        "stops": {"type": "array", "items": {"type": "object", "required": ["name"]}},
        "note": {"type": "STRING", "nullable": True},
    },
    "required": ["city"],
    "$defs": {"Unit": {"type": "string", "enum": ["c", "f"]}},
}
TOOLS = [{"type": "function", "function": {"name": "forecast", "parameters": FORECAST}}]


def kinds(output, tools=TOOLS):
    result = tool_call_schema(tools, output if isinstance(output, str) else json.dumps(output))
    return [] if result["value"] else [line.partition(":")[0] for line in result["explanation"].splitlines()]


@pytest.mark.parametrize("name", preset_names())
def test_each_preset_loads_and_defines_its_outcomes(name, store):
    metric = load_metric(f"preset:{name}", store)
    assert metric.description
    assert metric.scorer or "Example:" in metric.prompt
    assert prompt_warnings(metric) == []


@pytest.mark.parametrize(
    ("output", "reference", "same"),
    [
        ("The Hague.", "hague", True),
        ("U.S.A.", "USA", True),
        ("1,000", "1000", True),
        ("Jean-Paul", "jean paul", True),
        ("Rome", '["Roma", "Rome"]', True),
        ("A", "a.", True),
        ("A", "The", False),
        ("-5", "5", False),
        ("3.14", "314", False),
        (".5", "5", False),
        ("C#", "C", False),
        ("?", "!", False),
    ],
)
def test_exact_match(output, reference, same):
    assert exact_match(output, reference) is same


@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0301\uff9e"])
def test_a_pile_of_accents_is_not_sorted(marks):
    assert exact_match(f"a{marks * 2}", f"a{marks[::-1] * 2}")
    assert not exact_match(f"a{marks * 100}", f"a{marks[::-1] * 100}")


def test_token_overlap():
    assert token_overlap("Marie Curie", "Pierre Curie") == 0.5
    assert token_overlap("yes yes yes", "yes") == 0.5
    assert token_overlap("東京都", "東京") == 0.8
    assert token_overlap("no", "yes") == 0


def test_valid_json():
    assert valid_json(' {"a": [1, null]}\n')["value"] is True
    for text in ('```json\n{"a": 1}\n```', '{"a": NaN}', '{"a": 1,}', "{'a': 1}"):
        assert valid_json(text)["value"] is False


@pytest.mark.parametrize(
    ("arguments", "faults"),
    [
        ({"city": "Oslo", "days": 2, "unit": None, "note": None}, []),
        ('{"city": "Oslo", "unit": "c"}', []),
        ({"city": "Oslo", "speed": 1}, ["unknown parameter"]),
        ("", ["missing parameter"]),
        ({"city": "Oslo", "stops": [{}]}, ["missing parameter"]),
        ({"city": "Oslo", "days": True}, ["wrong type"]),
        ({"city": "Oslo", "unit": 3}, ["wrong type"]),
        ({"city": "Oslo", "unit": "k"}, ["bad enum"]),
        ({"city": "Oslo", "days": 0}, ["bad value"]),
        ({"days": "two"}, ["wrong type", "missing parameter"]),
        ('{"city": "Os', ["unreadable arguments"]),
        ("{'city': 'Oslo'}", ["unreadable arguments"]),
        (["Oslo"], ["unreadable arguments"]),
    ],
)
def test_each_fault_is_named_in_every_form_of_call(arguments, faults):
    call = {"name": "forecast", "arguments": arguments}
    openai = {"id": "1", "type": "function", "function": call}
    for output in (call, [call], [openai], {"tool_calls": [call]}, {"role": "assistant", "tool_calls": [openai]}):
        assert kinds(output) == faults, output


def test_other_providers_and_schemas():
    blocks = [{"type": "text", "text": "Checking."}, {"type": "tool_use", "name": "forecast", "input": {}}]
    assert kinds(blocks, [{"name": "forecast", "input_schema": FORECAST}]) == ["missing parameter"]
    assert kinds({"name": "other", "arguments": {}}) == ["unknown tool"]
    assert kinds('{"name": "forecast", "arguments": {"ci') == ["unreadable arguments"]
    call = {"name": "f", "arguments": {"x": 1}}
    for schema, faults in [
        ({"type": "object", "properties": {}, "additionalProperties": True}, []),
        ({"type": "object", "properties": {}, "additionalProperties": False}, ["unknown parameter"]),
        ({"properties": {}, "allOf": [{"properties": {"x": {"type": "float"}}}]}, []),
        ({"$ref": "#/$defs/A", "$defs": {"A": {"properties": {"y": {}}}}}, ["unknown parameter"]),
    ]:
        assert kinds(call, [{"name": "f", "parameters": schema}]) == faults


@pytest.mark.parametrize("output", ["It is sunny.", "[]", '{"name": "Ada", "age": 36}', '{"name": "Ada"}', "42"])
def test_an_answer_with_no_call_is_not_applicable(output):
    assert "not_applicable" in tool_call_schema(TOOLS, output)


def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        schema = {"properties": {"x": {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/x.json"}}}
        with pytest.raises(ValueError, match="does not hold"):
            kinds({"name": "f", "arguments": {"x": 1}}, [{"name": "f", "parameters": schema}])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_every_schema_fault_in_bfcl_is_flagged_by_kind(shared):
    rows = map(json.loads, (shared / "data/bfcl_calls.jsonl").read_bytes().splitlines())
    assert Counter((row["fault"], *kinds(row["output"], row["tools"])) for row in rows) == {
        (None,): 503,
        ("wrong_value",): 80,
        ("unknown_function", "unknown tool"): 89,
        ("unknown_parameter", "unknown parameter"): 84,
        ("missing_required", "missing parameter"): 84,
        ("wrong_type", "wrong type"): 82,
        ("bad_enum", "bad enum"): 78,
    }
