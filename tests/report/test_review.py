import io
from pathlib import Path

import pytest
from playwright.sync_api import expect

from judgeflow.metrics.metric import Metric
from judgeflow.read.sheet import write_csv
from judgeflow.read.source import open_source
from tests.report.made_runs import BOOLEAN, open_report


def download(page, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download corrections").click()
    started.value.save_as(path := Path(folder, started.value.suggested_filename))
    return path


def test_marks_outlive_a_reload_and_download_as_the_csv_that_judgeflow_writes(page, store, tmp_path):
    reasons = ["=1+1", "'@home", "-5", 'two\nlines, "quoted"; é', "\uff0b1", ""]
    ids = ["=A1", "007", "-3", "__proto__", "e", "f", "dropped"]
    open_report(page, store, BOOLEAN, [True] * 7, [False] * 7, row_id=ids)
    for place, reason in enumerate([*reasons, "a slip"]):
        page.locator(".listing tbody tr").nth(place).click()
        page.get_by_role("radio", name="true").check()
        page.get_by_label("Reason").fill(reason)
        page.get_by_role("button", name="Mark row").click()
    page.get_by_role("button", name="Remove mark").click()
    page.reload()
    expect(page.locator(".corrections")).to_contain_text("6 marked")

    path, expected = download(page, tmp_path), io.StringIO()
    marks = [[row_id, "true", reason or None] for row_id, reason in zip(ids, reasons, strict=False)]
    write_csv(expected, ["row_id", "label.correct", "reason"], marks)
    assert path.name == "correct-corrections.csv"
    assert path.read_bytes().decode("utf-8-sig") == expected.getvalue()
    assert [list(cells.values()) for _, cells in open_source(path, store).records()] == marks


def test_several_labels_can_be_ticked(page, store, tmp_path):
    open_report(page, store, Metric(output="multi_label", labels=["a", "b", "c"], prompt="Which?"), [["b"]], [["c"]])
    assert page.locator(".detail .facts").inner_text().split()[-4:] == ["Missed", "c", "Extra", "b"]
    page.get_by_role("checkbox", name="a").check()
    page.get_by_role("button", name="Mark row").click()
    assert '"r0","[""a"",""c""]",""' in download(page, tmp_path).read_text()


@pytest.mark.parametrize("wrong", ["5", "2.5", ""])
def test_a_number_off_the_scale_cannot_be_marked(page, store, tmp_path, wrong):
    open_report(page, store, Metric(output="discrete", range=(0, 4), prompt="How good?"), [1], [2])
    page.get_by_label("Right value").fill(wrong)
    page.get_by_role("button", name="Mark row").click()
    expect(page.locator(".corrections")).to_be_hidden()
    page.get_by_label("Right value").fill("")
    page.keyboard.type("0")
    page.keyboard.press("Enter")
    assert '"r0","0",""' in download(page, tmp_path).read_text()
