"""End a `--new` run that was stopped, so that the next one goes on from there and pays for no unit twice."""

from judgeflow.errors import JudgeflowError
from judgeflow.judge.protocol import Outcome, Status
from judgeflow.logs.conclude import Conclusion
from judgeflow.runs.lookup import load_manifest
from judgeflow.runs.part_names import list_parts
from judgeflow.runs.parts import written_positions
from judgeflow.runs.pipeline import conclude, write_outcomes
from judgeflow.runs.record import RunSummary
from judgeflow.runs.run import take_over
from judgeflow.store import Store


def conclude_stopped(store: Store, stop: JudgeflowError, conclusion: Conclusion) -> RunSummary | None:
    """Resuming would not do: it takes the same rows, and new logs keep coming. None if nothing was judged."""
    if not stop.run_id or not any(part.judged for part in list_parts(store, stop.run_id)):
        return None
    if not (run := take_over(store, load_manifest(store, stop.run_id))):
        return None
    with run:
        asked = written_positions(store, run.id, 0, run.snapshot.rows)
        left = (position for position in range(run.snapshot.rows) if position not in asked)
        write_outcomes(run, (Outcome(position, Status.ERROR, reason=f"Not asked. {stop}") for position in left))
        return conclude(run, conclusion)
