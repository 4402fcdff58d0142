"""Find the metric that a user names: a file, a saved metric or a preset."""

import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any, Literal

from judgeflow.errors import InputError, did_you_mean
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.saved import saved_key, saved_names, saved_versions
from judgeflow.metrics.scorer_source import holds_module, scorer_hash
from judgeflow.store import Store
from judgeflow.yaml_files import checked, parse_yaml, read_yaml

log = logging.getLogger(__name__)

PRESET = "preset:"
PRESETS = Path(str(files("judgeflow.configs"))) / "presets"
FILE_SUFFIXES = (".yaml", ".yml", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
MAX_PARTS = 100


@dataclass(frozen=True)
class Place:
    """Where a metric is kept. Its `reference` names it and no other, wherever a command takes METRIC."""

    group: Literal["file", "saved", "preset"]
    reference: str
    name: str
    path: Path | None = None
    number: int = 0

    @classmethod
    def file(cls, path: Path) -> "Place":
        return cls("file", str(path), path.stem[:80], path)

    @classmethod
    def saved(cls, name: str, number: int) -> "Place":
        return cls("saved", f"{name}@{number}", name, number=number)

    @classmethod
    def preset(cls, name: str) -> "Place":
        return cls("preset", PRESET + name, name, PRESETS / f"{name}.yaml")


def load_metric(name: str | Path | Metric, store: Store, folder: Path = Path()) -> Metric:
    """The metric that `name` stands for, ready to judge with: a scorer that cannot run is refused here.

    Relative paths start from `folder`.
    """
    metric = _pinned(name) if isinstance(name, Metric) else read_metric(locate(name, store, folder), store)
    if metric.scorer:
        from judgeflow.judge.code import check_scorers

        check_scorers(metric)
    return metric


def locate(name: str | Path, store: Store, folder: Path = Path(), *, files_first: bool = False) -> Place:
    """A path is a file. A bare name is a saved metric, else NAME.yaml here or in metrics/, else a preset."""
    text = str(name)
    if "://" in text:
        raise InputError(f"A metric is not read from a URL. Download {text}, or keep it with `judgeflow metrics save`.")
    if isinstance(name, Path) or text.lower().endswith(FILE_SUFFIXES):
        path = folder / os.path.expanduser(text)
        if not os.path.lexists(path) and (hint := _similar_file(path)):
            raise InputError(f"There is no metric file {path}.{hint}")
        return Place.file(path)
    if text.lower().endswith(TABLE_SUFFIXES):
        raise InputError(f"{text} is a table, not a metric. The metric comes first: METRIC DATASET.")
    if text.startswith(PRESET):
        if (bare := text.removeprefix(PRESET)) in preset_names():
            return Place.preset(bare)
        raise InputError(_unknown("preset", bare, preset_names()))
    places = list(_places(text, store, folder))
    if files_first and (file := next((place for place in places if place.group == "file"), None)):
        return file
    if not places:
        return _saved_version(text, store)
    if len(places) > 1 and len({_content(place, store) for place in places}) > 1:
        others = " or ".join(place.reference for place in places[1:])
        log.warning(f"{text} stands for {places[0].reference} here. To use {others} instead, name it so.")
    return places[0]


def read_metric(place: Place, store: Store) -> Metric:
    """Read a metric and the inputs that it names, running none of its code."""
    return _Reader(store).read(place, ())


def build_metric(keys: Mapping[str, Any], source: str, store: Store, folder: Path = Path()) -> Metric:
    """A metric from the keys of a file in `folder`; `source` names it in errors."""
    return _Reader(store).build(keys, source, folder, ())


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def _places(name: str, store: Store, folder: Path) -> Iterator[Place]:
    if numbers := saved_versions(store, name):
        yield Place.saved(name, max(numbers))
    for file in (name, f"{name}.yaml", f"{name}.yml", f"metrics/{name}.yaml", f"metrics/{name}.yml"):
        if os.path.isfile(folder / file):
            yield Place.file(folder / file)
    if (spelling := name.lower().replace("-", "_").replace(" ", "_")) in preset_names():
        yield Place.preset(spelling)


def _similar_file(path: Path) -> str:
    """By stem, since any two short names are alike in their suffix."""
    names = {other.stem: other.name for other in path.parent.glob("*.y*ml")}
    return next((f" Did you mean {names[stem]!r}?" for stem in get_close_matches(path.stem, names, n=1)), "")


def _content(place: Place, store: Store) -> str | None:
    try:
        return read_metric(place, store).model_dump_json()
    except InputError:
        return None


def _saved_version(text: str, store: Store) -> Place:
    name, _, wanted = text.rpartition("@")
    if not (numbers := saved_versions(store, name)):
        raise InputError(_unknown("metric", name or text, [*saved_names(store), *(() if name else preset_names())]))
    by_text = {**{str(number): number for number in numbers}, "latest": max(numbers)}
    if (number := by_text.get(wanted.removeprefix("v"))) is None:
        raise InputError(f"The saved metric {name!r} has no version {wanted!r}. Its versions are 1 to {max(numbers)}.")
    return Place.saved(name, number)


def _unknown(kind: str, name: str, known: list[str]) -> str:
    return (
        f"No {kind} is named {name[:100]!r}.{did_you_mean(name[:100], known)} "
        "Give the path of a metric file, or a name from `judgeflow metrics list`."
    )


class _Reader:
    """Follows a composite metric's inputs. `within` holds the metrics that are being read, outermost first."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._parts = count()

    def read(self, place: Place, within: tuple[Place, ...]) -> Metric:
        if _identity(place) in map(_identity, within):
            circle = " -> ".join(step.reference for step in (*within, place))
            raise InputError(f"A metric cannot be its own input: {circle}. Remove one of these from `inputs`.")
        if place.path:
            keys, folder = read_yaml(place.path), place.path.parent
        else:
            keys, folder = parse_yaml(self._store.read(saved_key(place.name, place.number)), place.reference), Path()
        return self.build({**keys, "name": keys.get("name") or place.name}, place.reference, folder, (*within, place))

    def build(self, keys: Mapping[str, Any], source: str, folder: Path, within: tuple[Place, ...]) -> Metric:
        if next(self._parts) > MAX_PARTS:
            raise InputError(f"{source}: a composite metric may rest on at most {MAX_PARTS} others. Use fewer.")
        if inputs := keys.get("inputs"):
            entries = inputs if isinstance(inputs, list) else [inputs]
            keys = {**keys, "inputs": [self._input(entry, source, folder, within) for entry in entries]}
        metric = checked(Metric, keys, source)
        if metric.scorer:
            home = folder / (metric.scorer_folder or "")
            found = os.path.abspath(home) if holds_module(home, metric.scorer) else None
            metric = metric.model_copy(update={"scorer_folder": found})
        return _pinned(metric)

    def _input(self, entry: object, source: str, folder: Path, within: tuple[Place, ...]) -> Metric:
        if isinstance(entry, dict):
            return self.build(entry, f"{source}, input {entry.get('name', '')}".strip(), folder, within)
        if not (isinstance(entry, str) and entry.isprintable()):
            raise InputError(f"{source}: each of `inputs` is a metric's file or name, such as [grounded.yaml, tone].")
        # `locate` would read every candidate, this metric perhaps among them, to see whether they differ.
        first = next(_places(entry, self._store, folder), None)
        try:
            place = first or locate(entry, self._store, folder)
        except InputError as error:
            raise InputError(f"{source}, inputs: {error}") from None
        return self.read(place, within)


def _identity(place: Place) -> str:
    return os.path.realpath(place.path) if place.path else place.reference


def _pinned(metric: Metric) -> Metric:
    """Tie a code metric's version to its code as that is now."""
    code = metric.scorer and scorer_hash(metric.scorer, metric.scorer_folder)
    return metric.model_copy(update={"scorer_hash": code, "inputs": [_pinned(part) for part in metric.inputs]})
