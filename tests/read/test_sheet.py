import csv
import errno
import io
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from judgeflow.errors import InputError
from judgeflow.read.sheet import write_csv
from tests.read.tables import cells, delimited, file

TEXT = st.text(st.sampled_from("ab1 '\"=+-@\t\r\n,;|é\ufeff\u2028\0\\"), max_size=8)
ROWS = st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=5)
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def test_formulas_stay_text_and_numbers_stay_numbers():
    texts = ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\t1", "'=1", "a;=1", "'tis", "-0.5"]
    assert write_csv("t.csv", ["=head"], ([text] for text in texts)) == len(texts)
    assert Path("t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with open("t.csv", encoding="utf-8-sig", newline="") as saved:
        found = [row[0] for row in csv.reader(saved)]
    assert found == ["'=head", *(f"'{text}" for text in texts[:7]), *texts[7:]]


def test_values_are_written_as_the_reader_expects():
    stream = io.StringIO()
    write_csv(stream, list("abcde"), [[None, True, 0.5, [], ["é", "b"]]])
    assert list(csv.reader(io.StringIO(stream.getvalue())))[1] == ["", "true", "0.5", "[]", '["é","b"]']


@in_one_folder
@given(rows=ROWS)
@example(rows=[("'=1", "''-"), ("'-1", "-1")])
def test_a_written_sheet_reads_back(rows):
    write_csv("t.csv", ["id", "input", "output"], ([number, *row] for number, row in enumerate(rows)))
    assert [(row["input"] or "", row["output"] or "") for row in cells("t.csv")] == rows


@in_one_folder
@given(rows=ROWS, separator=st.sampled_from(",;\t|"), quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_any_quoted_table_reads_back(rows, separator, quoting):
    rows = [tuple(cell.lstrip("'") for cell in row) for row in rows]
    if separator == "\t" and quoting == csv.QUOTE_MINIMAL:
        # With tabs and line breaks in one row, such a file can also be a true table with stray quotes.
        rows = [tuple(cell.replace("\t", "") if {*"\r\n"} & {*"".join(row)} else cell for cell in row) for row in rows]
    table = [["id", "input", "output"], *([number, *row] for number, row in enumerate(rows))]
    found = cells(file("t.csv", delimited(table, delimiter=separator, quoting=quoting, lineterminator="\r\n")))
    assert [(row["input"] or "", row["output"] or "") for row in found] == rows


def test_a_failure_leaves_the_earlier_file():
    def rows():
        yield ["a"]
        raise InputError("stopped")

    earlier = file("t.csv", "kept")
    with pytest.raises(InputError, match="stopped"):
        write_csv(earlier, ["input"], rows())
    assert earlier.read_text() == "kept"
    with pytest.raises(InputError, match=r"Cannot write t.csv/below.csv"):
        write_csv("t.csv/below.csv", ["input"], [])


def test_a_disk_that_fills_up_leaves_the_earlier_file(monkeypatch):
    def half_a_copy(source, target):
        Path(target).write_text("ha")
        raise OSError(errno.ENOSPC, "No space left on device")

    earlier = file("t.csv", "kept")
    monkeypatch.setattr("shutil.copyfile", half_a_copy)
    with pytest.raises(InputError, match="No space left"):
        write_csv(earlier, ["input"], [["a"]])
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("t.csv", "kept")]


def test_a_sheet_goes_to_s3(s3):
    write_csv(f"{s3}/t.csv", ["input"], [["=1"]])
    assert cells(f"{s3}/t.csv") == [{"input": "=1"}]
