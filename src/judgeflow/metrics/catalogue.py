"""Every metric within reach: the presets, the project's files and those saved in the store."""

import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from judgeflow.errors import InputError
from judgeflow.metrics.load import PRESETS, Place, preset_names, read_metric
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.saved import saved_names, saved_versions
from judgeflow.store import Store
from judgeflow.yaml_files import MAX_YAML_BYTES

MAX_DEPTH = 3
MAX_FOLDERS = 2000
SKIPPED_FOLDERS = {"node_modules", "site-packages", "venv", "build", "dist", "__pycache__"}
_METRIC_KEYS = (re.compile(rb"(?m)^\W{0,3}output *:"), re.compile(rb"(?m)^\W{0,3}(prompt|scorer) *:"))


@dataclass(frozen=True)
class Entry:
    """A metric, or else the `problem` that keeps it from loading."""

    place: Place
    metric: Metric | None = None
    problem: str | None = None

    def matches(self, search: str) -> bool:
        metric = self.metric
        about = (metric.name, metric.description, metric.output, metric.level, metric.shape) if metric else ()
        wording = (metric.prompt, metric.scorer, *metric.scale.labels) if metric else ()
        text = " ".join(filter(None, (self.place.reference, *about, *wording))).casefold()
        return all(word in text for word in search.casefold().split())


def list_metrics(store: Store, search: str = "") -> list[Entry]:
    """The metrics that hold every word of `search`, with the latest version of each saved one. No scorer is run."""

    def saved(name: str) -> Entry | None:
        numbers = saved_versions(store, name)
        return _entry(Place.saved(name, max(numbers)), store) if numbers else None

    places = [*map(Place.preset, preset_names()), *map(Place.file, _project_files(store))]
    entries = [_entry(place, store) for place in places]
    with ThreadPoolExecutor(1 if store.is_local else 16) as pool:
        entries += filter(None, pool.map(saved, saved_names(store)))
    return [entry for entry in entries if entry.matches(search)]


def _entry(place: Place, store: Store) -> Entry:
    try:
        return Entry(place, read_metric(place, store))
    except InputError as error:
        return Entry(place, problem=str(error))


def _project_files(store: Store) -> Iterator[Path]:
    """The nearest folders come first, and the search is bounded, so that it is quick in a home folder too."""
    pending = deque([Path()])
    for _ in range(MAX_FOLDERS):
        if not pending:
            return
        folder = pending.popleft()
        with suppress(OSError), os.scandir(folder) as found:
            for entry in sorted(found, key=lambda entry: entry.name):
                if entry.name.startswith(".") or entry.name in SKIPPED_FOLDERS:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if len(folder.parts) < MAX_DEPTH and os.path.abspath(entry) not in (store.url, str(PRESETS)):
                        pending.append(folder / entry.name)
                elif entry.name.lower().endswith((".yaml", ".yml")) and entry.is_file() and _is_metric(entry.path):
                    yield folder / entry.name


def _is_metric(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        text = file.read(MAX_YAML_BYTES)
        return all(key.search(text) for key in _METRIC_KEYS)
    return False
