import gzip
import io
import json
import re
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judgeflow.errors import InputError
from judgeflow.read.limits import MAX_CELL_BYTES, MAX_FILE_BYTES, MAX_NESTING
from tests.read.tables import cells, file, jsonl


def parquet():
    content = io.BytesIO()
    pq.write_table(pa.table({"input": ["a", "b"]}), content)
    return content.getvalue()


def xlsx(**filled):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for place, value in filled.items():
        book.active[place] = value
    book.save(content)
    return content.getvalue()


def archive():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed:
        packed.writestr("t.csv", "input\na\n")
    return content.getvalue()


def nested(depth):
    return '{"input": ' + "[" * depth + "]" * depth + "}\n"


BROKEN = {
    "empty.csv": ("\n \n", "is empty"),
    "empty.json": ("[]", "is empty"),
    "empty.jsonl": ("", "is empty"),
    "empty.xlsx": (xlsx(), "is empty"),
    "latin.csv": ("input\ncafé au lait\n".encode("cp1252"), "is not UTF-8 text, near 'input\\ncaf"),
    "wide.csv": ("input\na\n".encode("utf-16"), "CSV UTF-8"),
    "binary.csv": (b"\0\1\2\3", "is not UTF-8 text"),
    "ragged.csv": ("input,label\na,1\nb,c,1\nd,1\ne,f,0\n", "rows 3, 5: more cells than the 2"),
    "quote.csv": ('input,label\na,1\n"b,1\nc,0\n', "row 3: a cell opens with a double quote"),
    "lines.jsonl": ('{"input": "a"}\n{"input": }\n{"input": "c"}\n{"inp', "line 4 is not valid JSON"),
    "first.jsonl": ('{"input": "a}\n{"input": "b"}\n', "line 1 is not valid JSON"),
    "scalar.jsonl": ('{"input": "a"}\n"b"\n', "line 2: a row must be an object"),
    "cut.json": ('[{"input": "a"},\n{"input": "b"}', "ends before its list is closed"),
    "comma.json": ('[{"input": "a"},\n{"input" "b"}]', "line 2 is not valid JSON"),
    "twice.json": ('[{"input": "a"}]\n[{"input": "b"}]', "line 2: text follows the list"),
    "splits.json": ('{"train": [{"input": "a"}], "dev": [{"input": "b"}]}', "several lists of rows ('train', 'dev')"),
    "half.jsonl": ('{"input": "a"}\n{"input": "\\ud83d"}\n', "line 2, column 'input': the cell holds half"),
    "deep.jsonl": (nested(MAX_NESTING + 1), "line 1, column 'input': the cell is nested deeper than the limit of 100"),
    "deeper.jsonl": (nested(1) + nested(100_000), "line 2 is nested deeper"),
    "deeper.json": (f"[{nested(100_000)}]", "is nested deeper"),
    "columns.jsonl": (jsonl({f"key{number}": 1} for number in range(2001)), "limit of 2,000 columns"),
    "cut.parquet": (parquet()[:-20], "Cannot read cut.parquet"),
    "cut.xlsx": (xlsx(A1="input")[:-200], "Cannot read cut.xlsx"),
    "cut.csv.gz": (gzip.compress(b"input\na\n" * 50)[:-12], "Cannot read cut.csv.gz"),
    "text.parquet": ("input\na\n", "not the format that its ending names"),
    "far.xlsx": (xlsx(A1="input", XFD1048576="x"), "reaches column XFD and row 1,048,576"),
    "old.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as xlsx"),
    "rows.zip": (archive(), "not an xlsx workbook"),
    "pointer.csv": ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_by_name(name):
    content, message = BROKEN[name]
    with pytest.raises(InputError, match=re.escape(message)) as refusal:
        cells(file(name, content))
    assert name in str(refusal.value)


def test_nesting_at_the_limit_is_read():
    assert cells(file("t.jsonl", nested(MAX_NESTING))) == [{"input": "[" * MAX_NESTING + "]" * MAX_NESTING}]


@pytest.mark.parametrize(
    "form",
    [
        lambda text: file("t.csv", f"id,input\n1,a\n2,{text}\n"),
        lambda text: file("t.jsonl", "\n" + jsonl([{"input": "a"}, {"input": text}])),
        lambda text: pd.DataFrame({"input": ["a", "b", text]}),
    ],
)
def test_the_limit_on_a_cell(form):
    assert len(cells(form("x" * MAX_CELL_BYTES))[-1]["input"]) == MAX_CELL_BYTES
    with pytest.raises(InputError, match=r"(row|line) 3.*larger than the limit of 10 MB"):
        cells(form("x" * (MAX_CELL_BYTES + 1)))


def test_a_file_past_the_limit_is_refused_unread():
    with open("t.csv", "wb") as sparse:
        sparse.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 20 GB"):
        cells("t.csv")
    Path("t.csv").unlink()


def test_an_endless_line_is_refused():
    with pytest.raises(InputError, match=r"A line of t.csv.gz holds more than the limit of 50 MB"):
        cells(file("t.csv.gz", gzip.compress(b"x" * 2**20) * 5000))


def test_what_is_not_a_file():
    file("labelled.csv", "input\na\n")
    Path("folder").mkdir()
    for name, message in [
        ("labeled.csv", "Did you mean 'labelled.csv'"),
        ("folder", "is a folder"),
        ("x" * 5000, "There is no file"),
        ("nowhere://t.csv", "Use a local path"),
        ([1], "not list"),
    ]:
        with pytest.raises(InputError, match=message):
            cells(name)


def test_a_list_that_holds_itself():
    loop = []
    loop += [loop, loop]
    with pytest.raises(InputError, match="row 1, column 'input': the cell is nested deeper"):
        cells(pd.DataFrame({"input": pd.Series([{"a": loop}], dtype=object)}))


SOUND = {
    "t.csv": b'id,input,label\n1,"a, ""b""\nc",yes\n2,d,no\n',
    "t.tsv": b'id\tinput\n1\t"a\n2\tb"\n',
    "t.json": json.dumps({"data": [{"input": "a", "label": {"m": [1]}}]}).encode(),
    "t.jsonl": jsonl([{"input": "a", "label": 1.5}] * 2).encode(),
    "t.parquet": parquet(),
    "t.xlsx": xlsx(A1="input", A2="a"),
}


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.sampled_from(sorted(SOUND)), at=st.integers(0, 10**4), cut=st.integers(0, 9), put=st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(name, at, cut, put):
    at %= len(SOUND[name])
    try:
        rows = cells(file(name, SOUND[name][:at] + put + SOUND[name][at + cut :]))
    except InputError as error:
        assert name in str(error)
    else:
        assert all(cell is None or isinstance(cell, str) for row in rows for cell in row.values())
