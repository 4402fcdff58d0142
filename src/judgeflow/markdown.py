"""Markdown for Prefect's artifacts and CI summaries, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

LONGEST_CELL = 300
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#@$]|(?<!\w)_|:(?=//)|(?<=www)\.")
_UNPRINTABLE = re.compile("[\x00-\x1f\ud800-\udfff]")


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    head, *body = (f"| {' | '.join(as_text(str(cell)[:LONGEST_CELL]) for cell in row)} |" for row in [header, *rows])
    return "\n".join([head, "|---" * len(header) + "|", *body])


def as_text(text: object) -> str:
    """One line that cannot become a link, an image, a mention, a table cell or other markup."""
    return _MARKUP.sub(r"\\\g<0>", _UNPRINTABLE.sub("?", " ".join(str(text).split())))
