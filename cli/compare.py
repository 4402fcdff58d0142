"""judgeflow compare"""

import json

from judgeflow.cli.common import Common, Flags, print_facts, print_json, print_table, say
from judgeflow.compare.comparison import LISTED, Flip, RunComparison
from judgeflow.compare.wording import MEASURE_NAMES, change_text, difference_text, unit, verdict_text
from judgeflow.runs.wording import counted, figure

ROWS_SHOWN = 5
STYLES = {"worse": "bold red", "better": "bold green", "inconclusive": "bold"}


def compare(base_run: str, new_run: str, /, *, all_rows: bool = False, common: Flags[Common] = Common()) -> int:
    """Tell whether one run is worse or better than another, row by row. Exits 1 if it is worse.

    Example: judgeflow compare 20270102-0300 latest

    Args:
        base_run: The run to hold the other against: an id, a unique start or end of one, or latest.
        new_run: The run in question.
        all_rows: List every row that flipped, not only the largest changes.
    """
    from judgeflow.compare.stored import compare_runs

    listed = None if all_rows else LISTED if common.as_json else ROWS_SHOWN
    found = compare_runs(base_run, new_run, store=common.open_store(), listed=listed)
    if common.as_json:
        print_json(found)
    else:
        _print(found)
    return int(found.verdict == "worse")


def _print(found: RunComparison) -> None:
    say(verdict_text(found), STYLES[found.verdict])
    groups = f" in {counted(found.groups, 'group')}" if found.groups < found.rows else ""
    lines = [
        (MEASURE_NAMES[found.name], f"{figure(found.base)} → {figure(found.new)}"),
        ("Difference", difference_text(found)),
        (
            f"{unit(found).capitalize()}s",
            f"{found.rows:,}{groups}: {found.worsened:,} worse, {found.improved:,} better",
        ),
    ]
    if found.failed_base or found.failed_new:
        lines.append(("Failed", f"{found.failed_base:,} → {found.failed_new:,}, counted as wrong"))
    changes = [change_text(change) for change in found.changes] or ["nothing that the runs record"]
    lines += [("" if index else "Changed", text) for index, text in enumerate(changes)]
    print_facts([*lines, *(("Note", note) for note in found.notes)])
    if found.metrics:
        say()
        print_table(
            ["Metric", "Base passes", "New passes", "Difference", "Cases"],
            (
                [name, figure(each.base), figure(each.new), difference_text(each), f"{each.rows:,}"]
                for name, each in found.metrics.items()
            ),
        )
    if found.worsened or found.improved:
        say()
        rows = [_cells("worse", flip) for flip in found.worsened_rows]
        rows += [_cells("better", flip) for flip in found.improved_rows]
        print_table(["Got", unit(found).capitalize(), "Label", "Base", "New"], rows)
        if more := found.worsened + found.improved - len(rows):
            say(f"And {more:,} more: see the report, or add --all-rows.")
    if found.report:
        say()
        print_facts([("Report", found.report)])


def _cells(way: str, flip: Flip) -> list[object]:
    values = (flip.label, "–"), (flip.base, f"({flip.base_status})"), (flip.new, f"({flip.new_status})")
    return [way, flip.row_id, *(absent if value is None else _text(value) for value, absent in values)]


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
