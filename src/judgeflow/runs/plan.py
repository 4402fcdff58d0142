"""Begin a judging run, or resume the interrupted one that it repeats."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from judgeflow import loop
from judgeflow.endpoint.allowance import cap_reached
from judgeflow.endpoint.prices import price_of
from judgeflow.errors import InputError
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import Outcome, judge_all
from judgeflow.judge.served import names_in, served_models
from judgeflow.judge.spec import JudgeSpec
from judgeflow.options import RunOptions
from judgeflow.runs.estimate import estimate
from judgeflow.runs.index import Entry, entries
from judgeflow.runs.inherit import inherit_by_content, inherit_by_position
from judgeflow.runs.job import Job
from judgeflow.runs.lease import Lease
from judgeflow.runs.lookup import load_manifest
from judgeflow.runs.part_names import list_parts
from judgeflow.runs.parts import read_part, verdict_table, write_part
from judgeflow.runs.record import Manifest
from judgeflow.runs.results import RESULTS
from judgeflow.runs.run import Run, new_manifest, start_run, take_over
from judgeflow.store import Store
from judgeflow.validate.snapshot import Snapshot

RESUMES_WITHIN = timedelta(days=1)
# A batch may take a day, and providers keep its answers for a month.
BATCH_RESUMES_WITHIN = timedelta(days=30)
PROBES = 3

log = logging.getLogger(__name__)


@contextmanager
def open_run(
    store: Store,
    spec: JudgeSpec,
    snapshot: Snapshot,
    options: RunOptions,
    *,
    kind: str,
    details: dict[str, Any] | None,
    parent: str | None,
    retry: bool = False,
) -> Iterator[tuple[Run, Job]]:
    """With `retry`, the parent's verdicts are kept and only its failed rows are left to judge."""
    check_options(spec, options)
    details = {**(details or {}), **({"batch": True} if options.batch else {})}
    wanted = new_manifest(kind, spec.metric.name, spec, snapshot, parent, details)
    earlier = None if options.fresh else interrupted_twin(store, wanted)
    if earlier and options.max_cost and not options.batch:
        _require_room(store, earlier, options.max_cost)
    probes = _probe(store, spec, earlier) if earlier and not options.batch else []
    run = take_over(store, earlier) if earlier and _same_model(store, earlier, probes) else None
    if run:
        run.resumed = min(sum(part.rows for part in list_parts(store, run.id)), snapshot.rows)
        log.info("Resuming run %s: %s of %s rows are done.", run.id, f"{run.resumed:,}", f"{snapshot.rows:,}")
    else:
        run = start_run(store, wanted)
    try:
        with run:
            write_part(store, run.id, verdict_table(spec.metric.scale, probes))
            if retry and parent:
                inherit_by_position(run, parent, failures_too=False)
            if options.reuse:
                inherit_by_content(run)
            yield run, _job(run, spec, options)
    except BaseException as error:
        if getattr(error, "run_id", None):
            how = "Repeat the command without --fresh" if options.fresh else "Repeat the command"
            log.info("Run %s keeps what it has judged. %s to resume it.", run.id, how)
        raise


def _job(run: Run, spec: JudgeSpec, options: RunOptions) -> Job:
    """With today's spec, since a resumed run may have been given another pace."""
    spent, row_cost = _spending(run.store, run.manifest) if options.max_cost else (0.0, 0.0)
    return Job(run.store, run.id, run.lease.number, spec, run.snapshot, options.max_cost, spent, row_cost)


def _spending(store: Store, manifest: Manifest) -> tuple[float, float]:
    """What a run has cost so far, and what its next row is likely to."""
    assert manifest.spec and manifest.snapshot
    paid = [part for part in list_parts(store, manifest.run_id) if part.cost]
    if paid and not manifest.details.get("batch"):
        spent = sum(part.cost for part in paid)
        return spent, spent / sum(part.rows for part in paid)
    estimated = estimate(store, manifest.spec, manifest.snapshot).cost or 0
    return sum(part.cost for part in paid), estimated / manifest.snapshot.rows


def _require_room(store: Store, earlier: Manifest, max_cost: float) -> None:
    """Even the row that checks the served model is paid for."""
    if sum(_spending(store, earlier)) > max_cost:
        error = cap_reached(max_cost)
        error.run_id = earlier.run_id
        raise error


def check_options(spec: JudgeSpec, options: RunOptions) -> None:
    if sum(map(bool, (options.batch, options.workers, options.dask_address))) > 1:
        raise InputError("--batch, --workers and --dask-address each choose where rows are judged. Give one of them.")
    if options.batch and (spec.cascade or not spec.voters or not all(voter.endpoint for voter in spec.voters)):
        raise InputError("--batch takes only models at an endpoint: no code metric, student or embedded judge.")
    if options.max_cost:
        require_prices(spec)


def require_prices(spec: JudgeSpec) -> None:
    if unpriced := [voter.model for voter in spec.all_voters if not price_of(voter)]:
        raise InputError(
            f"--max-cost needs a price for {unpriced[0]}. Add it to judgeflow.yaml, in dollars for a million tokens:\n"
            f"prices:\n  {unpriced[0]}: {{input: 0.25, output: 2.00}}"
        )


def interrupted_twin(store: Store, wanted: Manifest) -> Manifest | None:
    """The latest run of the same judge on the same rows, if it was left unfinished not long ago."""
    alike = Entry.of(wanted)[1:]
    run_id = next((entry.run_id for entry in entries(store) if entry[1:] == alike), None)
    files = store.names(f"runs/{run_id}") if run_id else []
    if not run_id or "run.json" not in files or "summary.json" in files or not Lease.latest(store, run_id).ended():
        return None
    # Its parts went when it finished, so its summary has been deleted since.
    if RESULTS in files and "verdicts" not in files:
        return None
    earlier, batch = load_manifest(store, run_id), wanted.details.get("batch")
    fresh_enough = datetime.now(UTC) - earlier.started_at < (BATCH_RESUMES_WITHIN if batch else RESUMES_WITHIN)
    return (
        earlier if fresh_enough and (earlier.parent, earlier.details.get("batch")) == (wanted.parent, batch) else None
    )


def _probe(store: Store, spec: JudgeSpec, earlier: Manifest) -> list[Outcome]:
    """Judge the next row, to learn which model answers now. Its verdict is kept either way."""
    assert earlier.snapshot
    if not any(voter.endpoint for voter in spec.all_voters) or not list_parts(store, earlier.run_id):
        return []
    rows, _ = next(Job(store, earlier.run_id, 0, spec, earlier.snapshot).pending(), ([], 0))
    judge = build_judge(spec.without_cascade(), store)
    probes: list[Outcome] = []
    for row in rows[:PROBES]:
        probes += loop.run(judge_all(judge, [row]))
        if probes[-1].served_model:
            break
    return probes


def _same_model(store: Store, earlier: Manifest, probes: list[Outcome]) -> bool:
    now, before = served_models(probes), set[str]()
    for part in list_parts(store, earlier.run_id):
        if now <= before:
            break
        answers = read_part(store, earlier.run_id, part, ["served_model", "requests"]).to_pydict()
        before |= names_in(served for served, requests in zip(*answers.values(), strict=True) if requests)
    if before and not now <= before:
        log.info("Not resuming run %s: the model now answers as %s.", earlier.run_id, ", ".join(sorted(now)))
        return False
    return True
