"""Take answers from an earlier evaluation: to resume it, or to judge them again."""

from datetime import UTC, datetime

from judgeflow.agent.cases import Case, read_cases
from judgeflow.agent.journal import Paid, read_journal
from judgeflow.agent.spool import Attempts
from judgeflow.agent.summary import KIND
from judgeflow.errors import InputError
from judgeflow.runs.index import entries
from judgeflow.runs.lookup import find_run, load_manifest, load_summary
from judgeflow.runs.plan import RESUMES_WITHIN
from judgeflow.runs.record import Manifest
from judgeflow.store import Store

CASES = "cases.json.gz"
ANSWERS = "answers"


def interrupted_twin(store: Store, identity: str) -> str | None:
    """The latest evaluation of the same agent on the same cases, if it was left unfinished not long ago."""
    for run_id in _evaluations(store):
        manifest = load_manifest(store, run_id)
        if datetime.now(UTC) - manifest.started_at > RESUMES_WITHIN:
            break
        if manifest.details.get("identity") == identity:
            return run_id if load_summary(store, run_id).status in ("interrupted", "error") else None
    return None


def stored_calls(store: Store, run_id: str) -> tuple[Attempts, list[Paid]]:
    # An evaluation's first write holds all that it took from its parent.
    while not store.names(f"runs/{run_id}/{ANSWERS}") and (parent := load_manifest(store, run_id).parent):
        run_id = parent
    return read_journal(store, f"runs/{run_id}/{ANSWERS}")


def stored_evaluation(store: Store, name: str) -> tuple[Manifest, list[Case], Attempts]:
    """`latest` is the latest evaluation, whatever other runs came after it."""
    latest = _evaluations(store)[:1] if name == "latest" else []
    manifest = load_manifest(store, latest[0] if latest else find_run(store, name))
    run_id = manifest.run_id
    if manifest.kind != KIND:
        raise InputError(f"Run {run_id} is not an agent evaluation. `judgeflow agent list` shows those.")
    if load_summary(store, run_id).status == "running":
        raise InputError(f"The evaluation {run_id} is in progress. Wait for it to end.")
    if not (attempts := stored_calls(store, run_id)[0]) or not store.exists(f"runs/{run_id}/{CASES}"):
        raise InputError(f"The evaluation {run_id} has no answers. `judgeflow agent list` shows the others.")
    return manifest, read_cases(store, f"runs/{run_id}/{CASES}"), attempts


def _evaluations(store: Store) -> list[str]:
    return [entry.run_id for entry in entries(store) if entry.kind == KIND]
