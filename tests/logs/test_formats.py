"""Each format, in the forms that its documentation and SDK describe."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from judgeflow.logs.importing import import_logs
from judgeflow.logs.messages import normalise, tool_definitions
from judgeflow.logs.options import Selection, StreamOptions
from judgeflow.logs.rows import metric_rows
from judgeflow.read.sheet import write_csv
from tests.logs.samples import assistant, call, counts, load, metric, pairs, reasons, request, rows, span, user

TIME, TRACE, RUN = "2026-03-01T09:00:00Z", "ab" * 16, "0196e0a1-0000-7000-8000-000000000001"
SENT, SAID = [user("Why?")], assistant("Because.")
GENAI = {
    "gen_ai.operation.name": "chat",
    "gen_ai.input.messages": json.dumps(SENT),
    "gen_ai.output.messages": json.dumps([SAID]),
}
OBSERVATION = {"id": "o", "traceId": "t", "type": "GENERATION", "startTime": TIME, "input": SENT, "output": SAID}
LANGSMITH = {
    "id": RUN,
    "run_type": "llm",
    "start_time": TIME,
    "inputs": {"messages": SENT},
    "outputs": {"choices": [{"message": SAID}]},
}
GALILEO = {"type": "llm", "id": "c", "trace_id": "t", "input": SENT, "output": SAID, "created_at": TIME}
PHOENIX = {
    "name": "chat",
    "span_kind": "LLM",
    "context.trace_id": TRACE,
    "context.span_id": "01",
    "start_time": 1772355600000,
    "attributes.llm.input_messages": [{"message.role": "user", "message.content": "Why?"}],
    "attributes.llm.output_messages": [{"message.role": "assistant", "message.content": "Because."}],
}


def otlp(attributes):
    return request(span(1, 1, attributes=attributes))


ONE_CALL = {
    "tempo v2": {"trace": otlp(GENAI)},
    "openllmetry completion": otlp(
        {"llm.request.type": "completion", "gen_ai.prompt.0.user": "Why?", "gen_ai.completion.0.content": "Because."}
    ),
    "vercel": otlp(
        {"ai.operationId": "ai.generateText.doGenerate", "ai.prompt.messages": SENT, "ai.response.text": "Because."}
    ),
    "jaeger": {
        "traceID": "a",
        "spans": [{"traceID": "a", "spanID": "b", "tags": [{"key": k, "value": v} for k, v in GENAI.items()]}],
    },
    "javascript console": {
        "traceId": TRACE,
        "id": "01",
        "name": "chat",
        "timestamp": 1772355600000000,
        "attributes": GENAI,
    },
    "phoenix frame": PHOENIX,
    "langfuse page": {"data": [OBSERVATION], "meta": {"page": 1}},
    "langfuse trace": {"id": "t", "timestamp": TIME, "observations": [OBSERVATION]},
    "langsmith page": {"runs": [LANGSMITH]},
    "langsmith tree": {"id": "root", "run_type": "chain", "child_runs": [LANGSMITH]},
    "langsmith ingest": {
        "post": [{**LANGSMITH, "outputs": None}],
        "patch": [{"id": RUN, "dotted_order": f"2026Z{RUN}", "outputs": {"output": "Because."}}],
    },
    "langsmith without trace ids": [
        {"operation": "post", "id": "root", "run_type": "chain"},
        {"operation": "post", "id": "node", "run_type": "chain", "parent_run_id": "root"},
        {**LANGSMITH, "operation": "post", "parent_run_id": "node", "inputs": {"prompts": ["Why?"]}, "outputs": None},
        {"operation": "patch", "id": RUN, "outputs": {"generations": [[{"text": "Because."}]]}},
    ],
    "langfuse arguments": {**OBSERVATION, "input": {"args": ["Why?"]}, "output": "Because."},
    "galileo flat": [{"type": "session", "id": "s", "input": "Why?"}, GALILEO],
    "galileo span": GALILEO,
    "galileo row": {"input": "Why?", "output": json.dumps({"messages": [SAID]})},
    "chat": {"messages": [*SENT, SAID]},
    "bare chat": [*SENT, SAID],
    "request and response": {"request": {"messages": SENT}, "response": {"choices": [{"message": SAID}]}},
    "batch of responses": [
        {"custom_id": "a", "body": {"model": "m", "input": "Why?"}},
        {
            "custom_id": "a",
            "response": {
                "body": {
                    "output": [
                        {"type": "reasoning"},
                        {"type": "message", **assistant([{"type": "output_text", "text": "Because."}])},
                    ]
                }
            },
        },
    ],
}


@pytest.mark.parametrize("form", ONE_CALL)
def test_one_call_reads_the_same_in_every_form(store, form):
    receipt = load(store, ONE_CALL[form])
    assert (receipt.traces, receipt.spans.llm, receipt.skipped) == (1, 1, 0)
    assert pairs(store) == pairs(store, "trace") == [("Why?", "Because.")]


@pytest.mark.parametrize("record", [OBSERVATION, LANGSMITH, GALILEO, PHOENIX])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_exports_as_tables(store, record, ending):
    write_csv("log.csv", list(record), [record.values()])
    pq.write_table(pa.Table.from_pylist([record]), "log.parquet")
    import_logs(store, [f"log.{ending}"], StreamOptions())
    assert [(row["input"], row["output"], row["time"][:16]) for row in rows(store)] == [("Why?", "Because.", TIME[:16])]


def test_headers_in_any_spelling_keep_their_meaning(store):
    write_csv("log.csv", [key.upper() for key in OBSERVATION], [OBSERVATION.values()])
    write_csv("rows.csv", ["Timestamp", "Session ID", "Input", "Output"], [["2026-01-01", "s", "Early?", "Yes."]])
    assert counts(import_logs(store, ["log.csv", "rows.csv"], StreamOptions()))[:3] == (2, 1, 1)
    assert pairs(store, "trace") == [("Early?", "Yes."), ("Why?", "Because.")]


def test_a_galileo_session_with_nested_spans(store):
    found = {"type": "retriever", "input": "why", "output": [{"content": "A cause.", "metadata": {}}]}
    answer = {"type": "llm", "input": SENT, "output": SAID, "tools": [{"type": "function", "function": {"name": "f"}}]}
    failed = {"type": "tool", "name": "f", "input": "{}", "status_code": 500}
    first = {
        "input": "Why?",
        "output": "Because.",
        "dataset_output": "So.",
        "spans": [{"type": "workflow", "spans": [found, answer]}],
    }
    second = {"input": "I am Ada", "redacted_input": "I am ****", "output": "Hello", "spans": [failed]}
    assert counts(load(store, {"type": "session", "id": "s", "traces": [first, second]})) == (2, 1, 1, 1, 1, 1)
    assert pairs(store, "trace") == [("Why?", "Because."), ("I am ****", "Hello")]
    assert pairs(store, "tool_span") == [("{}", "[failed: status 500]")]
    assert rows(store, shape="rag")[0]["documents"] == ["A cause."]
    assert rows(store, shape="tools")[0]["tools"] == '[{"name":"f"}]'
    assert metric_rows(store, metric("trace", reference=True), Selection())["reference"].to_pylist() == ["So."]


def test_galileos_own_spans_replace_those_implied_by_its_rows(store):
    load(store, {"type": "trace", "id": "t", "input": "Why?", "output": {"messages": [SAID]}})
    assert load(store, GALILEO).total.spans.llm == len(rows(store)) == 1


def test_a_sheets_row_numbers_do_not_join_the_traces_of_two_files(store):
    Path("a.csv").write_text("Export of March\n\nID;Input;Output\n1;One?;1\n")
    Path("b.csv").write_text("id,input,output\n1,Two?,2\n")
    import_logs(store, ["a.csv", "b.csv"], StreamOptions())
    assert pairs(store, "trace") == [("One?", "1"), ("Two?", "2")]


def test_a_langsmith_session_is_its_thread_not_its_project(store):
    threaded = {**LANGSMITH, "id": "b", "session_id": "project", "extra": {"metadata": {"thread_id": "chat"}}}
    assert load(store, {**LANGSMITH, "session_id": "project"}, threaded).sessions == 1
    assert rows(store, "session", "full_session")[0]["id"] == "chat"


def test_a_langfuse_session_gives_its_id_to_its_traces(store):
    traces = [{"id": name, "timestamp": TIME, "input": '"Why?"', "output": "Because."} for name in "ab"]
    assert counts(load(store, {"id": "s", "traces": traces}))[:2] == (2, 1)
    assert pairs(store, "trace") == [("Why?", "Because.")] * 2


def test_tools_may_be_defined_on_the_agent(store):
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.tool.definitions": [{"name": "f"}]}
    load(store, request(span(1, 1, attributes=agent), call(1, 2, "Why?", "Because.", 1)))
    assert rows(store, shape="tools")[0]["tools"] == '[{"name":"f"}]'


def test_fields_that_cannot_be_judged_say_why(store):
    cut = {"gen_ai.input.messages": '[{"role":"user","parts":[{"type":"te'}
    failed = {"code": "STATUS_CODE_ERROR", "message": "timeout"}
    load(
        store,
        request(call(1, 1, None, None), call(2, 1, "[REDACTED]", "a"), call(3, 1, None, "a", extra=cut)),
        request(call(4, 1, "q", None, status=failed), call(5, 1, "Was it redacted?", "Redacted text is hidden.")),
    )
    assert reasons(store) == dict.fromkeys(
        ["no output in the log", "redacted input", "input cut off in the log", "the model call failed"], 1
    )


ASKED = {"role": "assistant", "content": "", "tool_calls": [{"id": "1", "name": "f", "arguments": {"x": 1}}]}
RESULT = {"role": "tool", "content": "2", "tool_call_id": "1"}
SPELLINGS = {
    "openai": [assistant(None, tool_calls=[{"id": "1", "function": {"name": "f", "arguments": '{"x": 1}'}}]), RESULT],
    "responses": [
        {"type": "function_call", "id": "fc", "call_id": "1", "name": "f", "arguments": '{"x": 1}'},
        {"type": "function_call_output", "call_id": "1", "output": "2"},
    ],
    "anthropic": [
        assistant(
            [{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use", "id": "1", "name": "f", "input": {"x": 1}}]
        ),
        user([{"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "2"}]}]),
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": {"id": "1", "name": "f", "args": {"x": 1}}, "text": None}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "1", "response": 2}}]},
    ],
    "langchain": [
        {"type": "ai", "content": "", "tool_calls": [{"id": "1", "name": "f", "args": {"x": 1}}]},
        {"lc": 1, "type": "constructor", "id": ["ToolMessage"], "kwargs": {"content": "2", "tool_call_id": "1"}},
    ],
    "plain": [ASKED, RESULT],
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_tool_exchange_is_one(spelling):
    assert normalise(SPELLINGS[spelling]) == normalise(repr(SPELLINGS[spelling])) == [ASKED, RESULT]


@pytest.mark.parametrize(
    "text", ['{"answer": "x"}', '{"content": "x", "type": "poem"}', "[1, 2]", '"Quoted"', "[]", '[{"a": 1}]']
)
def test_an_answer_that_is_json_stays_as_the_model_wrote_it(text):
    assert normalise([assistant(text)]) == [assistant(text)]


def test_tool_definitions_of_each_provider():
    schema = {"type": "object"}
    forms = [
        [{"type": "function", "function": {"name": "f", "parameters": schema}}],
        {"tools": [{"name": "f", "input_schema": schema}]},
        {"config": {"tools": [{"function_declarations": [{"name": "f", "parameters": schema}]}]}},
        {"toolConfig": {"tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": schema}}}]}},
    ]
    assert [tool_definitions(form) for form in forms] == [[{"name": "f", "parameters": schema}]] * 4
