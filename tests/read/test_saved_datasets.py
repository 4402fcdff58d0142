from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from judgeflow.cli.main import run
from judgeflow.errors import InputError
from judgeflow.read.label_sheet import LabelSheet
from judgeflow.read.labelling import label_dataset
from judgeflow.read.saving import add_dataset
from judgeflow.store import Store
from tests.conftest import Ended
from tests.read.tables import cells, column, file, jsonl, metric, snapshot

TABLE = "id,input,output,label.right,label.tone\na,q1,=x,yes,warm\nb,q2,y,no,\nc,q3,z,,cold\n"


@pytest.fixture
def datasets(capsys):
    def command(*arguments):
        capsys.readouterr()
        return Ended(run(["datasets", *map(str, arguments)]), *capsys.readouterr())

    return command


@pytest.fixture
def support(datasets):
    file("right.yaml", "output: boolean\nprompt: True if right.\n")
    return datasets("add", file("support.csv", TABLE), "--json").json


def texts(name, key):
    return [row[key] for row in cells(name)]


def test_add_list_and_show(datasets, support):
    assert (support["name"], support["version"], support["labelled"]) == ("support", 1, {"right": 2, "tone": 2})
    assert datasets("list", "--json").json == [support]
    assert "right 2, tone 2" in datasets("list").out
    assert datasets("show", "support", "--rows", 2, "--json").json["first_rows"] == cells("support.csv")[:2]
    assert "added from support.csv" in datasets("show", "support").out
    assert "Did you mean 'support'" in datasets("show", "suport").err


def test_a_saved_name_is_judged_like_its_file(support, cli, endpoint):
    assert snapshot("support").hash == snapshot("support.csv").hash
    result = cli("test", "right.yaml", "support", "--model", "judge", "--json").json
    assert (result["dataset"], result["rows"], result["score"]["rows"]) == ("support@1", 3, 2)


def test_only_a_change_makes_a_version(datasets, support):
    assert datasets("add", "support.csv", "--json").json["version"] == 1
    again = datasets("add", file("new.csv", "input,output\nq,a\n"), "--name", "support", "--json")
    assert again.json["version"] == 2
    assert "'right', 'tone', which stays in support@1" in again.err
    assert (len(cells("support")), len(cells("support@1"))) == (1, 3)
    with pytest.raises(InputError, match="Its latest is support@2"):
        cells("support@3")


def test_mapped_columns_are_saved_under_their_parts(datasets):
    table = file("t.csv", "Question,input,output,Human\nq,other,a,yes\n")
    saved = datasets("add", table, "--map", "input=question", "--label", "human", "--metric", "right", "--json").json
    assert saved["columns"] == ["input", "original input", "output", "label.right"]
    assert (column(snapshot("t"), "input"), column(snapshot("t"), "label")) == (["q"], [True])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--name", "../up"], "cannot name a dataset"),
        (["--map", "input=inptu"], "Did you mean 'input'"),
        (["--group", "id"], "--group"),
    ],
)
def test_a_refused_add_saves_nothing(datasets, arguments, message, store):
    ended = datasets("add", file("t.csv", TABLE), *arguments)
    assert (ended.code, message in ended.err, store.names("")) == (2, True, [])


def test_label_sets_one_metric_and_leaves_the_rest(datasets, support):
    sheet = file("s.csv", "ID;Label\nc;Yes\nb;TRUE\na;\n")
    result = datasets("label", "support", sheet, "--metric", "right.yaml", "--json").json
    assert [result[key] for key in ("version", "added", "changed", "unchanged")] == [2, 1, 1, 0]
    assert column(snapshot("support"), "label") == [True, True, True]
    assert column(snapshot("support@1"), "label") == [True, False, None]
    assert texts("support", "label.tone") == ["warm", None, "cold"]
    assert datasets("label", "support", sheet, "--metric", "right", "--json").json["version"] == 2


def test_corrections_mend_a_plain_label_column(datasets):
    datasets("add", file("t.csv", "input,output,label\nq1,a,yes\n\nq2,b,no\nq3,c,no\n"))
    ended = datasets("label", "t", file("c.csv", "\ufeffrow_id,label.right,reason\r\n2,true,'=so\r\n"))
    assert "right: 0 added, 1 changed" in ended.out
    assert column(snapshot("t"), "label") == [True, True, False]
    assert (texts("t", "reason.right"), texts("t", "label")) == ([None, "=so", None], ["yes", "no", "no"])
    datasets("label", "t", file("d.csv", "row_id,label.right\n2,no\n"))
    assert texts("t", "reason.right") == [None] * 3


def test_a_plain_label_column_is_not_assumed_to_be_another_metrics(datasets):
    datasets("add", file("t.csv", "id,input,label\na,q1,yes\nb,q2,no\n"))
    sheet = file("s.csv", "id,label.polite\na,no\n")
    assert "--no-keep-label" in datasets("label", "t", sheet).err
    assert datasets("label", "t", sheet, "--no-keep-label", "--json").json["labelled"] == {"label": 2, "polite": 1}


def test_a_mapping_keeps_its_other_metrics(datasets):
    rows = [{"id": name, "input": name, "output": "a", "label": {"right": True, "polite": False}} for name in "ab"]
    datasets("add", file("t.jsonl", jsonl(rows)))
    assert datasets("label", "t", file("s.csv", "id,label.right\nb,no\n")).code == 0
    assert column(snapshot("t"), "label") == [True, False]
    assert column(snapshot("t", metric(name="polite")), "label") == [False, False]


def test_a_sheet_without_ids_is_matched_by_its_text(datasets, support):
    datasets("label", "support", file("s.csv", "input,output,label.right\nq3 ,z,no\nq2,y,yes\n"))
    assert column(snapshot("support"), "label") == [True, True, False]


def test_a_bad_sheet_lists_every_problem_and_changes_nothing(datasets, support, store):
    ended = datasets("label", "support", file("s.csv", "id,label.right\na,maybe\nzz,yes\nb,yes\nb,no\n"))
    assert ended.code == 2
    for problem in (
        "row 2: 'maybe' is not true or false",
        "row 3: no row of support@1 has the id 'zz'",
        "row 5: row 4",
    ):
        assert problem in ended.err
    assert (store.names("datasets/support"), len(store.names("tables"))) == (["000001.json"], 1)
    assert "--metric" in datasets("label", "support", "support.csv").err
    assert "never changes" in datasets("label", "support@1", file("s.csv", "id,label.right\na,no\n")).err


def test_a_place_must_hold_the_same_text(datasets):
    datasets("add", file("t.csv", "input\nq1\nq2\n"))
    assert "has other text" in datasets("label", "t", file("s.csv", "row_id,input,label.right\n1,q2,yes\n")).err


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_an_export_reads_back(datasets, support, ending):
    assert datasets("export", "support", f"out/t.{ending}").code == 0
    assert datasets("add", f"out/t.{ending}", "--json").json["hash"] == support["hash"]
    assert ending != "csv" or "'=x" in Path("out/t.csv").read_text(encoding="utf-8")


def test_labellers_who_share_an_s3_store_lose_nothing(s3):
    store, names = Store(s3), ["one", "two", "three"]
    add_dataset(store, pd.DataFrame({"id": ["a"], "input": ["q"]}), "t")

    def label(name):
        return label_dataset(store, "t", LabelSheet(pd.DataFrame({"id": ["a"], f"label.{name}": [1]}), store))[0]

    with ThreadPoolExecutor() as pool:
        latest = max(pool.map(label, names), key=lambda saved: saved.version)
    assert (latest.version, latest.labelled) == (4, dict.fromkeys(names, 1))
