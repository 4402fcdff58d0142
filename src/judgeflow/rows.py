"""The rows that every job judges, whether they come from a dataset, a log, a flag or an agent."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import orjson

# `documents` is a list of texts; `tools` and `messages` are JSON texts; the rest are plain text.
FIELD_NAMES = ("input", "output", "reference", "documents", "tools", "messages")
Fields = Mapping[str, str | list[str]]


@dataclass(frozen=True, slots=True)
class Row:
    """What a judge gets: the metric's fields and nothing else."""

    position: int
    fields: Fields


def content_hash(fields: Fields) -> str:
    """Names a row by what the judge sees, whatever file it came from."""
    return hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).hexdigest()[:20]
