"""One example to try a metric on, for flags and the deployment's form."""

import json
from typing import Any

from pydantic import field_validator

from judgeflow.options import Options


class Example(Options):
    """The fields that the metric's shape reads."""

    input: str | None = None
    """What the application was asked."""
    output: str | None = None
    """What it answered."""
    reference: str | None = None
    """The expected answer."""
    documents: list[str] = []
    """A retrieved passage; repeat it for each, or give a JSON list or a .json file."""
    tools: str | None = None
    """The tools' definitions, as a JSON list or a .json file."""
    messages: str | None = None
    """Every step of a trace or session, as a JSON list or a .json file."""
    file: str | None = None
    """A JSON file with these fields as its keys, or with a list of messages."""
    log: str | None = None
    """A log file in any format that `logs import` reads; its latest span, trace or session is judged."""

    @field_validator("documents", mode="before")
    @classmethod
    def _as_texts(cls, given: Any) -> Any:
        """The command line and the form both decode what looks like JSON."""
        items = given if isinstance(given, list) else [given]
        return [json.dumps(item, ensure_ascii=False) if isinstance(item, list | dict) else item for item in items]
