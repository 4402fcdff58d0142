"""Records that lie beside spans, or look like another format's, must not change what is judged."""

import json

import pyarrow.parquet as pq
import pytest

from tests.logs.samples import assistant, call, counts, load, pairs, request, rows, span, steps, user

TIME = "2026-03-01T09:00:00Z"
IDS = {"trace_id": f"{1:032x}", "span_id": f"{1:016x}"}


def test_the_scores_in_a_langfuse_export_are_no_traces(store):
    common = {"project_id": "p", "environment": "default"}
    trace = {"id": "t", "timestamp": TIME, "input": "Why?", "output": "Because.", **common}
    score = {"timestamp": "2026-03-02 09:00:00.000000", "trace_id": "t", "name": "liked", "value": 1, **common}
    receipt = load(store, trace, *({"id": f"s{n}", "data_type": "NUMERIC", **score} for n in range(5)))
    assert (receipt.traces, receipt.skipped) == (1, 0)
    assert pairs(store, "trace", last=5) == [("Why?", "Because.")]


@pytest.mark.parametrize(
    "line",
    [
        {**IDS, "name": "uvicorn", "levelname": "INFO", "message": "Done", "timestamp": TIME},
        {**IDS, "name": "api", "level": 30, "msg": "Done"},
        {"id": "7", "timestamp": TIME, "userId": "u", "event": "login"},
    ],
)
def test_an_applications_other_log_lines_are_reported_and_change_no_span(store, line):
    receipt = load(store, request(call(1, 1, "Why?", "Because.")), line)
    assert (receipt.traces, receipt.kept, receipt.skipped) == (1, 1, 1)
    assert [(row["span_name"], row["time"][:7]) for row in rows(store)] == [("chat", "2026-02")]


@pytest.mark.parametrize("ids", [{}, {"name": "chat", "span_id": "s{}"}, {"span_id": "s{}"}])
def test_rows_of_spans_stay_apart_whatever_their_ids_are_called(store, ids):
    def row(n):
        named = {key: text.format(n) for key, text in ids.items()}
        return {"type": "llm", "trace_id": "t", "input": [user(f"q{n}")], "output": assistant(f"a{n}"), **named}

    assert load(store, row(1), row(2)).spans.llm == 2
    assert pairs(store) == [("q1", "a1"), ("q2", "a2")]
    assert not any(counts(load(store, row(1), row(2))))


@pytest.mark.parametrize("ids", [{}, {"id": "{}"}, {"span_id": "s{}"}])
@pytest.mark.parametrize("as_messages", [False, True])
def test_rows_of_no_type_that_share_a_trace_are_its_steps(store, ids, as_messages):
    def row(trace, n):
        said = ([user(f"q{n}")], [assistant(f"a{n}")]) if as_messages else (f"q{n}", f"a{n}")
        named = {key: text.format(n) for key, text in ids.items()}
        return {"trace_id": trace, "input": said[0], "output": said[1], **named}

    logged = row("u", 1), row("t", 1), row("t", 2)
    assert counts(load(store, *logged)) == (2, 0, 3 * as_messages, 0, 0, 3)
    assert pairs(store, "trace") == [("q1", "a1"), ("q1", "a2")]
    assert steps(store) == [("user", "q1"), ("assistant", "a1"), ("user", "q2"), ("assistant", "a2")]
    assert not as_messages or pairs(store) == [("q1", "a1"), ("q1", "a1"), ("q2", "a2")]
    assert not any(counts(load(store, *logged)))


def test_a_tracers_patch_finds_its_run_without_naming_the_trace(store):
    run = {"id": "call", "trace_id": "root", "parent_run_id": "root", "run_type": "llm"}
    posted = {**run, "operation": "post", "inputs": {"prompts": ["Why?"]}}
    receipt = load(store, posted, {"operation": "patch", "id": "call", "outputs": {"output": "Because."}})
    assert (receipt.traces, pairs(store)) == (1, [("Why?", "Because.")])


def test_a_key_in_a_logged_address_is_not_stored(store):
    attributes = {
        "http.url": "https://example.com/v1/models/m:generateContent?key=SECRET",
        "url.query": "key=SECRET",
        "db.connection_string": "Server=db;Pwd=SECRET",
        "http.request.header.x_auth": "SECRET",
        "http.route": "/chat",
    }
    load(store, request(span(1, 1, attributes=attributes)))
    (stored,) = pq.read_table(f"{store.url}/logs/default/streams/default/spans")["metadata"].to_pylist()
    assert json.loads(stored) == {"http.route": "/chat"}


def test_a_chat_line_with_a_row_number_and_a_session_keeps_its_messages(store):
    turn = {"id": "1", "timestamp": TIME, "sessionId": "s", "request": {"messages": [user("Why?")]}}
    load(store, {**turn, "response": {"choices": [{"message": assistant("Because.")}]}})
    assert [(row["input"], row["output"], row["session_id"]) for row in rows(store)] == [("Why?", "Because.", "s")]


def test_an_answer_beside_the_messages_is_read_whatever_else_the_line_says(store):
    line = {"custom_id": "a", "messages": [user("Why?")], "response": {"choices": [{"message": assistant("So.")}]}}
    load(store, line, {"messages": [user("How?")], "object": "log", "response": "Thus."})
    assert pairs(store) == [("Why?", "So."), ("How?", "Thus.")]
