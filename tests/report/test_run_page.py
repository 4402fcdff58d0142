import re

import pytest
from playwright.sync_api import expect

from judgeflow.metrics.metric import Metric
from judgeflow.report import row_table
from tests.report.made_runs import BOOLEAN, open_report

# Rows 10, 20 and 30 disagree, row 5 failed and row 39 has no label.
LABELS = [index % 2 == 0 for index in range(39)] + [None]
VALUES = [None if index == 5 else index % 2 == 0 and index not in (10, 20, 30) for index in range(40)]
MARKUP = '</script><img src=x onerror="alert(1)"><!-- {{ 7 * 7 }} &amp;'


def listed_ids(page):
    return page.locator(".listing tbody td:nth-child(2)").all_inner_texts()


def test_the_score_comes_with_its_interval_baseline_and_failures(page, store):
    open_report(page, store, BOOLEAN, VALUES, LABELS)
    result = page.get_by_label("Result").inner_text()
    # F1 is 34/37 for true and 36/39 for false; with the failed row wrong, they are 34/38 and 36/40.
    assert re.search(r"Macro F1\s+0\.921\s+95% interval 0\.\d+ to 0\.\d+, on 38 rows", result)
    assert re.search(r"Failed rows counted as wrong\s+0\.897", result)
    assert re.search(r"Always guessing true\s+0\.345", result)
    assert re.search(r"Rows judged\s+39\s+of 40\s+Failed rows\s+1\s+1 timeout", result)
    assert page.locator(".confusion td").all_inner_texts() == ["17", "3", "", "18"]


def test_rows_can_be_paged_searched_sorted_and_read(page, store):
    open_report(page, store, BOOLEAN, VALUES, LABELS)
    assert listed_ids(page)[:5] == ["r10", "r20", "r30", "r5", "r0"]
    page.locator(".listing tbody tr").nth(3).click()
    expect(page.get_by_label("Selected row")).to_contain_text("No reply in 120 s.")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("16–30 of 40")
    page.get_by_label("Search rows").fill("BECAUSE r3")
    assert listed_ids(page)[:3] == ["r30", "r3", "r31"]
    page.get_by_role("button", name="Row", exact=True).click()
    assert listed_ids(page)[:3] == ["r3", "r30", "r31"]
    page.get_by_title("Label true, verdict false").click()
    assert listed_ids(page) == ["r10", "r20", "r30"]
    page.get_by_label("Search rows").fill("no such text")
    expect(page.locator(".pager")).to_contain_text("No row matches.")


def test_the_keyboard_reaches_every_row(page, store):
    open_report(page, store, BOOLEAN, VALUES, LABELS)
    page.keyboard.press("/")
    expect(page.get_by_label("Search rows")).to_be_focused()
    for key in ["Tab"] * 7 + ["ArrowDown"]:
        page.keyboard.press(key)
    expect(page.get_by_label("Selected row")).to_contain_text("because of r20")
    for key in ("End", "Enter", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("tr:focus")).to_contain_text("question r39")


def test_text_stays_text(page, store):
    labels = [MARKUP, 'it\'s "fine"']
    metric = Metric(name=MARKUP, output="categorical", labels=labels, prompt=MARKUP)
    texts = dict.fromkeys(["input", "explanation"], [MARKUP] * 2)
    open_report(page, store, metric, labels, labels[::-1], row_id=["__proto__", MARKUP], **texts)
    assert page.locator("h1").inner_text() == page.locator(".detail pre").first.inner_text() == MARKUP
    assert page.locator("img").count() == 0
    page.locator(".confusion button").first.click()
    assert listed_ids(page) == [MARKUP]


def test_numbers_get_a_scatter_plot_and_the_widest_gap_first(page, store):
    metric = Metric(output="percentage", prompt="How good?")
    open_report(page, store, metric, [0.5, 0.3, 0.9, 0.4, 0.5], [0.5, 0.6, 0.1, 0.3, 0.5])
    assert listed_ids(page) == ["r2", "r1", "r0", "r3", "r4"]
    assert "Label 0.5, verdict 0.5: 2 rows" in page.locator(".scatter circle").all_text_contents()
    expect(page.get_by_role("button", name="Disagreements")).to_contain_text("2")


def test_an_unlabelled_run_shows_its_verdicts(page, store):
    open_report(page, store, BOOLEAN, [True, True, True, False, None], [None] * 5)
    expect(page.get_by_label("Result")).to_contain_text("no labels")
    assert page.locator(".bars").inner_text().split() == ["true", "3", "75.0%", "false", "1", "25.0%"]


def test_rows_that_shaped_the_prompt_are_set_apart(page, store):
    open_report(page, store, BOOLEAN.model_copy(update={"tuned_on": ["r10"]}), VALUES, LABELS)
    page.get_by_role("button", name="Tuned or trained on").click()
    assert listed_ids(page) == ["r10"]


def test_a_large_run_keeps_its_disagreements_and_says_what_is_left_out(page, store, monkeypatch):
    monkeypatch.setattr(row_table, "MAX_ROWS", 10)
    open_report(page, store, BOOLEAN, VALUES, LABELS)
    expect(page.get_by_text("This page holds 10 of the 40 rows")).to_be_visible()
    assert listed_ids(page) == ["r10", "r20", "r30", "r5", "r0", "r1", "r2", "r3", "r4", "r39"]


@pytest.mark.parametrize("output", ["categorical", "multi_label"])
def test_many_labels_and_long_rows_fit_a_dark_phone(page, store, output):
    names = [f"a_rather_long_label_number_{index}" for index in range(48)]
    labels = names if output == "categorical" else [[name] for name in names]
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    metric = Metric(output=output, labels=names, prompt="Which?")
    open_report(page, store, metric, labels[1:] + labels[:1], labels, input=["x" * 100_000] * 48)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 24)"
    expect(page.get_by_label("Selected row")).to_be_hidden()
    page.locator(".listing tbody tr").first.click()
    expect(page.get_by_label("Selected row")).to_be_in_viewport()
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_label("Selected row")).to_be_hidden()


def test_the_keyboard_goes_from_a_search_to_its_rows_and_out_of_a_phone_s_sheet(page, store):
    page.set_viewport_size({"width": 375, "height": 800})
    open_report(page, store, BOOLEAN, VALUES, LABELS)
    page.keyboard.type("/r20\n\n")
    expect(page.get_by_label("Selected row")).to_be_focused()
    expect(page.get_by_label("Selected row")).to_contain_text("because of r20")
    page.keyboard.press("Shift+Tab")
    expect(page.get_by_label("Selected row")).to_be_hidden()
