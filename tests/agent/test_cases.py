from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import openpyxl
import pytest

from judgeflow.agent import cases
from judgeflow.agent.case_file import read_case_file
from judgeflow.errors import InputError

CLEAN = 'Prompt,Answer,Expected tools\n"Two\nlines, café?",007,"search, book"\nN/A,,\n'
READ = [("Two\nlines, café?", "007", ("search", "book")), ("N/A", "", ())]


@pytest.fixture
def read(tmp_path, store):
    def read(text, **options):
        (tmp_path / "cases.csv").write_bytes(text.encode())
        return read_case_file(tmp_path / "cases.csv", store, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffprompt;answer;expected_tools\r\n;;\r\n"Two\r\nlines, café?";007;search, book\r\n\r\nN/A;;\r\n;;\r\n',
        'My cases\t\t\n\nANSWER \t Prompt\tTools\n007\t"Two\nlines, cafe\u0301? "\tsearch;book\n\tN/A\t\n',
        'Prompt,Expected answer,Tools,Notes\n"Two\nlines, café?",007,"[""search"", ""book""]",x\nN/A,,,\n,,,later\n',
        CLEAN + "N/A,,\n",
    ],
)
def test_a_spreadsheet_gives_the_same_cases_however_it_is_saved(read, text):
    clean = read(CLEAN)
    assert [(case.prompt, case.answer, case.tools) for case in clean] == READ
    assert read(text) == clean


def test_a_no_break_space_does_not_double_a_case(read):
    assert [case.prompt for case in read("Prompt,Answer\nWho won?,a\nWho\xa0won?,a\n")] == ["Who won?"]


def test_a_workbook(read, tmp_path, store):
    book = openpyxl.Workbook()
    for row in [["Prompt", "Answer"], ["6 times 7?", 42]]:
        book.active.append(row)
    book.save(tmp_path / "cases.xlsx")
    assert read_case_file(tmp_path / "cases.xlsx", store)[0].id == read("Prompt,Answer\n6 times 7?,42\n")[0].id


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Question,Answer\nq,a\n", "no column Prompt; it has 'Question', 'Answer'"),
        ("Prompt\nq\n", "no column Answer"),
        ("Prompt,Answer\nq,a\n  ,b\n", "row 3, column 'Prompt': the prompt is empty"),
        ("Prompt,Answer\n", "no (cases|rows)"),
        ("Prompt,Answer,Tools\nq,a,x\nq,a,y\n", "row 3, column 'Tools': row 2 has the same prompt"),
        pytest.param("Prompt,Answer\n" + "q,a\n" * 1_250_000, "limit of 5 MB", id="large"),
    ],
)
def test_a_bad_file_is_refused(read, text, said):
    with pytest.raises(InputError, match=said):
        read(text)


def test_the_limit_is_a_setting(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "judgeflow.yaml").write_text("max_cases_mb: 0.00001")
    with pytest.raises(InputError, match="limit"):
        read(CLEAN)
    assert len(read(CLEAN, max_mb=1)) == 2


def test_an_upload_keeps_earlier_cases_doubles_none_and_becomes_the_selection(read, store):
    cases.add_cases(store, read("Prompt,Answer,Tools\na,1,search\nb,2,\n"))
    upload = cases.add_cases(store, read("Prompt,Answer\na,1\nb,two\nc,3\n"))
    assert upload == cases.Upload(added=2, already_stored=1, other_answers=1, selected=3, stored=4)
    assert [case.answer for case in cases.stored_cases(store)] == ["1", "2", "two", "3"]
    assert [(case.answer, case.tools) for case in cases.selected_cases(store)] == [
        ("1", ("search",)),
        ("two", ()),
        ("3", ()),
    ]


def test_uploads_at_the_same_time_are_all_kept(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: cases.add_cases(store, [cases.Case(str(n), f"q{n}", "a")]), range(8)))
    assert len(cases.stored_cases(store)) == 8


def test_a_damaged_library_is_named_as_such(store):
    store.add_version("cases/library", lambda _: b"not gzip", ".json.gz")
    with pytest.raises(InputError, match="damaged"):
        cases.stored_cases(store)


def test_sorting_and_search(read, store):
    old = read("Prompt,Answer\nbanana,yellow\nCherry,red\n")
    cases.add_cases(store, old)
    cases.add_cases(store, read("Prompt,Answer\napple,RED\n"))
    cases.note_last_run(store, "run", datetime.now(UTC), {old[1].id: "pass"})

    def prompts(**how):
        return [entry.case.prompt for entry in cases.list_cases(store, **how)]

    assert prompts() == ["apple", "banana", "Cherry"]
    assert prompts(sort="prompt", reverse=True) == ["Cherry", "banana", "apple"]
    assert prompts(sort="last-run") == ["Cherry", "banana", "apple"]
    assert prompts(search="Red") == ["apple", "Cherry"]
