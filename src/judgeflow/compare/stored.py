"""The whole job of `judgeflow compare`."""

import os

from judgeflow.compare.agent_runs import compare_agent_runs
from judgeflow.compare.changes import StoredRun, changes_between
from judgeflow.compare.comparison import LISTED, Comparison, RunComparison
from judgeflow.compare.judge_runs import compare_judge_runs
from judgeflow.errors import InputError
from judgeflow.report.comparison_page import comparison_page
from judgeflow.report.saving import save_page
from judgeflow.runs.lookup import find_run
from judgeflow.store import Store


def compare_runs(
    base: str, new: str, *, store: str | os.PathLike[str] | Store | None = None, listed: int | None = LISTED
) -> RunComparison:
    """Is the new run worse or better than the base? Each is an id, a unique start or end of one, or `latest`.

    Writes a report page, and lists at most `listed` flipped rows each way (None for all).
    """
    kept = Store(store)
    before, after = (StoredRun.load(kept, find_run(kept, name)) for name in (base, new))
    kinds = {before.manifest.kind, after.manifest.kind}
    # The page is the same whatever the caller lists.
    wanted = None if listed is None else max(listed, LISTED)
    by_metric: dict[str, Comparison] = {}
    if kinds == {"agent"}:
        found, by_metric = compare_agent_runs(kept, before, after, listed=wanted)
    elif "agent" in kinds:
        raise InputError("An agent evaluation can only be compared with another one. See `judgeflow runs list`.")
    else:
        found = compare_judge_runs(kept, before, after, listed=wanted)
    changes = changes_between(before, after)
    result = RunComparison(**dict(found), base_run=before.id, new_run=after.id, changes=changes, metrics=by_metric)
    key = f"comparisons/{before.id}_{after.id}.html"
    report = save_page(kept, key, lambda: comparison_page(kept, before, after, _first(result, LISTED)))
    return _first(result, listed).model_copy(update={"report": report})


def _first(result: RunComparison, listed: int | None) -> RunComparison:
    lists = {"worsened_rows": result.worsened_rows[:listed], "improved_rows": result.improved_rows[:listed]}
    return result.model_copy(update=lists)
