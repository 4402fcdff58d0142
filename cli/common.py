"""What every command shares: --store, --json, and one way to print."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypeVar

from cyclopts import App, Parameter
from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from judgeflow.options import Options
from judgeflow.store import Store

Model = TypeVar("Model")
Flags = Annotated[Model, Parameter(name="*")]
"""Spreads an options model's fields out as flags."""

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[-+$]?[\d,.]+%?|–|")

stdout = Console(markup=False, highlight=False, emoji=False)


class Common(Options):
    store: str | None = None
    """Where runs are kept: a folder or URL. Default: JUDGEFLOW_STORE, else .judgeflow."""
    as_json: Annotated[bool, Parameter(name="--json")] = False
    """Print one JSON value, and nothing else, on standard output."""

    def open_store(self) -> Store:
        return Store(self.store)


def command_group(name: str, help: str) -> App:
    return App(name=name, help=help, help_format="plaintext")


def plain(text: object) -> str:
    """Users' text with nothing in it that a terminal would obey."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(text))


def say(text: object = "", style: str | None = None) -> None:
    """A line on standard output, never wrapped, so that paths and commands can be copied."""
    stdout.print(Text(plain(text), style or ""), soft_wrap=True)


def print_json(value: Any) -> None:
    sys.stdout.write(json.dumps(to_jsonable_python(value, inf_nan_mode="null")) + "\n")


def print_facts(lines: Iterable[tuple[str, object]]) -> None:
    """Headings and texts, in two columns."""
    lines = list(lines)
    width = max((len(heading) for heading, _ in lines), default=0) + 2
    for heading, text in lines:
        stdout.print(Text.assemble((plain(heading).ljust(width), "bold"), plain(text)), soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers align right. A terminal folds long cells; a pipe gets each row whole, on one line."""
    cells = [[" ".join(plain("" if cell is None else cell).split()) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, heading in enumerate(header):
        numeric = index > 0 and all(_NUMBER.fullmatch(row[index]) for row in cells)
        table.add_column(Text(plain(heading)), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    (stdout if stdout.is_terminal else Console(width=10_000)).print(table)
