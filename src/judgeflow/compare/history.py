"""A metric's score over time, with what changed from each run to the next."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel

from judgeflow.compare.changes import StoredRun, changes_between
from judgeflow.compare.comparison import Change
from judgeflow.errors import InputError, did_you_mean
from judgeflow.metrics.load import load_metric
from judgeflow.report.page import render
from judgeflow.report.saving import save_page
from judgeflow.runs.index import digest, entries
from judgeflow.runs.lookup import INNER_KINDS, list_runs
from judgeflow.score.scorecard import Score
from judgeflow.store import Store

LIMIT = 100
# These score a part of a dataset that their job picked, which would show as a jump.
ON_CHOSEN_ROWS = {*INNER_KINDS, "tune", "teach", "distill"}


class Point(BaseModel):
    run_id: str
    started_at: datetime
    score: Score
    """With failed rows counted as wrong."""
    failed: int
    model: str | None
    dataset: str | None
    changes: list[Change]
    """Since the point before."""


class History(BaseModel):
    metric: str
    runs: list[Point]
    """Oldest first."""
    report: str | None = None


def history_of(
    metric: str, *, store: str | os.PathLike[str] | Store | None = None, dataset: str | None = None, limit: int = LIMIT
) -> History:
    """The latest scored runs of a metric, given by name or file, with a chart page."""
    kept = Store(store)
    name, run_ids = _runs_named(kept, metric)
    runs: list[StoredRun] = []
    with ThreadPoolExecutor(1 if kept.is_local else 16) as readers:
        for start in range(0, len(run_ids), limit):
            loaded = readers.map(lambda run_id: StoredRun.find(kept, run_id), run_ids[start : start + limit])
            runs += [run for run in loaded if run and _score(run) and _is_on(dataset, run)]
            if len(runs) >= limit:
                break
    if not runs:
        where = f" on {dataset}" if dataset else ""
        raise InputError(f"No run of {name}{where} has a score. Make one with `judgeflow test` on labelled rows.")
    points: list[Point] = []
    runs = runs[:limit][::-1]
    for before, run in zip([runs[0], *runs], runs, strict=False):
        facts = run.summary.model_dump(include={"run_id", "started_at", "failed", "model", "dataset"})
        points.append(Point.model_validate(facts | {"score": _score(run), "changes": changes_between(before, run)}))
    # F1 and RMSE cannot share an axis, so a metric whose output type changed starts afresh.
    points = [point for point in points if point.score.name == points[-1].score.name]
    key = f"histories/{points[-1].run_id}_{digest([point.run_id for point in points])}.html"
    report = save_page(kept, key, lambda: render("history.html", metric=name, points=points))
    return History(metric=name, runs=points, report=report)


def _runs_named(store: Store, metric: str) -> tuple[str, list[str]]:
    """The metric's name, and its runs' ids, newest first."""
    known, name = entries(store), metric
    if all(entry.name_digest != digest(name) for entry in known):
        with suppress(InputError):
            name = load_metric(metric, store).name
    if named := [entry for entry in known if entry.name_digest == digest(name)]:
        return name, [entry.run_id for entry in named if entry.kind not in ON_CHOSEN_ROWS]
    hint = did_you_mean(name, {run.name for run in list_runs(store, limit=LIMIT)})
    raise InputError(f"{store.url} has no run of a metric named {name!r}.{hint or ' See `judgeflow runs list`.'}")


def _score(run: StoredRun) -> Score | None:
    card = run.summary.scorecard
    return card.ranked if card and card.ranked.value is not None else None


def _is_on(dataset: str | None, run: StoredRun) -> bool:
    return dataset is None or os.path.basename(dataset) == os.path.basename(run.summary.dataset or "")
