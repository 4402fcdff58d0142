import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgeflow.agent.answer import read_answer
from judgeflow.agent.attempt import Attempt, CallFailed
from judgeflow.agent.scorers import expected_tools, message_completion

WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}


def read(reply):
    return read_answer(reply, "Weather in Rome?", [])


def calling(arguments, name="weather"):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def test_text_is_the_output_even_where_it_looks_like_json():
    text = '[{"role": "assistant", "content": "Sunny"}]'
    assert read(text).output == text


@pytest.mark.parametrize(
    "reply",
    [
        {"output": "Sunny", "tool_calls": [{"name": "weather", "arguments": {"city": "Rome"}, "result": "25 C"}]},
        {
            "output": "Sunny",
            "tool_calls": [{"name": "weather", "arguments": '{"city": "Rome"}'}],
            "tool_results": ["25 C"],
        },
        [
            {"role": "user", "content": "Weather in Rome?"},
            calling('{"city": "Rome"}'),
            {"role": "tool", "tool_call_id": "1", "content": "25 C"},
            {"role": "assistant", "content": [{"type": "text", "text": "Sunny"}]},
        ],
        {
            "messages": [
                {"type": "ai", "content": "", "tool_calls": [{"name": "weather", "args": {"city": "Rome"}}]},
                {"type": "tool", "content": "25 C", "status": "success"},
                {"type": "ai", "content": "Sunny"},
            ]
        },
        {
            "output": [
                {"type": "function_call", "name": "weather", "arguments": '{"city": "Rome"}', "call_id": "1"},
                {"type": "function_call_output", "call_id": "1", "output": "25 C"},
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Sunny"}]},
            ]
        },
    ],
)
def test_every_form_gives_the_same_answer(reply):
    answer = read(reply)
    assert (answer.output, answer.tool_results) == ("Sunny", ["25 C"])
    assert [(call.name, call.arguments) for call in answer.tool_calls] == [("weather", {"city": "Rome"})]
    assert [message["role"] for message in answer.messages] == ["user", "assistant", "tool", "assistant"]


def test_examples_before_the_prompt_are_not_the_agents_doing():
    example = [{"role": "user", "content": "Oslo?"}, calling("{}"), {"role": "tool", "content": "Error: down"}]
    answer = read([*example, {"role": "user", "content": "Weather in Rome?"}, {"role": "assistant", "content": "Hot"}])
    assert (answer.tool_calls, answer.tool_results) == ([], [])
    assert message_completion(answer.messages)["explanation"] == "1 succeeded, 0 failed."


@pytest.mark.parametrize("arguments", ["{'city': 'Rome'}", '{"city": "Ro', json.dumps('{"city": "Rome"}'), "[1]"])
def test_arguments_that_a_tool_would_refuse_are_not_repaired(arguments):
    for reply in [calling(arguments)], {"output": "x", "tool_calls": [{"name": "weather", "arguments": arguments}]}:
        assert read(reply).tool_calls[0].arguments == arguments


def test_documents_and_tools_in_other_spellings():
    tools = [{"type": "function", "function": WEATHER}]
    answer = read({"output": "x", "documents": [{"page_content": "a", "metadata": {}}, "b", "", None], "tools": tools})
    assert (answer.documents, answer.tools) == (["a", "b"], [WEATHER])
    assert read({"output": "x", "documents": "one page"}).documents == ["one page"]


@pytest.mark.parametrize(
    "reply",
    [
        *(None, 42, True, "", " \n", [], {}, ["a", "b"], {"answer": "x"}, {"output": None}, {"output": 7}),
        *({"output": {"a": 1}}, [{"role": "user", "content": "Hi"}], {"output": "x", "tool_calls": ["weather"]}),
        pytest.param("x" * 2_000_001, id="huge"),
        {"output": "x", "tool_calls": [{"name": "f", "arguments": '{"a":' * 300 + "1" + "}" * 300}]},
    ],
)
def test_nonsense_fails_its_case(reply):
    with pytest.raises(CallFailed) as raised:
        read(reply)
    assert raised.value.failure.kind == "bad_answer"


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ({"content": "25 C"}, 0),
        ({"content": '{"status": "failed", "payment": 7}'}, 0),
        ({"content": '{"error": null}'}, 0),
        ({"content": "Errors of forecasts are small."}, 0),
        ({"content": "Error: no such city"}, 1),
        ({"content": '{"error": "no such city"}'}, 1),
        ({"content": "no such city", "status": "error"}, 1),
        ({"content": "no such city", "is_error": True}, 1),
    ],
)
def test_failed_messages_are_counted(result, failed):
    answer = read([calling("{}"), {"role": "tool", **result}, {"role": "assistant", "content": "Sorry"}])
    assert message_completion(answer.messages)["explanation"].startswith(f"{3 - failed} succeeded, {failed} failed.")


def test_an_error_that_the_agent_reports_is_never_a_clean_pass():
    for reply in {"error": "down"}, {"error": "down", "tool_calls": [{"name": "weather", "arguments": {}}]}:
        with pytest.raises(CallFailed) as raised:
            read(reply)
        assert (raised.value.failure.kind, str(raised.value)) == ("error", "The agent reported an error: down")
    answer = read({"output": "Sorry.", "error": "down"})
    assert message_completion(answer.messages) == {"value": 0, "explanation": "0 succeeded, 1 failed. assistant: down"}


def test_an_output_that_repeats_a_tools_result_is_still_the_last_message():
    answer = read({"output": "25 C", "tool_calls": [{"name": "weather", "arguments": {}, "result": "25 C"}]})
    assert answer.messages[-1] == {"role": "assistant", "content": "25 C"}


def test_a_reply_cut_off_is_a_failed_message():
    answer = read({"choices": [{"message": {"role": "assistant", "content": "It is"}, "finish_reason": "length"}]})
    assert answer.output == "It is"
    assert message_completion(answer.messages)["value"] == 0


def test_expected_tools():
    calls = '[{"name": "search", "arguments": {}}, {"name": "other", "arguments": {}}]'
    assert expected_tools(calls, "Search; book")["value"] == 0.5
    assert expected_tools('{"name": "search", "arguments": {}}', '["search"]')["value"] == 1
    assert expected_tools("[]", "search") == {"value": 0, "explanation": "Not called: search. Called: no tool."}


KEYS = "output documents tools tool_calls messages role content name arguments function choices message error status"
KEYS += " type invalid_tool_calls result tool_use_id finish_reason"
LEAVES = st.none() | st.floats() | st.integers() | st.sampled_from(["assistant", "tool", "user", "ai", "{", "\ud83d"])
DATA = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(DATA, st.sampled_from(KEYS.split()))
def test_any_data_is_an_answer_that_can_be_stored_or_else_a_failure(data, key):
    for reply in data, {"output": "x", key: data}, [{"role": "assistant", "content": "x", key: data}]:
        try:
            attempt = Attempt(position=0, answer=read(reply))
        except CallFailed as error:
            attempt = Attempt(position=0, failure=error.failure)
        assert Attempt.model_validate_json(attempt.model_dump_json()) == attempt
