"""What every command shares: --store, --json, and one way to print."""

import json
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from cyclopts import App, Parameter
from pydantic_core import to_jsonable_python
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from judgeflow.options import Options
from judgeflow.store import Store

if TYPE_CHECKING:
    File = str
else:
    # It stays text, as a URL or a saved name must, and the shell completes it as a path.
    File = str | Path

Model = TypeVar("Model")
Flags = Annotated[Model, Parameter(name="*")]
"""Spreads an options model's fields out as flags."""
OUT = Parameter(name=("--out", "-o"))
"""The file that a command writes."""

LEAST_WRAPPED_WIDTH = 16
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


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def print_json(value: Any) -> None:
    sys.stdout.write(json.dumps(to_jsonable_python(value, inf_nan_mode="null")) + "\n")


def print_facts(lines: Iterable[tuple[str, object]]) -> None:
    """Headings and texts, in two columns."""
    lines = list(lines)
    width = max((len(heading) for heading, _ in lines), default=0) + 2
    for heading, text in lines:
        shown = plain(text)
        # Paths and commands stay whole, to be copied.
        if stdout.is_terminal and not re.search(r"[/\n]|judgeflow ", shown):
            room = max(stdout.width - width, LEAST_WRAPPED_WIDTH)
            shown = f"\n{' ' * width}".join(textwrap.wrap(shown, room, break_long_words=False, break_on_hyphens=False))
        stdout.print(Text.assemble((plain(heading).ljust(width), "bold"), shown), soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers align right. A terminal wraps sentences, never ids or numbers; a pipe gets each row on one line."""
    header = [plain(heading) for heading in header]
    cells = [[" ".join(plain("" if cell is None else cell).split()) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    least_width = 0
    for index, (heading, *column) in enumerate(zip(header, *cells, strict=True)):
        numeric = index > 0 and all(map(_NUMBER.fullmatch, column))
        wraps, width = any(" " in cell for cell in column), max(map(cell_len, [heading, *column]))
        least_width += (min(width, LEAST_WRAPPED_WIDTH) if wraps else width) + 2
        table.add_column(Text(heading), justify="right" if numeric else "left", overflow="fold", no_wrap=not wraps)
    if stdout.is_terminal and least_width - 2 > stdout.width:
        _print_as_paragraphs(header, cells)
        return
    for row in cells:
        table.add_row(*map(Text, row))
    if stdout.is_terminal:
        stdout.print(table)
    else:
        for line in Console(width=10_000).render_lines(table, pad=False):
            print("".join(part.text for part in line).rstrip())


def _print_as_paragraphs(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for first, *rest in rows:
        say(first, "bold")
        pairs = zip(header[1:], rest, strict=True)
        facts = [Text.assemble((f"{heading}: ", "dim"), cell) for heading, cell in pairs if cell]
        stdout.print(Padding.indent(Text("  ").join(facts), 2))
