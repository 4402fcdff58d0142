from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from judgeflow.compare.stored import compare_runs
from judgeflow.errors import StoreError
from judgeflow.rows import content_hash
from judgeflow.runs.run import new_manifest, start_run
from judgeflow.store import Store


def changed(found):
    return {change.what: (change.base, change.new) for change in found.changes}


def test_a_worse_run_exits_1_with_the_contracts_json(cli, make_run):
    base, _ = make_run(), make_run(range(12))
    ended = cli("compare", base, "latest", "--json")
    assert (ended.code, ended.json["verdict"], ended.json["rows"]) == (1, "worse", 60)
    assert ended.json["difference"]["low"] < ended.json["difference"]["value"] == pytest.approx(-0.2)
    assert ended.json["p_value"] == 2**-12
    assert cli("compare", "latest", base).code == 0


def test_the_terminal_says_what_changed_and_which_rows_flipped(cli, make_run):
    runs = make_run([0]), make_run(range(1, 12), [12], model="other")
    out = cli("compare", *runs).out
    for text in ("is worse", "model: judge → other", "12 worse, 1 better", "And 7 more", "0 → 1, counted as wrong"):
        assert text in out
    assert "r12" not in out
    assert "(error)" in cli("compare", *runs, "--all-rows").out


def test_an_inconclusive_comparison_says_what_it_could_have_shown(cli, make_run):
    ended = cli("compare", make_run([1]), make_run([2]))
    assert ended.code == 0
    assert "With 60 rows, a drop of 0.1" in ended.out


def test_every_kind_of_change_is_named(make_run, rows):
    base = make_run(fingerprint="a")
    new = make_run(rows=rows[:50], model="other", served="v2", fingerprint="b", judges=3, prompt="Is it good?")
    found = compare_runs(base, new)
    assert set(changed(found)) == {"prompt", "model", "served version", "fingerprint", "judges", "data"}
    assert (changed(found)["served version"], found.rows, found.only_base) == (("v1", "v2"), 50, 10)
    assert compare_runs(base, make_run(fingerprint="a")).changes == []


def test_a_judge_that_also_sees_the_reference_is_paired_on_the_other_fields(make_run):
    found = compare_runs(make_run(range(12)), make_run(reference=True))
    assert (found.verdict, found.rows, set(changed(found))) == ("better", 60, {"prompt"})


def test_rows_that_a_prompt_was_tuned_on_prove_nothing(make_run, rows):
    tuned_on = [content_hash({"input": row["input"], "output": row["output"]}) for row in rows[:12]]
    found = compare_runs(make_run(range(12)), make_run(prompt="Tuned.", tuned_on=tuned_on))
    assert (found.verdict, found.rows, found.only_base) == ("inconclusive", 48, 0)
    assert "12 rows that a judge was tuned or trained on" in found.notes[0]


def test_runs_that_cannot_be_compared_are_refused_with_the_cause(cli, make_run, rows):
    base = make_run()
    causes = {
        "has no labels": make_run(rows=[row | {"label": None} for row in rows]),
        "share no labelled row": make_run(rows=[row | {"output": "other"} for row in rows]),
        "one output type": make_run(rows=[row | {"label": 1} for row in rows], output="count"),
        "No run 'nope'": "nope",
    }
    for cause, new in causes.items():
        ended = cli("compare", base, new)
        assert (ended.code, ended.out) == (2, "")
        assert cause in ended.err


def test_a_store_that_cannot_be_written_still_gives_the_verdict(make_run, monkeypatch):
    runs = make_run(), make_run(range(12))

    def refuse(*_):
        raise StoreError("It is read-only.")

    monkeypatch.setattr(Store, "write", refuse)
    found = compare_runs(*runs)
    assert (found.verdict, found.report) == ("worse", None)


def test_the_page_shows_the_change_of_prompt_and_both_explanations(page, make_run, rows):
    base, new = make_run([0]), make_run(range(12), rows=rows[::-1], model="other", prompt="Is it <i>good</i>?")
    page.goto(Path(compare_runs(base, new).report).as_uri())
    assert "+Is it <i>good</i>?" in page.inner_text(".diff")
    page.get_by_text("question 57").first.click()
    for text in ("The new run is worse", "judge on r57", "other on r57", "<b>x</b>"):
        assert text in page.inner_text("body")


@pytest.mark.parametrize(
    ("file", "scale", "columns", "verdict", "scores"),
    [
        ("llmbar", "categorical\nlabels: [a, b]", ("chatgpt_0301", "chatgpt_0613"), "worse", (0.541, 0.431)),
        ("nq301", "boolean", ("gpt4", "davinci3"), "inconclusive", (0.844, 0.845)),
    ],
)
def test_real_changes_of_model(cli, shared, file, scale, columns, verdict, scores):
    Path("m.yaml").write_text(f"prompt: Judge it.\noutput: {scale}")
    runs = [cli("score", "m.yaml", shared / "data" / f"{file}.jsonl", "--values", name, "--json") for name in columns]
    ended = cli("compare", *(run.json["run_id"] for run in runs), "--json")
    assert (ended.json["verdict"], ended.code) == (verdict, int(verdict == "worse"))
    assert (round(ended.json["base"], 3), round(ended.json["new"], 3)) == scores
    assert [(change["base"], change["new"]) for change in ended.json["changes"]] == [columns]


def test_agent_evaluations_compare_by_case_and_by_metric(cli, store, page):
    def evaluation(answers, rule):
        """`answers` has each case's attempts: fine, flagged, or None where the judge failed."""
        rows = [
            {"row_id": f"c{case}", "input": "Hi", "reference": "", "output": "Hello", "reasons": "", "ok": ok}
            | {"flags": "tone" if ok is False else None, "tone_status": "error" if ok is None else "ok"}
            for case, attempts in enumerate(answers)
            for ok in attempts
        ]
        details = {"agent": "bot:answer", "checks": {"tone": {"version": "1", "rule": rule}}}
        with start_run(store, new_manifest("agent", "bot", details=details)) as run:
            pq.write_table(pa.Table.from_pylist(rows), "results.parquet")
            store.write(run.key("results.parquet"), Path("results.parquet"))
            return run.finish(run.summary()).run_id

    base = evaluation([[True]] * 21, "at least 0.5")
    new = evaluation([[True, False]] * 10 + [[True, None]] * 10 + [[None, None]], "at least 0.7")
    found = compare_runs(base, new)
    assert (found.verdict, found.rows, found.only_base, found.difference.value) == ("worse", 20, 1, -0.25)
    assert (found.metrics["tone"].new, found.worsened_rows[0].new_row) == (0.75, 1)
    assert set(changed(found)) == {"check tone"}
    out = cli("compare", base, new).out
    assert "12 answers on which a judge failed" in out
    assert "thresholds differ" in out
    page.goto(Path(found.report).as_uri())
    assert "50% fine" in page.inner_text("body")
