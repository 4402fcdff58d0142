"""What every command shares: --store, --json, and one way to print."""

import json
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from cyclopts import App, Parameter, validators
from pydantic_core import to_jsonable_python
from rich import box
from rich.cells import cell_len
from rich.console import Console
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
Out = Annotated[File | None, Parameter(name=("--out", "-o"))]
"""The file that a command writes."""
Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]

LEAST_WRAPPED_WIDTH = 16
LEAST_HEADING_WIDTH = 10
LONGEST_ID = 26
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

    def tell(self, value: object, text: str) -> None:
        """A result that is one line in words."""
        if self.as_json:
            print_json(value)
        else:
            say(text)


def command_group(name: str, help: str) -> App:
    return App(name=name, help=help, help_format="plaintext")


def plain(text: object) -> str:
    """Users' text with nothing in it that a terminal would obey."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(text))


def say(text: object = "", style: str | None = None) -> None:
    """A line on standard output, never wrapped, so that paths and commands can be copied."""
    stdout.print(Text(plain(text), style or ""), soft_wrap=True)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def local_time(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def print_json(value: Any) -> None:
    sys.stdout.write(json.dumps(to_jsonable_python(value, inf_nan_mode="null")) + "\n")


def print_facts(lines: Iterable[tuple[str, object]]) -> None:
    """Headings and texts, in two columns. A heading whose text is None is left out."""
    lines = [(heading, text) for heading, text in lines if text is not None]
    width = max((len(heading) for heading, _ in lines), default=0) + 2
    for heading, text in lines:
        shown = plain(text)
        # Paths and commands stay whole, to be copied.
        if stdout.is_terminal and not re.search(r"[/\n]|judgeflow ", shown):
            room = max(stdout.width - width, LEAST_WRAPPED_WIDTH)
            shown = f"\n{' ' * width}".join(textwrap.wrap(shown, room, break_long_words=False, break_on_hyphens=False))
        stdout.print(Text.assemble((plain(heading).ljust(width), "bold"), shown), soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], spare: Sequence[str] = ()) -> None:
    """A pipe gets each row whole, on one line. A terminal wraps sentences, never ids or numbers.

    Where that is not enough, the `spare` columns are left out in turn; failing that, each row becomes a list.
    """
    header = [plain(heading) for heading in header]
    cells = [[" ".join(plain("" if cell is None else cell).split()) for cell in row] for row in rows]
    columns = [list(column) for column in zip(header, *cells, strict=True)]
    if not stdout.is_terminal:
        for line in Console(width=10_000).render_lines(_table(columns), pad=False):
            print("".join(part.text for part in line).rstrip())
        return
    for dropped in range(len(spare) + 1):
        kept = [_with_heading_wrapped(*column) for column in columns if column[0] not in spare[:dropped]]
        if sum(_least_width(*column) + 2 for column in kept) - 2 <= stdout.width:
            stdout.print(_table(kept))
            if dropped:
                stdout.print(f"Too narrow for: {', '.join(spare[:dropped])}", style="dim")
            return
    for first, *rest in cells:
        say(first, "bold")
        print_facts((f"  {heading}", cell or None) for heading, cell in zip(header[1:], rest, strict=True))


def _with_heading_wrapped(heading: str, *cells: str) -> list[str]:
    room = max([LEAST_HEADING_WIDTH, *map(cell_len, cells)])
    return [textwrap.fill(heading, room, break_long_words=False), *cells]


def _wraps(cell: str) -> bool:
    return cell_len(cell) > (LEAST_WRAPPED_WIDTH if " " in cell else LONGEST_ID)


def _least_width(heading: str, *cells: str) -> int:
    widths = (LEAST_WRAPPED_WIDTH if _wraps(cell) else cell_len(cell) for cell in cells)
    return max([*map(cell_len, heading.split("\n")), *widths])


def _table(columns: Sequence[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, (heading, *cells) in enumerate(columns):
        numeric = index > 0 and all(map(_NUMBER.fullmatch, cells))
        wraps = any(map(_wraps, cells))
        table.add_column(Text(heading), justify="right" if numeric else "left", overflow="fold", no_wrap=not wraps)
    for row in list(zip(*columns, strict=True))[1:]:
        table.add_row(*map(Text, row))
    return table
