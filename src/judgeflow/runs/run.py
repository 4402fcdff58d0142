"""A run that this process owns, from its manifest to its summary."""

import getpass
import logging
import os
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from types import TracebackType
from typing import Any, Self, TypeVar

from judgeflow.errors import CutShort, InputError, StoreError
from judgeflow.judge.spec import JudgeSpec
from judgeflow.runs.index import Entry
from judgeflow.runs.lease import Lease, Stop
from judgeflow.runs.record import Manifest, RunSummary
from judgeflow.store import Store
from judgeflow.validate.snapshot import Snapshot

Summary = TypeVar("Summary", bound=RunSummary)

log = logging.getLogger(__name__)


class Run:
    """As a context manager, it records why it stopped if it does not finish."""

    def __init__(self, store: Store, manifest: Manifest, lease: Lease) -> None:
        self.store, self.manifest, self.lease = store, manifest, lease
        self.resumed = 0
        """Rows that an earlier attempt had judged."""

    @property
    def id(self) -> str:
        return self.manifest.run_id

    @property
    def spec(self) -> JudgeSpec:
        assert self.manifest.spec, "this kind of run has no judge"
        return self.manifest.spec

    @property
    def snapshot(self) -> Snapshot:
        assert self.manifest.snapshot, "this kind of run has no rows"
        return self.manifest.snapshot

    def key(self, name: str) -> str:
        return f"runs/{self.id}/{name}"

    def summary(self, **figures: Any) -> RunSummary:
        """A summary with the manifest's facts filled in; completed, unless `status` is given."""
        seconds = (datetime.now(UTC) - self.manifest.started_at).total_seconds()
        return self.manifest.summary(**{"status": "completed", "seconds": seconds, "resumed": self.resumed, **figures})

    def finish(self, summary: Summary) -> Summary:
        self.store.write(self.key("summary.json"), summary.model_dump_json(indent=1).encode())
        return summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None or (isinstance(error, InputError) and self._discard_if_empty()):
            self.lease.release()
            return
        interrupted = isinstance(error, CutShort) or not isinstance(error, Exception)
        reason = str(error) if isinstance(error, Exception) else "It was told to stop."
        self.lease.release(Stop(status="interrupted" if interrupted else "error", reason=reason))
        vars(error)["run_id"] = self.id

    def _discard_if_empty(self) -> bool:
        with suppress(StoreError):
            if set(self.store.names(self.key(""))) <= {"run.json", "leases"}:
                self.store.delete(Entry.of(self.manifest).key)
                self.store.delete(f"runs/{self.id}")
                return True
        return False


def new_manifest(
    kind: str,
    name: str,
    spec: JudgeSpec | None = None,
    snapshot: Snapshot | None = None,
    parent: str | None = None,
    details: dict[str, Any] | None = None,
) -> Manifest:
    now = datetime.now(UTC)
    return Manifest(
        run_id=f"{now:%Y%m%d-%H%M%S}-{now.microsecond:05x}{secrets.token_hex(2)}",
        kind=kind,
        name=name,
        started_at=now,
        started_by=_user(),
        parent=parent,
        spec=spec,
        metric_version=spec.metric.version if spec else None,
        snapshot=snapshot,
        details=details or {},
    )


def start_run(store: Store, manifest: Manifest) -> Run:
    run = Run(store, manifest, Lease(store, manifest.run_id, 1))
    if not run.lease.take():
        raise StoreError(f"Another command took the run id {run.id}. Run this one again.")
    store.write(run.key("run.json"), manifest.model_dump_json(indent=1).encode())
    # Last, so that every listed run can be opened.
    store.write(Entry.of(manifest).key, b"")
    return run


def take_over(store: Store, manifest: Manifest) -> Run | None:
    """Own an unfinished run, unless another process does."""
    last = Lease.latest(store, manifest.run_id)
    if not last.ended() or store.exists(f"runs/{manifest.run_id}/summary.json"):
        return None
    lease = Lease(store, manifest.run_id, last.number + 1)
    return Run(store, manifest, lease) if lease.take() else None


def _user() -> str:
    # A container's user often has no name.
    with suppress(KeyError, OSError):
        return os.getenv("JUDGEFLOW_USER") or getpass.getuser()
    return "unknown"
