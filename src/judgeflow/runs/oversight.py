"""Watch the processes that judge a job: show their progress, and split the limits between them."""

import gc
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
                lost = sum(standing.committed for name, standing in seen.items() if name not in alive)
                crew.assign(job, split_limits(job, alive, lost))

    watcher = threading.Thread(target=watch, name="judgeflow-oversight", daemon=True)
    watcher.start()
    # Calls in flight make short-lived objects by the thousand, and few cycles.
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0] and max(thresholds[0], 50_000))
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        ended.set()
        watcher.join()
        crew.stop(job)


def split_limits(job: Job, alive: Mapping[str, Standing], lost: float) -> dict[str, Share]:
    """Busy processes share the provider's quota, which corrects any excess itself.

    Nothing corrects an excess over the user's caps, and an idle process may be given a chunk at any moment, so it
    keeps its part of them. Money moves only from idle ones: a busy one may be spending it just now.
    """
    quota = 1 / max(sum(standing.busy for standing in alive.values()), 1)
    caps = 1 / max(len(alive), job.workers)
    if job.max_cost is None:
        return dict.fromkeys(alive, Share(quota, caps, math.inf))
    held = {name: standing.may_spend if standing.busy else standing.committed for name, standing in alive.items()}
    free = job.max_cost - job.spent_before - lost - sum(held.values())
    return {name: Share(quota, caps, dollars + free / len(held)) for name, dollars in held.items()}
