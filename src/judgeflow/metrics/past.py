"""How a metric has scored before."""

from judgeflow.compare.history import ON_CHOSEN_ROWS
from judgeflow.runs.lookup import list_runs
from judgeflow.runs.record import RunSummary
from judgeflow.store import Store

MOST_SHOWN = 10
MOST_OPENED = 200


def past_scores(store: Store, name: str) -> list[RunSummary]:
    """The latest scored runs of every version, newest first."""
    scored = [
        run for run in list_runs(store, name=name, limit=MOST_OPENED) if run.score and run.kind not in ON_CHOSEN_ROWS
    ]
    if len(scored) < MOST_SHOWN:
        # Scheduled runs on logs have no score, and can bury the tests that do.
        scored += list_runs(store, kind="test", name=name, limit=MOST_SHOWN)
    return list({run.run_id: run for run in scored if run.score}.values())[:MOST_SHOWN]
