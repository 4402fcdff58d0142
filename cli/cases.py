"""judgeflow cases"""

from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from judgeflow.agent import cases
from judgeflow.cli.common import (
    Common,
    Count,
    File,
    Flags,
    command_group,
    local_time,
    print_json,
    print_table,
    say,
    shortened,
)
from judgeflow.errors import InputError
from judgeflow.runs.wording import counted
from judgeflow.store import Store

CELL_CHARACTERS = 70

app = command_group("cases", "Keep and select an agent's test cases.\n\nExample: judgeflow cases add cases.csv")


@app.command(sort_key=0)
def template(file: Path = Path("cases.csv"), /, *, common: Flags[Common] = Common()) -> None:
    """Write a sample file of cases, to fill in with a spreadsheet.

    Example: judgeflow cases template cases.csv

    Args:
        file: Where to write it. An existing file is never replaced.
    """
    if file.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"The sample is a CSV file. Name it {file.stem}.csv.")
    sample = (files("judgeflow.configs") / "example_cases.csv").read_text("utf-8")
    try:
        # With the byte-order mark, Excel keeps the file in UTF-8 when it saves it.
        with file.expanduser().open("x", encoding="utf-8-sig") as stream:
            stream.write(sample)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Name another file.") from None
    common.tell({"file": str(file)}, f"Wrote {file}. Fill it in, then: judgeflow cases add {file}")


@app.command(sort_key=1)
def add(
    file: File,
    /,
    *,
    sheet: str | None = None,
    max_mb: Annotated[float | None, Parameter(validator=validators.Number(gt=0, lt=10**6))] = None,
    common: Flags[Common] = Common(),
) -> None:
    """Store a file's cases beside the earlier ones, and make them the selection.

    Example: judgeflow cases add cases.csv

    Args:
        file: A table with the columns Prompt and Answer, and optionally Expected tools.
        sheet: The sheet of a workbook.
        max_mb: The largest file, in MB; 5 when unset.
    """
    from judgeflow.agent.case_file import read_case_file

    store = common.open_store()
    upload = cases.add_cases(store, read_case_file(file, store, sheet=sheet, max_mb=max_mb))
    known = f"; {upload.already_stored:,} already stored" if upload.already_stored else ""
    text = f"Added {counted(upload.added, 'case')}{known}. Selected: {upload.selected:,} of {upload.stored:,}."
    if upload.other_answers:
        text += (
            f"\nFor {counted(upload.other_answers, 'prompt')}, an earlier case has another answer. "
            "`judgeflow cases delete ID` removes one that is out of date."
        )
    common.tell(asdict(upload), text)


@app.command(name="list", sort_key=2)
def list_(
    *,
    search: str = "",
    sort: Literal["prompt", "created", "last-run"] = "created",
    reverse: bool = False,
    selected: bool = False,
    page: Count | None = None,
    page_size: Count | None = None,
    common: Flags[Common] = Common(),
) -> None:
    """List the stored cases, a page at a time.

    Example: judgeflow cases list --search refund --sort last-run

    Args:
        search: Only cases whose prompt, answer or tools hold this text.
        sort: Prompts from A to Z, or dates from the newest.
        reverse: The other way round.
        selected: Only the selected cases.
        page: The page to show. Without it, --json gives every case.
        page_size: Cases on a page; 20 when unset.
    """
    found = cases.list_cases(common.open_store(), search=search, sort=sort, reverse=reverse)
    found = [entry for entry in found if entry.selected or not selected]
    number, size = page or 1, page_size or 20
    shown, pages = found[(number - 1) * size : number * size], max(-(-len(found) // size), 1)
    if common.as_json:
        entries = map(asdict, shown if page or page_size else found)
        print_json([{**entry.pop("case"), **entry} for entry in entries])
    elif number > pages:
        raise InputError(f"There is no page {number}; the last is {pages}.")
    elif not found:
        say("No case matches." if search or selected else "No cases yet. Start with `judgeflow cases template`.")
    else:
        print_table(
            ["Id", "Selected", "Prompt", "Answer", "Created", "Last run"], map(_cells, shown), spare=["Created"]
        )
        say(
            f"Page {number:,} of {pages:,}: {counted(len(found), 'case')}, {sum(e.selected for e in found):,} selected."
        )


@app.command(sort_key=3)
def select(
    *ids: str,
    search: str | None = None,
    all: bool = False,
    none: bool = False,
    add: bool = False,
    common: Flags[Common] = Common(),
) -> None:
    """Choose the cases that `judgeflow agent run` uses.

    Example: judgeflow cases select --search refund

    Args:
        ids: Ids from `judgeflow cases list`; the start of one is enough.
        search: The cases whose prompt, answer or tools hold this text.
        all: Every case.
        none: No case.
        add: Keep those already selected.
    """
    store = common.open_store()
    if ids in (("all",), ("none",)):
        all, none = all or "all" in ids, none or "none" in ids
        ids = ()
    if bool(ids) + (search is not None) + all + none != 1:
        raise InputError("Give one of: ids, --search TEXT, --all or --none.")
    chosen = [] if none else _chosen(store, ids, search)
    count = cases.select_cases(store, chosen, keep=add)
    common.tell({"selected": count}, f"Selected {counted(count, 'case')}.")


@app.command(sort_key=4)
def delete(
    *ids: str, search: str | None = None, selected: bool = False, all: bool = False, common: Flags[Common] = Common()
) -> None:
    """Delete cases. Earlier evaluations keep theirs.

    Example: judgeflow cases delete 3f9a1c

    Args:
        ids: Ids from `judgeflow cases list`; the start of one is enough.
        search: The cases whose prompt, answer or tools hold this text.
        selected: The selected cases.
        all: Every case.
    """
    store = common.open_store()
    if bool(ids) + (search is not None) + selected + all != 1:
        raise InputError("Give one of: ids, --search TEXT, --selected or --all.")
    chosen = cases.selected_cases(store) if selected else _chosen(store, ids, search)
    left = cases.delete_cases(store, chosen)
    common.tell({"deleted": len(chosen), "stored": left}, f"Deleted {counted(len(chosen), 'case')}; {left:,} left.")


def _chosen(store: Store, ids: tuple[str, ...], search: str | None) -> list[cases.Case]:
    stored = cases.stored_cases(store)
    if search is None:
        return cases.find_cases(stored, ids) if ids else stored
    # An unset shell variable must not stand for every case.
    if not search.strip() or not (found := cases.search_cases(stored, search)):
        raise InputError(f"No case holds {search!r}, so nothing was changed.")
    return found


def _cells(entry: cases.Listed) -> list[str]:
    case = entry.case
    texts = (shortened(text, CELL_CHARACTERS) for text in (case.prompt, case.answer))
    last = f"{local_time(entry.last_run_at)} {entry.last_result}" if entry.last_run_at else "never"
    return [case.id, "yes" if entry.selected else "", *texts, local_time(case.created_at), last]
