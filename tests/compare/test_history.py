from pathlib import Path

import pytest

from judgeflow.compare.history import history_of


@pytest.fixture
def runs(make_run, rows):
    made = [make_run(), make_run([1], [2]), make_run(range(9), served="v2"), make_run(served="v2", prompt="Better?")]
    make_run(name="another")
    make_run(rows=[row | {"label": None} for row in rows])
    return made


def test_history_lists_scored_runs_oldest_first_with_their_changes(cli, runs):
    found = cli("runs", "history", "fine", "--json").json["runs"]
    assert [run["run_id"] for run in found] == runs
    assert [[change["what"] for change in run["changes"]] for run in found] == [[], [], ["served version"], ["prompt"]]
    assert (found[1]["failed"], found[1]["score"]["rows"]) == (1, 60)
    Path("fine.yaml").write_text("output: boolean\nprompt: Is it?")
    out = cli("runs", "history", "fine.yaml", "--limit", 3, "--dataset", "./rows.jsonl").out
    assert runs[0] not in out
    assert "served version: v1 → v2" in out


def test_a_deleted_run_leaves_the_rest_of_the_history(runs, store):
    store.delete(f"runs/{runs[1]}")
    assert [point.run_id for point in history_of("fine").runs] == [runs[0], *runs[2:]]


def test_the_chart_marks_changes(page, runs):
    page.goto(Path(history_of("fine").report).as_uri())
    assert page.locator(".trend circle").count() == 4
    assert page.locator(".event title").all_text_contents() == ["served version changed", "prompt changed"]


def test_an_empty_history_is_refused_with_the_cause(cli, make_run):
    make_run()
    for arguments, cause in [
        (["finer"], "Did you mean 'fine'?"),
        (["fine", "--dataset", "x.csv"], "No run of fine on x.csv has a score"),
        (["fine", "--limit", "0"], "--limit"),
    ]:
        ended = cli("runs", "history", *arguments)
        assert ended.code == 2
        assert cause in ended.err
