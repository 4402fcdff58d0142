"""The run that a test is held against. It is kept under the test's name, and moves only when the user says so."""

from datetime import UTC, datetime
from urllib.parse import unquote

from pydantic import BaseModel

from judgeflow.agent.summary import KIND as AGENT
from judgeflow.agent.summary import as_evaluation, judge_failure
from judgeflow.errors import InputError
from judgeflow.runs.gate import too_many_failed
from judgeflow.runs.record import Manifest, RunSummary
from judgeflow.store import Store, key_part

FOLDER = "baselines"


class Baseline(BaseModel):
    name: str
    run_id: str
    set_at: datetime


def find_baseline(store: Store, name: str) -> Baseline | None:
    return store.load_latest(_folder(name), Baseline)


def list_baselines(store: Store) -> list[Baseline]:
    return [found for name in store.names(FOLDER) if (found := find_baseline(store, unquote(name)))]


def set_baseline(store: Store, name: str, run_id: str, *, unless_set: bool = False) -> Baseline:
    new = Baseline(name=name, run_id=run_id, set_at=datetime.now(UTC)).model_dump_json().encode()

    def edit(before: bytes | None) -> bytes:
        return before if before and (unless_set or Baseline.model_validate_json(before).run_id == run_id) else new

    store.add_version(_folder(name), edit)
    baseline = find_baseline(store, name)
    assert baseline
    return baseline


def baseline_name(manifest: Manifest) -> str:
    """The suite test that a run belongs to, else its metric."""
    return str(manifest.details.get("test") or manifest.name)


def require_fit(summary: RunSummary, max_failed: float) -> None:
    """Failed rows count as wrong, so a baseline with many of them would let a real drop pass."""
    if summary.status not in ("completed", "incomplete"):
        raise InputError(f"Run {summary.run_id} is {summary.status}. Only a finished run can be a baseline.")
    if summary.kind == AGENT:
        problem = judge_failure(as_evaluation(summary).model_copy(update={"max_failed": max_failed}))
    elif not summary.scorecard:
        raise InputError(f"Run {summary.run_id} has no score, so it cannot be a baseline. Use a run with labels.")
    else:
        problem = too_many_failed(summary, max_failed)
    if problem:
        raise InputError(f"{problem} That would make a lenient baseline: use another run, or raise --max-failed.")


def _folder(name: str) -> str:
    return f"{FOLDER}/{key_part(name)}"
