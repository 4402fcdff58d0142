"""judgeflow regress"""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

from judgeflow.cli.common import Common, File, Flags, print_facts, print_json, print_table, say
from judgeflow.errors import FellShort, InputError

if TYPE_CHECKING:
    from judgeflow.regress.results import SuiteResult

log = logging.getLogger(__name__)


def regress(
    suite: File,
    /,
    *,
    only: list[str] | None = None,
    junit: Path | None = None,
    markdown: Path | None = None,
    check: bool = False,
    common: Flags[Common] = Common(),
) -> int:
    """Rerun a suite of tests, and compare each with its baseline and its threshold.

    Example: judgeflow regress nightly.yaml --junit results.xml

    Args:
        suite: The suite file.
        only: Run just the test of this name; repeat it for more.
        junit: Write JUnit XML to this file.
        markdown: Write a Markdown summary to this file.
        check: Check the suite and every row of its datasets, with no calls.
    """
    from judgeflow.flows.launch import run_flow, start_server_early
    from judgeflow.flows.registry import import_quickly
    from judgeflow.regress.suite import load_suite

    store, loaded = common.open_store(), load_suite(suite)
    for path in filter(None, (junit, markdown)):
        _require_writable(path)
    if not check:
        start_server_early(store)
    log.info("Checking %s.", suite)
    import_quickly(["judgeflow.regress.prepare"])

    from judgeflow.regress.ci_files import junit_xml, markdown_summary
    from judgeflow.regress.prepare import checked_tests

    tests = checked_tests(loaded, store, every_row=check)
    if check:
        common.tell({"suite": loaded.name, "tests": [test.name for test in tests]}, f"{suite} is valid.")
        return 0
    try:
        result = run_flow("regress", store, suite=suite, only=only)
    except FellShort as failed:
        result = failed.result
    print_json(result) if common.as_json else _show(result)
    for target, content in (junit, junit_xml(result)), (markdown, markdown_summary(result).encode()):
        try:
            target and target.write_bytes(content)
        except OSError as error:
            raise InputError(f"Cannot write {target}: {error.strerror}. The store has a copy: {result.junit}") from None
    return int(result.exit_code)


def _require_writable(path: Path) -> None:
    """Found out now, and not after the calls are paid for."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}. Name a file in a folder that you may write to.")


def _show(result: "SuiteResult") -> None:
    from judgeflow.regress.ci_files import HEADERS, details, table_row

    print_table(HEADERS, map(table_row, result.tests), spare=["Rows", "p"])
    for test in result.tests:
        say()
        say(f"{test.name}: {test.message}", "red" if test.exit_code else None)
        for line in details(test):
            say(f"  {line}")
    say()
    print_facts([("JUnit", result.junit), ("Markdown", result.markdown)])
    say(result.headline, "bold red" if result.exit_code else "bold green")
