"""Rank the rows whose label is itself most likely wrong: those on which judges agree with each other against it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median_low
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, Field

from judgeflow.errors import InputError
from judgeflow.judge.spec import STUDENT
from judgeflow.metrics.scale import Scale, Value
from judgeflow.read.sheet import write_csv
from judgeflow.report.verdicts import tolerance
from judgeflow.runs.learnt import learnt_rows
from judgeflow.runs.lookup import list_runs, load_manifest, read_results, results_key
from judgeflow.runs.record import Manifest
from judgeflow.score.agreement import disagreement
from judgeflow.store import Store

RUNS_CONSULTED = 20
_VOTE_COLUMNS = ["content_hash", "value", "votes", "confidence", "reused", "answered_by"]


class Suspect(BaseModel):
    row_id: str
    label: Value
    suggested: Value
    unanimous: bool
    votes_for: int
    """Votes for `suggested`; for numbers, votes on its side of the label."""
    votes: int
    judges: int
    strength: float
    """Each judge adds its confidence in `suggested`, or takes off its confidence in anything else."""
    fields: dict[str, Any] = {}
    explanation: str | None = None


class Suspects(BaseModel):
    metric: str
    scale: Scale = Field(exclude=True)
    runs: list[str]
    """The run whose labels are in question, then the others that were consulted."""
    judges: list[str]
    found: int
    suspects: list[Suspect]


class _Vote(NamedTuple):
    judge: str
    value: Any
    confidence: float


def find_suspects(store: Store, run_ids: Sequence[str], limit: int) -> Suspects:
    """The labels are the first run's. Given no others, the metric's latest runs are consulted too."""
    first, *others = (load_manifest(store, run_id) for run_id in dict.fromkeys(run_ids))
    if not first.spec:
        raise InputError(f"Run {first.run_id} has several metrics. Name a run of one; see `judgeflow runs list`.")
    metric = first.spec.metric
    rows = read_results(store, first.run_id, ["row_id", "label", "content_hash"])
    if rows["label"].null_count == len(rows):
        raise InputError(f"Run {first.run_id} has no labels to doubt. Name a run on labelled rows.")
    if unlike := [run.run_id for run in others if not _same_scale(run, metric.scale)]:
        raise InputError(f"Run {unlike[0]} does not give the same kind of verdict as {first.run_id}. Leave it out.")
    runs = [first, *(others or _latest_runs(store, first, metric.scale))]
    # A rescored or retried run holds its parent's verdicts, which must not count twice.
    lineages = {run.run_id: run.parent or run.run_id for run in runs}
    runs = list({_ancestor(run.run_id, lineages): run for run in reversed(runs)}.values())
    runs.sort(key=lambda run: run is not first)

    disputed = np.unique(np.concatenate([_disputed(store, run, rows, metric.scale) for run in runs]))
    candidates = rows.take(disputed)
    votes, consulted = defaultdict[str, list[_Vote]](list), list[str]()
    for run in runs:
        for content_hash, vote in _votes(store, run, candidates["content_hash"], reused_too=run is first):
            votes[content_hash].append(vote)
            consulted += [run.run_id] if run.run_id not in consulted[-1:] else []
    ranked = [
        (place, suspect)
        for place, row in zip(disputed.tolist(), candidates.to_pylist(), strict=True)
        if (suspect := _weigh(metric.scale, row["row_id"], row["label"], votes[row["content_hash"]]))
    ]
    ranked.sort(key=lambda pair: _rank(metric.scale, pair[1]), reverse=True)
    _add_texts(store, first.run_id, metric.fields, dict(ranked[:limit]))
    return Suspects(
        metric=metric.name,
        scale=metric.scale,
        runs=list(dict.fromkeys([first.run_id, *consulted])),
        judges=sorted({vote.judge for cast in votes.values() for vote in cast}),
        found=len(ranked),
        suspects=[suspect for _, suspect in ranked[:limit]],
    )


def write_suspects(path: str, found: Suspects) -> None:
    """The label column is left empty: taking the judges' word for it would only flatter them."""
    if os.path.lexists(os.path.expanduser(path)):
        raise InputError(f"{path} exists, and may hold your labels. Give --out a new name.")
    fields = list(found.suspects[0].fields) if found.suspects else []
    header = ["row_id", *fields, "labelled as", "judges say", "votes", "explanation", f"label.{found.metric}", "reason"]
    rows = (
        [
            row.row_id,
            *row.fields.values(),
            row.label,
            row.suggested,
            f"{row.votes_for} of {row.votes}",
            row.explanation,
            None,
            None,
        ]
        for row in found.suspects
    )
    write_csv(path, header, rows)


def _same_scale(run: Manifest, scale: Scale) -> bool:
    return run.spec is not None and run.spec.metric.scale == scale


def _latest_runs(store: Store, first: Manifest, scale: Scale) -> list[Manifest]:
    latest = list_runs(store, name=first.name, limit=RUNS_CONSULTED)
    runs = [load_manifest(store, run.run_id) for run in latest if run.results and run.run_id != first.run_id]
    return [run for run in runs if _same_scale(run, scale)]


def _ancestor(run_id: str, parents: dict[str, str]) -> str:
    while parents.get(run_id, run_id) != run_id:
        run_id = parents[run_id]
    return run_id


def _disputed(store: Store, run: Manifest, rows: pa.Table, scale: Scale) -> Any:
    """The places of the rows on which this run's verdict is not the label."""
    results = read_results(store, run.run_id, ["content_hash", "value"])
    value = results["value"].take(pc.index_in(rows["content_hash"], results["content_hash"]))
    return np.flatnonzero(disagreement(scale, pa.table({"label": rows["label"], "value": value})) > tolerance(scale))


def _votes(store: Store, run: Manifest, hashes: pa.ChunkedArray, reused_too: bool) -> Iterator[tuple[str, _Vote]]:
    assert run.spec
    results = read_results(store, run.run_id, _VOTE_COLUMNS)
    # A judge that was tuned or trained on a row has been told its label.
    fair = pc.invert(pc.is_in(results["content_hash"], learnt_rows(store, run)))
    seats = [voter.model for voter in run.spec.voters]
    alone = run.summary(status="completed").model or run.run_id
    for row in results.filter(pc.and_(fair, pc.is_in(results["content_hash"], hashes))).to_pylist():
        if reused_too or not row["reused"]:
            cast = [(alone, row["value"])]
            if run.spec.cascade and (row["answered_by"] or "").startswith("student"):
                cast = [(STUDENT + run.spec.cascade.student, row["value"])]
            elif len(row["votes"] or ()) > 1:
                cast = list(zip(seats, row["votes"], strict=False))
            confidence = 1.0 if row["confidence"] is None else row["confidence"]
            for judge, value in cast:
                if value is not None:
                    # A student is one judge, whether or not the run names its version.
                    name = judge.partition("@")[0] if judge.startswith(STUDENT) else judge
                    yield row["content_hash"], _Vote(name, value, confidence)


def _weigh(scale: Scale, row_id: str, label: Any, votes: Sequence[_Vote]) -> Suspect | None:
    """A model has one say however often it ran, since it tends to repeat its own mistakes."""
    sides = [_side(scale, label, vote.value) for vote in votes]
    counts = Counter(vote.judge for vote in votes)
    support: defaultdict[object, float] = defaultdict(float)
    for vote, side in zip(votes, sides, strict=True):
        support[side] += vote.confidence / counts[vote.judge]
    leading = max(support, key=support.__getitem__, default=None)
    strength = round(2 * support[leading] - sum(support.values()), 9)
    if leading is None or strength <= 0:
        return None
    values = [vote.value for vote, side in zip(votes, sides, strict=True) if side == leading]
    return Suspect(
        row_id=row_id,
        label=label,
        suggested=round(fmean(values), 4) if scale.output == "percentage" else median_low(values),
        unanimous=len(values) == len(votes),
        votes_for=len(values),
        votes=len(votes),
        judges=len(counts),
        strength=strength,
    )


def _side(scale: Scale, label: Any, value: Any) -> object:
    """None for the label's own side; for numbers, whether the value is above it; otherwise the value."""
    if scale.is_numeric:
        return None if abs(value - label) <= tolerance(scale) else value > label
    return None if value == label else scale.format(value)


def _rank(scale: Scale, suspect: Any) -> tuple[float, ...]:
    gap = abs(suspect.suggested - suspect.label) if scale.is_numeric else 0
    return suspect.unanimous, suspect.strength, gap, suspect.votes_for


def _add_texts(store: Store, run_id: str, fields: Sequence[str], by_place: dict[int, Suspect]) -> None:
    with store.open(results_key(store, run_id)) as file:
        results, first = pq.ParquetFile(file), 0
        for index in range(results.num_row_groups):
            after = first + results.metadata.row_group(index).num_rows
            if places := [place for place in by_place if first <= place < after]:
                group = results.read_row_group(index, [*fields, "explanation"])
                for place, row in zip(places, group.take(np.array(places) - first).to_pylist(), strict=True):
                    by_place[place].explanation, by_place[place].fields = row.pop("explanation"), row
            first = after
