"""Take up a sweep that was cut short, on the terms on which a run resumes."""

from collections.abc import Iterable
from datetime import UTC, datetime

from judgeflow import loop
from judgeflow.compare.changes import StoredRun
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import judge_all
from judgeflow.judge.served import served_models
from judgeflow.judge.spec import JudgeSpec
from judgeflow.rows import Row
from judgeflow.runs.gate import too_many_failed
from judgeflow.runs.index import digest, entries
from judgeflow.runs.plan import RESUMES_WITHIN
from judgeflow.runs.record import RunSummary
from judgeflow.store import Store
from judgeflow.validate.snapshot import Snapshot

PLAN = "sweep"
"""The detail that holds a sweep's plan: in each set-up's run, and in the sweep's own if it was not cut short."""


def plan_of(setups: Iterable[tuple[JudgeSpec, Snapshot]]) -> str:
    return digest(sorted((spec.identity, snapshot.hash) for spec, snapshot in setups))


def finished_setups(store: Store, name: str, plan: str, max_failed: float) -> dict[str, RunSummary]:
    """By judge: the runs that this plan has finished within a day, and since it last ran to its end."""
    found: dict[str, RunSummary] = {}
    for entry in entries(store):
        if entry.name_digest != digest(name) or not (run := StoredRun.find(store, entry.run_id)):
            continue
        if datetime.now(UTC) - run.manifest.started_at > RESUMES_WITHIN:
            break
        if run.manifest.details.get(PLAN) != plan or run.manifest.parent:
            continue
        if not run.manifest.spec:
            break
        if run.summary.status == "running":
            return {}
        if run.summary.scorecard and not too_many_failed(run.summary, max_failed):
            found.setdefault(entry.judge, run.summary)
    return found


def is_still_served(store: Store, spec: JudgeSpec, snapshot: Snapshot, run: RunSummary) -> bool:
    """Judges one row, to learn whether the model behind the name is still the run's."""
    if not any(voter.endpoint for voter in spec.all_voters):
        return True
    (fields,) = next(snapshot.batches(store, spec.metric.fields, 0, 1)).to_pylist()
    probes = loop.run(judge_all(build_judge(spec.without_cascade(), store), [Row(0, fields)]))
    return served_models(probes) <= set(run.served_models)
