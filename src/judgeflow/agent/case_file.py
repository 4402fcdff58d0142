"""Read a spreadsheet of cases."""

import logging
import os

from judgeflow.accents import composed
from judgeflow.agent.cases import Case, case_id
from judgeflow.agent.scorers import tool_names
from judgeflow.errors import InputError
from judgeflow.read.columns import find_column, listed
from judgeflow.read.files import File
from judgeflow.read.limits import check_size
from judgeflow.read.source import Dataset, Source, open_source
from judgeflow.settings import load_settings
from judgeflow.store import Store
from judgeflow.validate.fields import plain_text

PROMPT = ("Prompt",)
ANSWER = ("Answer", "Expected answer")
TOOLS = ("Expected tools", "Expected tool", "Tools")
MOST_PROBLEMS = 20
# Workbooks and Parquet are packed, so a small file can hold far more text than its size.
UNPACKED_TIMES = 10

log = logging.getLogger(__name__)


def read_case_file(file: Dataset, store: Store, *, sheet: str | None = None, max_mb: float | None = None) -> list[Case]:
    """The cases in file order, each once. Raises `InputError` with every problem."""
    limit = int((max_mb or load_settings().max_cases_mb) * 10**6)
    remedy = "Split it, or raise the limit with --max-mb or `max_cases_mb` in judgeflow.yaml."
    if isinstance(file, str | os.PathLike) and (named := File(os.fspath(file))).exists():
        check_size(named.name, named.size(), limit, remedy)
    source = open_source(file, store, sheet=sheet, expected=[*PROMPT, *ANSWER, *TOOLS])
    columns = _columns(source)
    cases: dict[str, Case] = {}
    first_seen: dict[str, int] = {}
    problems: list[str] = []
    rows = characters = 0
    for number, cells in source.records():
        prompt, answer, tools = (_tidy(cells.get(column or "")) for column in columns)
        characters += len(prompt) + len(answer) + len(tools)
        if characters > UNPACKED_TIMES * limit:
            check_size(source.name, characters, limit, remedy)
        if not (prompt or answer or tools):
            continue
        rows += 1
        case = Case(case_id(prompt, answer), prompt, answer, tool_names(tools), os.path.basename(source.name))
        first_seen.setdefault(case.id, number)
        if not prompt:
            problems.append(f"{source.place(number, columns[0])}: the prompt is empty. Write one, or delete the row.")
        elif set(cases.setdefault(case.id, case).tools) != set(case.tools):
            problems.append(
                f"{source.place(number, columns[2])}: {source.unit} {first_seen[case.id]} has the same prompt and "
                "answer, but other tools. Keep one of them."
            )
    if problems:
        more = [f"… and {len(problems) - MOST_PROBLEMS:,} more."] if len(problems) > MOST_PROBLEMS else []
        raise InputError("\n".join(problems[:MOST_PROBLEMS] + more))
    if not cases:
        raise InputError(f"{source.name} has no cases. Write a prompt and its answer on each row below the header.")
    _warn(source, columns, rows - len(cases))
    return list(cases.values())


def _columns(source: Source) -> list[str | None]:
    columns = [find_column(source.columns, *names) for names in (PROMPT, ANSWER, TOOLS)]
    if missing := [names[0] for names, column in zip((PROMPT, ANSWER), columns, strict=False) if not column]:
        raise InputError(
            f"{source.name}: the header has no column {' or '.join(missing)}; it has {listed(source.columns)}. "
            "Make the first row Prompt,Answer. `judgeflow cases template` writes a sample."
        )
    return columns


def _tidy(cell: str | None) -> str:
    """The same text, however it was saved, so that it is the same case."""
    return composed(plain_text(cell or "")).strip()


def _warn(source: Source, used: list[str | None], repeats: int) -> None:
    for warning in source.warnings:
        log.warning("%s", warning)
    if unused := [column for column in source.columns if column not in used]:
        log.warning("%s: ignoring %s. Cases have a Prompt, an Answer and Expected tools.", source.name, listed(unused))
    if repeats:
        log.warning("%s: leaving out %d repeated case%s.", source.name, repeats, "" if repeats == 1 else "s")
