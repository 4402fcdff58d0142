"""Write a new metric file from flags, perhaps starting from another metric."""

import os
import re
from itertools import count
from pathlib import Path
from typing import Any

from judgeflow.errors import InputError
from judgeflow.metrics.load import build_metric, locate, read_metric
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.text import metric_yaml
from judgeflow.options import Options
from judgeflow.store import Store

_FILLER = re.compile(r"true|false|if|whether|the|an?|is|are|does|do|of|to|from|and|it|how|in|output|input")
# What a changed key makes meaningless in the metric that is copied.
_REPLACES = {
    "output": ("labels", "range"),
    "shape": ("level", "uses_output"),
    "prompt": ("scorer", "scorer_folder", "inputs"),
    "scorer": ("prompt", "scorer_folder"),
}


class Draft(Options):
    """The keys of a metric file, as flags."""

    prompt: str | None = None
    """The rubric, in plain words."""
    scorer: str | None = None
    """MODULE:FUNCTION, in place of a prompt."""
    output: str | None = None
    """boolean (the default), categorical, multi_label, count, discrete or percentage."""
    labels: str | None = None
    """The labels, such as good,bad,unsure."""
    range: str | None = None
    """The lowest and highest value of a discrete metric, such as 1-4."""
    shape: str | None = None
    """input, output, pair (the default), rag, tools, full_trace or full_session."""
    level: str | None = None
    """llm_span (the default), tool_span, retriever_span, trace or session."""
    reference: bool | None = None
    """Show the judge the reference column too."""
    judges: int | None = None
    """How many judges vote; an odd number."""
    model: str | None = None
    """The judge model."""
    description: str | None = None
    """One line for the catalogue."""


def write_draft(name: str | None, draft: Draft, start: str | None, store: Store) -> tuple[Metric, Path]:
    """`name` may be a file's path. Without one, the name comes from `start`, the scorer or the prompt."""
    given = draft.model_dump(exclude_none=True)
    if not (start or draft.prompt or draft.scorer):
        raise InputError('Give a rubric with --prompt "True if …", a function with --scorer, or a preset with --from.')
    if start:
        original = read_metric(locate(start, store), store)
        keys, suggestion = _copied(original, given), f"my_{original.parameter}"
    else:
        keys = {"output": "categorical" if draft.labels else "discrete" if draft.range else "boolean", **given}
        suggestion = draft.scorer.rpartition(":")[2] if draft.scorer else _first_words(draft.prompt or "")
    path = _named_path(name) if name else _free_path(suggestion[:60])
    metric = build_metric({**keys, "name": path.stem}, "The new metric", store)
    try:
        text = metric_yaml(metric, path.parent).encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another name.") from None
    return metric, path


def _copied(original: Metric, given: dict[str, Any]) -> dict[str, Any]:
    keys = original.model_dump(exclude_defaults=True)
    changed = [key for key, value in given.items() if value != getattr(original, key)]
    dropped = {stale for key in changed for stale in _REPLACES.get(key, ())}
    return {**{key: value for key, value in keys.items() if key not in dropped}, **given}


def _first_words(prompt: str) -> str:
    words = [word for word in re.findall(r"\w+", prompt.lower()) if not _FILLER.fullmatch(word)]
    return "_".join(words[:3]) or "metric"


def _named_path(name: str) -> Path:
    return Path(name if name.lower().endswith((".yaml", ".yml")) else f"{name}.yaml")


def _free_path(stem: str) -> Path:
    names = (f"{stem}_{number}.yaml" if number > 1 else f"{stem}.yaml" for number in count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))
