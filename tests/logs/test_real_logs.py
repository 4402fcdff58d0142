"""Logs that real applications wrote, in the shared folder."""

import json

import pytest

from judgeflow.logs.importing import import_logs
from judgeflow.logs.options import StreamOptions
from judgeflow.store import Store
from tests.logs.samples import counts, metric, rows


@pytest.fixture
def expected(shared):
    files = json.loads((shared / "logs" / "EXPECTED.json").read_text())
    return {shared / "logs" / name: facts for name, facts in files.items()}


def test_each_file_gives_its_counts_and_texts(expected, tmp_path):
    for path, facts in expected.items():
        store = Store(tmp_path / path.stem)
        receipt = import_logs(store, [str(path)], StreamOptions())
        wanted = [facts[key] or 0 for key in ("traces", "sessions", "llm_spans", "tool_spans", "retriever_spans")]
        assert (list(counts(receipt)[:5]), receipt.skipped) == (wanted, 0), path.name
        for level in ("llm_span", "trace"):
            if text := facts["first_input_contains"]:
                assert text in rows(store, level, "input")[0]["input"], path.name
            if text := facts["last_output_contains"]:
                assert text in rows(store, level, "output")[-1]["output"], path.name
        again = import_logs(store, [str(path)], StreamOptions())
        assert (any(counts(again)), again.already_stored, again.total) == (False, receipt.read, receipt.total)


def test_each_file_is_judged_at_each_level_that_it_has(expected, tmp_path, endpoint):
    from judgeflow.judge.spec import judge_spec
    from judgeflow.logs.conclude import Conclusion
    from judgeflow.logs.options import LogsTestOptions
    from judgeflow.logs.rows import choosing
    from judgeflow.logs.span import CARRIED
    from judgeflow.options import DatasetOptions
    from judgeflow.read.ingest import ingest
    from judgeflow.runs.pipeline import judge_snapshot
    from judgeflow.validate.dataset import validate

    store = Store(tmp_path / "store")
    for path, facts in expected.items():
        options = LogsTestOptions(stream=path.stem, model="judge", all=True)
        import_logs(store, [str(path)], options)
        shape = "pair" if facts["first_input_contains"] and facts["last_output_contains"] else None
        shape = shape or ("input" if facts["first_input_contains"] else "output")
        for level in ("llm_span", "tool_span", "retriever_span", "trace", "session"):
            if units := facts[f"{level}s"]:
                spec = judge_spec(metric(level, "full_session" if level == "session" else shape), options)
                with choosing(store, spec.metric, options) as chosen:
                    chosen.collect()
                    staged = ingest(chosen.source, spec.metric, DatasetOptions(), store, carry=CARRIED)
                    conclusion = Conclusion(store, chosen, spec, options)
                    run = judge_snapshot(store, spec, validate(staged, spec.metric, store), options, extend=conclusion)
                # One fine-tuning line has no user's message.
                without_input = path.stem == "openai_chat_finetune" and level == "trace"
                assert (run.rows, run.judged) == (units, units - without_input), (path.name, level)


def test_batch_requests_and_answers_are_joined_across_imports(shared, store):
    for name in ("openai_batch_output.jsonl", "openai_batch_input.jsonl"):
        receipt = import_logs(store, [str(shared / "logs" / name)], StreamOptions())
    assert counts(receipt.total) == (3, 0, 3, 0, 0, 0)
    by_id = {row["trace_id"]: row for row in rows(store, "trace")}
    assert by_id["id2"]["input"] == "What's in the image?\n[image]"
    assert "green" in by_id["id2"]["output"]
