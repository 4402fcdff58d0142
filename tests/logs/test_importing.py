import gzip
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from judgeflow.errors import InputError, StoreError
from judgeflow.logs import crew, json_stream
from judgeflow.logs.importing import import_logs
from judgeflow.logs.options import StreamOptions
from judgeflow.logs.stream import Stream, list_streams
from judgeflow.read import json_text
from judgeflow.store import Store
from tests.logs.samples import (
    assistant,
    call,
    counts,
    load,
    pairs,
    reasons,
    request,
    rows,
    span,
    step,
    user,
    write_lines,
)

CALLS = [call(number, 1, f"q{number}", f"a{number}", at=number) for number in range(1, 41)]


def imported(store, *files):
    return import_logs(store, [str(file) for file in files], StreamOptions())


def stored_files(store):
    return sorted(Path(store.url).rglob("*.*"))


def test_a_second_import_adds_nothing_whatever_the_file_is_called(store):
    chat = {"messages": [user("Hi"), assistant("Hello")]}
    assert counts(load(store, request(*CALLS[:2]), chat, chat)) == (4, 0, 4, 0, 0, 0)
    before = stored_files(store)
    again = load(store, chat, request(CALLS[1]), request(CALLS[0]), chat, name="other.jsonl")
    assert (any(counts(again)), again.read, again.kept, again.already_stored) == (False, 4, 4, 4)
    assert stored_files(store) == before


def test_a_trace_split_over_imports_is_joined(store):
    load(store, request(call(1, 3, "Why?", "Because.", 1, at=2)))
    load(store, request(step("RETRIEVER", 1, 2, "why", ["a cause"], 1, at=1)))
    last = load(store, request(span(1, 1, seconds=3, attributes={"session.id": "s"})))
    assert (counts(last), counts(last.total)) == ((0, 1, 0, 0, 0, 1), (1, 1, 1, 0, 1, 1))
    assert [(row["documents"], row["session_id"]) for row in rows(store, shape="rag")] == [(["a cause"], "s")]


def test_imports_at_the_same_time_do_no_damage(store):
    files = [write_lines(f"{n}.jsonl", [request(*CALLS[n * 5 : n * 5 + 25])]) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda file: imported(Store(store.url), file), files))
    assert pairs(store) == [(f"q{n}", f"a{n}") for n in range(1, 41)]
    assert counts(Stream.named(StreamOptions()).totals(store)) == (40, 0, 40, 0, 0, 0)


def test_workers_give_what_one_process_does(tmp_path, monkeypatch):
    chat = {"messages": [user("Hi"), assistant("Hello")]}
    write_lines(
        "log.jsonl", [*map(request, CALLS[:30]), 7, *map(request, CALLS[30:]), chat, *[request(CALLS[0]), chat] * 3]
    )
    alone = imported(Store(tmp_path / "alone"), "log.jsonl")
    monkeypatch.setattr(crew, "WORTH_STARTING", 0)
    monkeypatch.setattr(crew, "BATCH_CHARACTERS", 1500)
    assert imported(Store(tmp_path / "crew"), "log.jsonl") == alone
    assert (alone.traces, alone.problems[0].line) == (44, 31)
    assert rows(Store(tmp_path / "crew")) == rows(Store(tmp_path / "alone"))


def test_folders_gzip_and_s3(s3):
    import s3fs

    files = s3fs.S3FileSystem(skip_instance_cache=True)
    files.pipe_file(f"{s3}/app/day=1/a.jsonl.gz", gzip.compress(json.dumps(request(*CALLS[:3])).encode()))
    files.pipe_file(f"{s3}/app/day=2/packed", gzip.compress(json.dumps(request(*CALLS[3:6])).encode()))
    files.pipe_file(f"{s3}/app/README.md", b"# Logs")
    store = Store(f"{s3}/store")
    receipt = imported(store, f"{s3}/app")
    assert (receipt.files, receipt.traces, receipt.skipped) == (2, 6, 0)
    assert pairs(store, last=2) == [("q5", "a5"), ("q6", "a6")]


def test_a_folder_is_read_in_counting_order_without_the_store(tmp_path):
    for number in (10, 9):
        write_lines(f"part{number}.jsonl", [{"messages": [user(f"q{number}"), assistant("a")]}])
    store = Store(tmp_path / "kept")
    assert [imported(store, ".").files for _ in range(2)] == [2, 2]
    assert pairs(store, last=1) == [("q10", "a")]


@pytest.mark.parametrize("content", ["plain words\n", '{"a": 1}\n', "[1, 2]", "\0\1\2", '{"resourceSpa'])
def test_an_unknown_format_names_the_known_ones(store, content):
    Path("log.txt").write_text(content)
    with pytest.raises(InputError, match=r"log.txt is in no known log format.*OTLP.*Langfuse.*Galileo.*Batch"):
        imported(store, "log.txt")
    assert not list(list_streams(store))


def test_every_span_is_kept_or_skipped_with_its_line_and_reason(store):
    bad_spans = request(CALLS[2], {**CALLS[3], "traceId": ""}, {**CALLS[4], "startTimeUnixNano": "noon"}, 7)
    lines = [b'{"resourceSpans": [{"sco', json.dumps(request(CALLS[0])).encode(), b"", b'{"messages": "caf\xe9"}']
    Path("log.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*lines, b'{"a": 1}', json.dumps(bad_spans).encode()]))
    Path("notes.json").write_text("{}")
    receipt = imported(store, "log.jsonl", "notes.json")
    assert (receipt.read, receipt.kept, receipt.skipped, sum(receipt.reasons.values())) == (9, 2, 7, 7)
    assert [problem.line for problem in receipt.problems] == [1, 4, 5, 6, 6, 6, None]
    assert "not UTF-8" in receipt.problems[1].reason
    assert f"line 6, span '{1:016x}': the time 'noon'" in str(receipt.problems[4])
    assert pairs(store) == [("q1", "a1"), ("q3", "a3")]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_document_longer_than_the_window_is_read_in_pieces(store, monkeypatch, indent):
    monkeypatch.setattr(json_stream, "LONGEST_VALUE", 2000)
    monkeypatch.setattr(json_text, "_PIECE", 50)
    monkeypatch.setattr(json_stream, "_RUN_CHARACTERS", 3000)
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    document = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": CALLS}]}]}
    Path("log.json").write_text(json.dumps(document, indent=indent))
    receipt = imported(store, "log.json")
    assert (receipt.read, receipt.skipped, len(rows(store, all=True, metadata=["service.name=shop"]))) == (40, 0, 40)


def test_a_document_that_is_cut_off_or_damaged_keeps_what_is_whole(store):
    text = json.dumps(request(*CALLS[:3]), indent=1)
    Path("cut.json").write_text(text[: text.index("q3")])
    cut = imported(store, "cut.json")
    assert (cut.traces, cut.skipped, cut.problems[0].line) == (2, 1, text[: text.index("q3")].count("\n") + 1)
    chats = [{"messages": [user(f"c{number}"), assistant("a")]} for number in range(3)]
    Path("list.json").write_text(json.dumps(chats, indent=2).replace('"c1"', "c1"))
    damaged = imported(store, "list.json")
    assert (damaged.traces, damaged.skipped) == (2, 1)


def test_gzip_that_is_cut_off_keeps_its_first_lines(store):
    lines = [json.dumps(request(call(n, 1, os.urandom(500).hex(), "a"))) for n in range(1, 200)]
    Path("log.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode())[:-5000])
    receipt = imported(store, "log.jsonl.gz")
    assert (receipt.traces > 100, receipt.skipped) == (True, 1)
    assert f"read up to line {receipt.traces}" in receipt.problems[0].reason


def test_what_python_and_javascript_write_outside_the_standard(store):
    receipt = load(store, {"messages": [user("cut \ud83d"), assistant("ok")], "score": float("nan"), "n": 2**70})
    load(store, request(call(1, 1, "cut \ud83d", "ok", name="\ud83d")))
    assert (receipt.skipped, pairs(store)) == (0, [("cut ?", "ok")] * 2)


def test_cycles_in_parent_ids_end(store):
    ring = [call(1, 1, "q", "a", 2), call(1, 2, "q", "b", 1), call(2, 1, "q", "c", 1)]
    tail = [span(3, 1, 2), span(3, 2, 1), call(3, 3, "q", "d", 1)]
    assert load(store, request(*ring, *tail)).spans.llm == 4
    assert sorted(output for _, output in pairs(store)) == ["a", "b", "c", "d"]
    assert len(rows(store, "trace", "full_trace")) == 3


def test_media_and_credentials_stay_out_of_prompts_and_the_store(store):
    picture = "iVBORw0KGgo" + "A" * 400
    asked = [
        {"type": "text", "text": "What is it?"},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{picture}"}},
    ]
    spoken = [{"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}]
    secrets = {"http.request.header.authorization": "Bearer hush", "api_key": "hush"}
    load(store, request(call(1, 1, [user(asked)], "A cat.", extra=secrets), call(2, 1, [user(spoken)], "Hi")))
    stored = str(pq.read_table(store.address("logs/default/streams/default/spans")).to_pylist())
    assert not any(text in stored for text in ("hush", picture))
    load(store, request(step("TOOL", 3, 1, "{}", {"screenshot": picture})))
    assert pairs(store) == [("What is it?\n[image]", "A cat.")]
    assert pairs(store, "tool_span") == [("{}", '{"screenshot": "[image]"}')]
    assert reasons(store) == {"no text in the input, only media": 1}


def test_a_custom_id_of_another_batch_job_is_refused_not_joined(store):
    def job(question, answer):
        answered = {"status_code": 200, "body": {"choices": [{"message": assistant(answer)}]}}
        return {"custom_id": "r1", "body": {"messages": [user(question)]}}, {"custom_id": "r1", "response": answered}

    load(store, {"custom_id": "r1", "response": None, "error": {"message": "expired"}}, *job("One?", "1"))
    receipt = load(store, *job("Two?", "2"))
    assert (receipt.skipped, "its own --experiment" in receipt.problems[0].reason) == (2, True)
    assert pairs(store) == [("One?", "1")]


def test_a_damaged_part_names_the_remedy(store):
    load(store, request(CALLS[0]))
    (part,) = Path(store.url).rglob("spans/*.parquet")
    part.write_bytes(b"gone")
    with pytest.raises(StoreError, match=r"delete .*index.* and import again"):
        rows(store)
