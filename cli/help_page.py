"""How --help looks: a long list of flags falls into sections, and examples can be copied."""

from collections.abc import Iterable
from typing import Any

from cyclopts.help import DefaultFormatter, HelpEntry, HelpPanel
from rich.console import Console, ConsoleOptions
from rich.text import Text

from judgeflow.cli.common import Common
from judgeflow.options import CallOptions, DatasetOptions, JudgeOptions, RunOptions

MOST_IN_ONE_LIST = 12
UNREMARKABLE_DEFAULTS = ("False", "[]", "", '""')
VALUE_NAMES = {"STR": "TEXT", "INT": "N", "FLOAT": "X", "STR|PATH": "FILE", "PATH": "FILE"}


def _flags(fields: Iterable[str]) -> set[str]:
    return {f"--{name.removeprefix('as_')}".replace("_", "-") for name in fields}


SECTIONS = {
    "Judge": _flags(JudgeOptions.model_fields.keys() - CallOptions.model_fields),
    "Dataset": _flags(DatasetOptions.model_fields),
    "Run": _flags(RunOptions.model_fields.keys() - JudgeOptions.model_fields),
    "Endpoint": _flags(CallOptions.model_fields),
    "Store and output": _flags(Common.model_fields),
}


class HelpPage(DefaultFormatter):
    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        own = "Options" if panel.title == "Parameters" else str(panel.title)
        sections: dict[str, list[HelpEntry]] = {title: [] for title in (own, *SECTIONS)}
        shared = SECTIONS if len(panel.entries) > MOST_IN_ONE_LIST else {}
        for entry in panel.entries:
            title = next((title for title, flags in shared.items() if flags.intersection(entry.names)), own)
            sections[title].append(_tidied(entry))
        for title, entries in sections.items():
            super().__call__(console, options, panel.copy(title=title, entries=entries))

    def render_description(self, console: Console, options: ConsoleOptions, description: Any) -> None:
        lines = console.render_lines(description or "", options.update(width=1000), pad=False)
        for line in ("".join(part.text for part in parts).rstrip() for parts in lines):
            console.print(Text(line), soft_wrap=line.startswith("Example:"))


def _tidied(entry: HelpEntry) -> HelpEntry:
    value = entry.metavar and entry.metavar.removesuffix("...")
    return entry.copy(
        default=None if entry.default in UNREMARKABLE_DEFAULTS else entry.default,
        metavar=VALUE_NAMES.get(value, value) if value else None,
    )
