"""One owner at a time for a run. Leases are numbered, and taking the next one is an exclusive write."""

import os
import socket
import threading
import time
from contextlib import suppress
from typing import Literal, Self

import psutil
from pydantic import BaseModel

from judgeflow.errors import StoreError
from judgeflow.store import Damaged, Store, version_key

BEAT_SECONDS = 30
SILENT_SECONDS = 120

_held: set[str] = set()


class Owner(BaseModel):
    machine: str
    pid: int
    process_began: float
    since: float


class Stop(BaseModel):
    """Why an owner let go of an unfinished run."""

    status: Literal["interrupted", "error"]
    reason: str


def _this_machine() -> str:
    """Containers may share a host name, yet not see each other's processes."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


class Lease:
    def __init__(self, store: Store, run_id: str, number: int) -> None:
        self._store, self._folder, self.number = store, f"runs/{run_id}/leases", number
        self._key = version_key(self._folder, number)
        self._released = threading.Event()

    @classmethod
    def latest(cls, store: Store, run_id: str) -> Self:
        return cls(store, run_id, max(store.versions(f"runs/{run_id}/leases"), default=0))

    def take(self) -> bool:
        me = Owner(
            machine=_this_machine(), pid=os.getpid(), process_began=psutil.Process().create_time(), since=time.time()
        )
        if not self._store.create(self._key, me.model_dump_json().encode()):
            return False
        _held.add(self._store.address(self._key))
        threading.Thread(target=self._beat, name="judgeflow-lease", daemon=True).start()
        return True

    def release(self, stop: Stop | None = None) -> None:
        self._released.set()
        _held.discard(self._store.address(self._key))
        if stop:
            # Without this record the lease still lapses, when the process or its heartbeat ends.
            with suppress(StoreError):
                self._store.write(f"{self._key}.stop", stop.model_dump_json().encode())

    def ended(self) -> Stop | None:
        """Why the owner is gone, or None while it works."""
        with suppress(FileNotFoundError, Damaged):
            return self._store.load(f"{self._key}.stop", Stop)
        with suppress(FileNotFoundError, Damaged):
            if self._is_alive(self._store.load(self._key, Owner)):
                return None
        return Stop(status="interrupted", reason="Its process ended before the run did.")

    def _is_alive(self, owner: Owner) -> bool:
        if owner.machine != _this_machine():
            names = self._store.names(self._folder)
            beats = [float(name.removeprefix("beat-")) for name in names if name.startswith("beat-")]
            return time.time() - max([owner.since, *beats]) < SILENT_SECONDS
        try:
            process = psutil.Process(owner.pid)
            same = abs(process.create_time() - owner.process_began) < 5 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False
        return same and (owner.pid != os.getpid() or self._store.address(self._key) in _held)

    def _beat(self) -> None:
        last = None
        while not self._released.wait(BEAT_SECONDS):
            with suppress(StoreError):
                self._store.write(beat := f"{self._folder}/beat-{time.time():.0f}", b"")
                if last:
                    self._store.delete(last)
                last = beat
