"""An empty file for each run, whose name says enough to choose runs without opening them."""

import hashlib
from typing import NamedTuple, Self

from judgeflow.runs.record import Manifest
from judgeflow.store import Store


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Entry(NamedTuple):
    run_id: str
    kind: str
    name_digest: str
    judge: str
    """The spec's identity."""
    data: str
    """The start of the snapshot's hash."""

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        judge = manifest.spec.identity if manifest.spec else ""
        data = manifest.snapshot.hash[:16] if manifest.snapshot else ""
        return cls(manifest.run_id, manifest.kind, digest(manifest.name), judge, data)

    @property
    def key(self) -> str:
        return "index/" + "~".join(self)


def entries(store: Store) -> list[Entry]:
    """Newest first."""
    split = (name.split("~") for name in reversed(store.names("index")))
    return [Entry(*parts) for parts in split if len(parts) == len(Entry._fields)]
