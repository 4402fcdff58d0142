"""Watch the processes that judge a job: show their progress, and split the limits between them."""

import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from judgeflow.progress import progress
from judgeflow.runs.job import Job
from judgeflow.runs.part_names import list_parts
from judgeflow.runs.shift import Share, Standing, end_shift, standing_of

CHUNKS_AT_ONCE = 6
LOOK_SECONDS = 0.25


class Crew(Protocol):
    """The processes that work on a job, by name."""

    def standings(self, job: Job) -> Mapping[str, Standing]: ...

    def assign(self, job: Job, shares: Mapping[str, Share]) -> None: ...

    def stop(self, job: Job) -> None: ...


class Local:
    """This process alone, which has the limits to itself."""

    def standings(self, job: Job) -> Mapping[str, Standing]:
        return {"here": standing} if (standing := standing_of(job.name)) else {}

    def assign(self, job: Job, shares: Mapping[str, Share]) -> None:
        pass

    def stop(self, job: Job) -> None:
        end_shift(job.name)


@contextmanager
def oversee(job: Job, crew: Crew) -> Iterator[None]:
    """However the block ends, judging stops and what was judged is stored."""
    ended, seen = threading.Event(), dict[str, Standing]()
    done_before = sum(part.rows for part in list_parts(job.store, job.run_id))

    def watch() -> None:
        with progress("Judging", job.snapshot.rows) as advance:
            shown = 0
            while not ended.wait(LOOK_SECONDS):
                alive = crew.standings(job)
                # A lost worker stays in the sums: its money is spent.
                seen.update(alive)
                done = min(done_before + sum(standing.rows for standing in seen.values()), job.snapshot.rows)
                advance(done - shown)
                shown = done
                crew.assign(job, split_limits(job, alive, sum(standing.committed for standing in seen.values())))

    watcher = threading.Thread(target=watch, name="judgeflow-oversight", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        crew.stop(job)


def split_limits(job: Job, alive: Mapping[str, Standing], committed: float) -> dict[str, Share]:
    """Equal parts of the rate, and of the money that is left, for the processes that have rows in hand."""
    part = 1 / max(sum(standing.busy for standing in alive.values()), 1)
    left = math.inf if job.max_cost is None else job.max_cost - job.spent_before - committed
    return {name: Share(part, standing.committed + left * part) for name, standing in alive.items()}
