"""A suite's result as JUnit XML and as Markdown."""

import re
from xml.etree import ElementTree

from judgeflow.compare.wording import signed
from judgeflow.markdown import as_text, markdown_table
from judgeflow.regress.results import Check, SuiteResult

NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
FLIPS_SHOWN = 10


def junit_xml(result: SuiteResult) -> bytes:
    counts = {
        "name": result.suite,
        "tests": str(len(result.tests)),
        "failures": str(sum(test.failed for test in result.tests)),
        "errors": str(sum(test.status == "error" for test in result.tests)),
        "time": f"{result.seconds:.3f}",
    }
    root = ElementTree.Element("testsuites", counts)
    skipped = str(sum(test.status == "skipped" for test in result.tests))
    suite = ElementTree.SubElement(root, "testsuite", counts, skipped=skipped, timestamp=f"{result.started_at:%FT%T}")
    for test in result.tests:
        case = ElementTree.SubElement(suite, "testcase", name=test.name, classname=result.suite)
        case.set("time", f"{test.seconds:.3f}")
        text = "\n".join(filter(None, [test.message, *details(test), test.report and f"Report: {test.report}"]))
        if test.status == "skipped":
            ElementTree.SubElement(case, "skipped", message=test.message)
        elif test.exit_code:
            tag = "failure" if test.failed else "error"
            ElementTree.SubElement(case, tag, message=test.message, type=test.status).text = text
        else:
            ElementTree.SubElement(case, "system-out").text = text
    ElementTree.indent(root)
    document = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{NOT_IN_XML.sub("?", document)}\n'.encode()


def markdown_summary(result: SuiteResult) -> str:
    lines = [f"## {as_text(result.headline)}", "", markdown_table(HEADERS, map(table_row, result.tests))]
    for test in result.tests:
        lines += ["", f"### {as_text(test.name)}", "", as_text(test.message), ""]
        lines += [f"- {as_text(line)}" for line in details(test)]
    lines += [f"\n> {as_text(warning)}" for warning in result.warnings]
    return "\n".join(lines).rstrip() + "\n"


HEADERS = ("Test", "Result", "Score", "Baseline", "Difference (95% interval)", "p", "Rows")


def table_row(test: Check) -> list[str]:
    cells = [test.name, test.status.replace("_", " ")]
    if found := test.comparison:
        change = f"{signed(found.difference.value)} ({signed(found.difference.low)} to {signed(found.difference.high)})"
        return [*cells, f"{found.new:.3f}", f"{found.base:.3f}", change, f"{found.p_worse:.2g}", f"{found.rows:,}"]
    if test.score and test.score.value is not None:
        return [*cells, f"{test.score.value:.3f}", "–", "–", "–", f"{test.score.rows:,}"]
    return [*cells, *"–––––"]


def details(test: Check) -> list[str]:
    lines = [*test.changes, *test.notes]
    if test.failed and test.comparison and (flips := test.comparison.worsened_rows[:FLIPS_SHOWN]):
        named = ", ".join((flip.row_id or str(flip.new_row + 1))[:40] for flip in flips)
        lines.append(f"Rows that got worse ({test.comparison.worsened:,} in all): {named}")
    return lines
