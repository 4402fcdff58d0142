"""Compare two evaluations of an agent: the share of answers that need no attention, case by case."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from judgeflow.compare.changes import StoredRun
from judgeflow.compare.comparison import Comparison
from judgeflow.compare.findings import flipped_rows, paired_figures
from judgeflow.compare.measures import rate_measure
from judgeflow.errors import InputError
from judgeflow.runs.lookup import read_results
from judgeflow.runs.wording import counted
from judgeflow.score.tally import mean_tally
from judgeflow.store import Store

Answers = Iterable[tuple[str, bool | None]]
"""Each answer's case, and whether it is fine; None where no judge could say."""


def compare_agent_runs(
    store: Store, base: StoredRun, new: StoredRun, *, listed: int | None
) -> tuple[Comparison, dict[str, Comparison]]:
    """The whole comparison, and one for each metric that both evaluations used."""
    checks = [run.manifest.details.get("checks", {}) for run in (base, new)]
    shared = [name for name in checks[0] if name in checks[1]]
    columns = ["row_id", "ok", "flags", *(f"{name}_status" for name in shared)]
    runs = [read_results(store, run.id, columns).to_pylist() for run in (base, new)]
    whole = _compare_cases([[(row["row_id"], row["ok"]) for row in rows] for rows in runs], listed)
    if not whole:
        raise InputError("The two evaluations share no judged case. Run both on the same prompts and answers.")
    notes = list(whole.notes)
    if whole.only_base or whole.only_new:
        notes.append(
            f"Compared on the {counted(whole.rows, 'case')} judged in both. "
            f"{whole.only_base:,} are only in the base run and {whole.only_new:,} only in the new one."
        )
    if unjudged := sum(row["ok"] is None for rows in runs for row in rows):
        notes.append(
            f"Left out: {counted(unjudged, 'answer')} on which a judge failed, which is not the agent's fault."
        )
    if checks[0] != checks[1]:
        notes.append("The metrics or thresholds differ, so a change may be theirs and not the agent's.")
    by_metric = {
        name: _compare_cases([[(row["row_id"], _passes(name, row)) for row in rows] for rows in runs], listed=0)
        for name in shared
    }
    return whole.model_copy(update={"notes": notes}), {name: found for name, found in by_metric.items() if found}


def _passes(metric: str, row: dict[str, str | None]) -> bool | None:
    return metric not in (row["flags"] or "").split(", ") if row[f"{metric}_status"] == "ok" else None


def _compare_cases(runs: list[Answers], listed: int | None) -> Comparison | None:
    base, new = map(_by_case, runs)
    cases = [case for case in new if case in base]
    if not cases:
        return None
    base_rows, new_rows = (np.array([run[case][0] for case in cases]) for run in (base, new))
    shares = [np.array([run[case][1] for case in cases]) for run in (base, new)]
    tallies, gains = (mean_tally(shares[0]), mean_tally(shares[1])), shares[1] - shares[0]
    before, after = (
        pa.table({"row_id": cases, "place": rows, "value": share, "status": ["ok"] * len(cases)})
        for rows, share in zip((base_rows, new_rows), shares, strict=True)
    )
    return Comparison(
        **paired_figures(rate_measure(tallies[0].totals()), tallies, np.arange(len(cases)), gains),
        **flipped_rows(before, after, gains, listed),
        only_base=len(base) - len(cases),
        only_new=len(new) - len(cases),
    )


def _by_case(answers: Answers) -> dict[str, tuple[int, float]]:
    """For each case, the place of the answer to show (a bad one, if any) and the share of its answers that are fine."""
    found = defaultdict(list)
    for place, (case, fine) in enumerate(answers):
        if fine is not None:
            found[case].append((fine, place))
    return {case: (min(seen)[1], sum(fine for fine, _ in seen) / len(seen)) for case, seen in found.items()}
