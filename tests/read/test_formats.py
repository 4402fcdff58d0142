import csv
import gzip
import json
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from judgeflow.errors import InputError
from judgeflow.read.sheet import write_csv
from judgeflow.read.source import open_source
from judgeflow.store import filesystem
from tests.read.tables import cells, column, delimited, file, jsonl, metric, snapshot

RAG = metric(shape="rag")
HEADER = ["id", "documents", "input", "output", "label"]
ROWS = [
    dict(zip(HEADER, row, strict=True))
    for row in [
        ["007", ["Café, au lait", 'a; "b"'], 'Say "hi"', "one\ntwo", True],
        ["8", ["a | b"], "N/A", "None", False],
        ["9", [], "Où\test-il?", "- a; b, c", None],
    ]
]
GRID = [HEADER, *([json.dumps(cell) if isinstance(cell, list) else cell for cell in row.values()] for row in ROWS)]
SHOUTED = [[" ID", "Documents ", "INPUT", "Output", "Metric Ground Truth"], *GRID[1:]]
TITLED = [["Review of March", "", "", "", ""], ["Exported", "2026-03-01"], [], *GRID]


def workbook(name="t.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def written(name, write):
    write(name)
    return name


SAVED_AS = {
    "csv": lambda: file("t.csv", delimited(GRID)),
    "byte-order mark": lambda: file("t.csv", "\ufeff" + delimited(GRID)),
    "windows line endings, inside cells too": lambda: file("t.csv", delimited(GRID).replace("\n", "\r\n")),
    "old mac line endings": lambda: file("t.csv", delimited(GRID).replace("\n", "\r")),
    "semicolons": lambda: file("t.csv", delimited(GRID, delimiter=";")),
    "sep line": lambda: file("t.csv", "sep=;\n" + delimited(GRID, delimiter=";")),
    "bars": lambda: file("t.txt", delimited(GRID, delimiter="|")),
    "quoted tsv": lambda: file("t.tsv", delimited(GRID, delimiter="\t")),
    "all quoted, tabs in a csv": lambda: file("T.CSV", delimited(GRID, delimiter="\t", quoting=csv.QUOTE_ALL)),
    "headers in any case": lambda: file("t.csv", delimited(SHOUTED)),
    "title": lambda: file("t.csv", delimited(TITLED)),
    "title in a tsv": lambda: file("t.tsv", delimited(TITLED, delimiter="\t")),
    "empty rows": lambda: file("t.csv", delimited([[], *GRID[:2], [""] * 5, [" "], *GRID[2:], [], []])),
    "padded": lambda: file("t.csv", delimited([["", *row, "", ""] for row in GRID])),
    "joined files": lambda: file("t.csv", delimited([*GRID[:2], HEADER, *GRID[2:]])),
    "markdown fence": lambda: file("t.csv", f"```csv\n{delimited(GRID)}```\n"),
    "gzip": lambda: file("t.csv.gz", gzip.compress(delimited(GRID).encode())),
    "pandas csv": lambda: written("t.csv", pd.DataFrame(ROWS).to_csv),
    "our own csv": lambda: written("t.csv", lambda name: write_csv(name, HEADER, (row.values() for row in ROWS))),
    "jsonl": lambda: file("t.jsonl", "\ufeff" + jsonl(ROWS).replace("\n", "\r\n\n")),
    "jsonl named json": lambda: file("t.json", jsonl(ROWS)),
    "json list": lambda: file("t.json", json.dumps(ROWS, indent=2)),
    "json list named jsonl": lambda: file("t.jsonl", json.dumps(ROWS)),
    "indented objects": lambda: file("t.jsonl", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
    "json under a key": lambda: file("t.json", json.dumps({"version": 2, "data": ROWS})),
    "json under a key, one line": lambda: file("t.json", json.dumps({"rows": ROWS})),
    "json by id": lambda: file("t.json", json.dumps({row["id"]: dict(list(row.items())[1:]) for row in ROWS})),
    "json of lists": lambda: file("t.json", json.dumps({key: [row[key] for row in ROWS] for key in HEADER})),
    "pandas json": lambda: written("t.json", pd.DataFrame(ROWS).to_json),
    "pandas json, split": lambda: file("t.json", pd.DataFrame(ROWS).to_json(orient="split")),
    "pandas json, index": lambda: file("t.json", pd.DataFrame(ROWS).to_json(orient="index")),
    "parquet": lambda: written("t.parquet", lambda name: pq.write_table(pa.Table.from_pylist(ROWS), name)),
    "xlsx": lambda: workbook(rows=GRID),
    "xlsx with notes and a title": lambda: workbook(notes=[["Read me"]], rows=[[None, *row] for row in TITLED]),
    "data frame": lambda: pd.DataFrame(ROWS),
    "data frame with an index": lambda: pd.DataFrame(ROWS).set_index("id"),
    "data frame of arrays": lambda: pa.Table.from_pylist(ROWS).to_pandas(),
    "arrays printed to csv": lambda: written("t.csv", pa.Table.from_pylist(ROWS).to_pandas().to_csv),
    "arrow": lambda: pa.Table.from_pylist(ROWS),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_same_table_gives_the_same_snapshot(form, store):
    found = snapshot(SAVED_AS[form](), RAG)
    assert found.read(store, ["row_id", *HEADER[1:]]).rename_columns(HEADER).to_pylist() == ROWS
    assert found.hash == snapshot(file("clean.jsonl", jsonl(ROWS)), RAG).hash


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_file_on_s3(form, s3):
    local = SAVED_AS[form]()
    fs, path = filesystem(f"{s3}/{local}")
    fs.put_file(str(local), path)
    assert cells(f"{s3}/{local}") == cells(local)
    with pytest.raises(InputError, match="There is no file at s3://"):
        cells(f"{s3}/absent.csv")


def test_only_an_empty_cell_is_missing():
    found = cells(file("t.csv", "id,input\n007,N/A\n1e3,None\nnull,NaN\n1.50,\n"))
    assert [list(row.values()) for row in found] == [["007", "N/A"], ["1e3", "None"], ["null", "NaN"], ["1.50", None]]


@pytest.mark.parametrize(
    "texts",
    [
        ['"opens', "plain", 'closes"', "last"],
        ['"opens and never closes', "plain"],
        ['"quoted" at the start', 'in "the" middle'],
        ['"whole"', 'a 5" disk'],
    ],
)
@pytest.mark.parametrize("last_label", ["\tyes", ""])
def test_stray_quotes_in_a_tsv_swallow_no_rows(texts, last_label):
    lines = [f"{number}\t{text}\tyes" for number, text in enumerate(texts)]
    found = cells(file("t.tsv", "\n".join(["id\tinput\tlabel", *lines, f"9\tend{last_label}"])))
    assert [row["input"] for row in found] == [*texts, "end"]


def test_a_tsv_pasted_from_a_spreadsheet_quotes_only_cells_with_line_breaks():
    found = cells(file("t.tsv", 'id\tinput\tlabel\n1\t"def f():\n\treturn 1"\tyes\n2\ta 5" disk\tno\n'))
    assert [row["input"] for row in found] == ["def f():\n\treturn 1", 'a 5" disk']


@pytest.mark.parametrize("text", ["a\tb\nc", "a\tb\nc\td", "x\t1\n2\ty", "a\tb\nc\td\te\nf\tg", "a\tb\n\tc", "a\tb"])
@pytest.mark.parametrize("other", ["plain", "two\nlines"])
@pytest.mark.parametrize("columns", [["input", "label"], ["id", "input", "label"], ["id", "label", "input"]])
def test_a_tsv_cell_with_tabs_and_line_breaks_is_read_whole_or_refused(text, other, columns):
    rows = [{"id": str(n), "input": cell, "label": "yes"} for n, cell in enumerate(["one", text, other, "four"])]
    grid = [columns, *([row[name] for name in columns] for row in rows)]
    refusal = ""
    try:
        assert [list(row.values()) for row in cells(file("t.tsv", delimited(grid, delimiter="\t")))] == grid[1:]
    except InputError as error:
        refusal = str(error)
    assert not refusal or (other == "plain" and "row 3: the text between two double quotes" in refusal)


def test_a_tsv_with_both_quoted_cells_and_stray_quotes_is_refused():
    with pytest.raises(InputError, match="row 2: a cell opens with a double quote"):
        cells(file("t.tsv", 'id\tinput\tlabel\n1\t"Hi" he said\tno\n2\t"a\tb\nc\nd"\tyes\n'))


def test_stray_quotes_in_the_last_and_first_columns_swallow_no_rows():
    assert len(cells(file("t.tsv", 'input\toutput\na\t"b\nc"\td\n'))) == 2


def test_spaces_after_commas():
    assert cells(file("t.csv", 'input, output\nq, "a, b"\n')) == [{"input": "q", "output": "a, b"}]


def test_one_column_is_not_split_at_other_marks():
    assert [row["input"] for row in cells(file("t.csv", "input\na;b\nc;d|e\n"))] == ["a;b", "c;d|e"]
    assert [row["input"] for row in cells(file("t.tsv", 'input\na, b\n"c\nd"\n'))] == ["a, b", "c\nd"]


@pytest.mark.parametrize("labels", [["1", "0", "1"], ["cars", "tools", "input"], ["tools", "cars", "input"]])
def test_a_file_with_no_header_keeps_its_first_row(labels):
    rows = [[text, label] for text, label in zip(["one line", "two lines", "three"], labels, strict=True)]
    of = metric("categorical", shape="output", labels=sorted(set(labels)))
    found = snapshot(file("t.tsv", delimited(rows, delimiter="\t")), of, map=["output=column1"], label="column2")
    assert column(found, "output") == ["one line", "two lines", "three"]
    assert "has no header" in found.warnings[0]


def test_a_first_row_that_may_be_data_is_named_in_the_refusal():
    with pytest.raises(InputError, match=r"(?s)Its columns are 'one line', 'cars'.*column1"):
        snapshot(file("t.csv", "one line,cars\ntwo lines,tools\n"), metric(shape="output"))


def test_a_known_word_in_the_data_is_not_the_header():
    found = cells(file("t.csv", "text,category\na,cars\nb,tools\nc,cars\n"))
    assert [row["text"] for row in found] == ["a", "b", "c"]


def test_rows_keep_the_numbers_that_a_spreadsheet_shows(store):
    rows = [["Title"], [], ["id", "input"], ["a", "x\ny"], [], ["b", "z"]]
    for name in (file("t.csv", delimited(rows)), workbook(rows=rows)):
        assert [number for number, _ in open_source(name, store).records()] == [4, 6]
    assert [number for number, _ in open_source(workbook(rows=[[], [], *rows]), store).records()] == [6, 8]


def test_workbook_cells_become_text():
    name = workbook(rows=[["id", "input", "output", "label", "note"], [7, date(2026, 3, 1), 0.85, True, "#N/A"]])
    assert cells(name) == [{"id": "7", "input": "2026-03-01", "output": "0.85", "label": "true", "note": "#N/A"}]


def test_a_merged_cell_counts_for_each_of_its_rows():
    book = openpyxl.load_workbook(workbook(rows=[[], [None, "input", "output"], [None, "q", "a"], [None, None, "b"]]))
    book["rows"].merge_cells("B3:B4")
    book.save("t.xlsx")
    assert cells("t.xlsx") == [{"input": "q", "output": "a"}, {"input": "q", "output": "b"}]


def test_a_sheet_by_name():
    name = workbook(Train=[["input"], ["a"]], Test=[["input"], ["b"]])
    assert cells(name, sheet="test") == [{"input": "b"}]
    assert "For 'Test', use --sheet" in " ".join(snapshot(name, metric(shape="input")).warnings)
    with pytest.raises(InputError, match="Did you mean 'Train'"):
        cells(name, sheet="trian")


def test_data_frame_values_become_text():
    frame = pd.DataFrame(
        {
            "whole": [1, np.nan, np.nan],
            "small": np.array([0.85, np.nan, np.nan], np.float32),
            "any": [np.bool_(True), np.array([1, 2]), pd.NA],
            "sets": [{"b", "a"}, {"k": np.int64(1)}, None],
            "when": pd.to_datetime(["2026-03-01", None, None]),
        }
    )
    assert [list(row.values()) for row in cells(frame)] == [
        ["1", "0.85", "true", '["a","b"]', "2026-03-01"],
        [None, None, "[1,2]", '{"k":1}', None],
    ]


def test_parquet_objects_do_not_gain_each_others_keys():
    rows = [{"tools": [{"name": "a"}]}, {"tools": [{"name": "b", "description": "c"}]}]
    assert cells(pa.Table.from_pylist(rows)) == cells(file("t.jsonl", jsonl(rows)))


def test_json_keys_may_appear_late():
    rows = [{"input": "a"}] * 2500 + [{"input": "b", "label": float("nan")}, {"input": "c", "label": 2**63}]
    assert cells(file("t.jsonl", jsonl(rows)))[-2:] == [
        {"input": "b", "label": None},
        {"input": "c", "label": str(2**63)},
    ]


def test_a_json_list_is_read_in_pieces():
    rows = [{"id": number, "input": "é" * (number * 997 % 9000), "label": 0.25} for number in range(300)]
    rows.insert(100, {"id": -1, "input": "x" * 3_000_000, "label": 0.5})
    found = cells(file("t.json", json.dumps(rows, indent=1)))
    assert [row["input"] or "" for row in found] == [row["input"] for row in rows]


def test_one_conversation_is_one_row():
    row = {"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}
    assert len(cells(file("t.json", json.dumps(row)))) == 1
    assert len(cells(file("t.jsonl", jsonl([{"documents": ["a", "b"], "label": ["x", "y"]}])))) == 1
