"""Find and open the runs in a store."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from judgeflow.errors import InputError
from judgeflow.judge.protocol import Usage
from judgeflow.runs.index import Entry, digest, entries
from judgeflow.runs.lease import Lease
from judgeflow.runs.part_names import list_parts
from judgeflow.runs.record import Manifest, RunSummary
from judgeflow.store import Damaged, Missing, Store

if TYPE_CHECKING:
    import pyarrow as pa

# Parts of another run, which users reach through that one.
INNER_KINDS = {"agent_metric", "held_out"}

log = logging.getLogger(__name__)


def find_run(store: Store, name: str) -> str:
    """The id that `latest`, an id, or a unique start or end of one stands for."""
    known = entries(store)
    if name == "latest":
        present = (entry.run_id for entry in _of_kind(known, None) if store.exists(f"runs/{entry.run_id}/run.json"))
        found = list(islice(present, 1))
    else:
        found = [entry.run_id for entry in known if entry.run_id.startswith(name) or entry.run_id.endswith(name)]
    if not found:
        raise InputError(f"No run {name!r} in {store.url}. See `judgeflow runs list`, or name the store with --store.")
    if len(found) > 1:
        raise InputError(f"{name!r} fits {len(found)} runs, such as {found[0]} and {found[1]}. Give more of the id.")
    return found[0]


def list_runs(
    store: Store, *, kind: str | None = None, name: str | None = None, limit: int | None = None
) -> list[RunSummary]:
    """Newest first. Only the runs returned are opened."""
    wanted = name and digest(name)
    chosen = [entry.run_id for entry in _of_kind(entries(store), kind) if wanted in (None, entry.name_digest)]

    def opened(run_id: str) -> RunSummary | None:
        try:
            return load_summary(store, run_id)
        except Damaged as error:
            log.warning("%s", error)
        except Missing:
            pass  # Its folder was deleted.
        return None

    if store.is_local:
        return list(islice(filter(None, map(opened, chosen)), limit))
    with ThreadPoolExecutor(16) as readers:
        return list(filter(None, readers.map(opened, chosen[:limit])))


def load_manifest(store: Store, run_id: str) -> Manifest:
    try:
        return store.load(f"runs/{run_id}/run.json", Manifest)
    except FileNotFoundError:
        raise Missing(f"{store.address('runs')} has no run {run_id}. See `judgeflow runs list`.") from None


def load_summary(store: Store, run_id: str) -> RunSummary:
    """A finished run's summary, or how far an unfinished one has come."""
    with suppress(FileNotFoundError):
        summary = store.load(f"runs/{run_id}/summary.json", RunSummary)
        # The store may have moved since.
        for attribute in ("results", "report"):
            if address := getattr(summary, attribute):
                setattr(summary, attribute, store.address(f"runs/{run_id}/{address.rpartition('/')[2]}"))
        return summary
    stop, parts = Lease.latest(store, run_id).ended(), list_parts(store, run_id)
    return load_manifest(store, run_id).summary(
        status=stop.status if stop else "running",
        reason=stop and stop.reason,
        judged=sum(part.judged for part in parts),
        failed=sum(part.rows - part.judged for part in parts),
        usage=Usage(cost=sum(part.cost for part in parts) or None),
    )


def results_key(store: Store, run_id: str) -> str:
    key = f"runs/{run_id}/results.parquet"
    if not store.exists(key):
        status = load_summary(store, run_id).status
        remedy = {"running": "Wait for it to end.", "completed": "Name a run that judged rows."}
        raise InputError(f"Run {run_id} ({status}) has no results. {remedy.get(status, 'Repeat its command first.')}")
    return key


def read_results(store: Store, run_id: str, columns: Sequence[str] | None = None) -> "pa.Table":
    import pyarrow.parquet as pq

    with store.open(results_key(store, run_id)) as file:
        return pq.ParquetFile(file).read(columns)


def _of_kind(known: list[Entry], kind: str | None) -> list[Entry]:
    return [entry for entry in known if (entry.kind == kind if kind else entry.kind not in INNER_KINDS)]
