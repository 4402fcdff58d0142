"""Render a report: one HTML file that needs no network, in the design that all reports share."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from judgeflow.report.axis import axis_over, name_places
from judgeflow.runs.wording import SCORE_NAMES, counted, dollars

MISSING = "–"


def render(template: str, /, **context: Any) -> bytes:
    """Fill a file of `templates/`. Every value is escaped, so users' text stays text."""
    html: str = _environment().get_template(template).render(context)
    return html.encode(errors="replace")


def _or_missing(write: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *options: MISSING if value is None else write(value, *options)


def _moment(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


FORMATS: dict[str, Callable[..., str]] = {
    "figure": lambda value, digits=3: f"{value:z,.{digits}f}".replace("-", "−"),
    "signed": lambda value, digits=3: f"{value:+z,.{digits}f}".replace("-", "−"),
    "percent": lambda value, digits=1: f"{value:z.{digits}%}".replace("-", "−"),
    "number": lambda value: f"{value:,.0f}",
    "counted": counted,
    "dollars": dollars,
    "moment": _moment,
    "score_name": lambda name: SCORE_NAMES[name],
}


def _source(folder: str, name: str) -> str | None:
    file = files(__package__) / folder / name
    return file.read_text("utf-8") if file.is_file() else None


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(lambda name: _source("templates", name)),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: MISSING if value is None else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({name: _or_missing(write) for name, write in FORMATS.items()})
    environment.globals.update(
        asset=lambda name: Markup(_source("assets", name)), axis_over=axis_over, name_places=name_places
    )
    return environment
