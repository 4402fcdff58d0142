from pathlib import Path


def test_the_report_shows_groups_metrics_and_reasons_as_text(evaluate, judge, page):
    markup = "wrong <img src=x onerror=alert(1)>"
    summary = evaluate(["plain", "raises", "wrong_type", markup], "--model", "j", code_metrics=True).json
    page.goto(Path(summary["report"]).as_uri())

    tiles = [tile.split("\n")[:2] for tile in page.locator(".tile").all_inner_texts()]
    assert tiles[:3] == [["Needs attention", "3"], ["Pass", "3"], ["Fail", "1"]]
    assert "not applicable" in page.locator("tr", has_text="faithfulness").first.inner_text()
    page.get_by_text(markup).first.click()
    shown = page.locator("body").inner_text()
    assert "correctness is 0.20, and must be at least 0.70. It is bad." in shown
    assert "SECRET" in shown
    assert "BAD answer" in shown


def test_the_report_lists_flaky_cases(evaluate, page):
    summary = evaluate(["plain", "flaky"], "--no-judge", "--repeat", 3, "--agent-concurrency", 1).json
    page.goto(Path(summary["report"]).as_uri())
    listed = page.locator("section", has_text="Flaky cases").locator("td").all_inner_texts()
    assert listed == ["flaky", "error", "2 of 3"]
