"""Say how two runs were set up differently."""

from typing import NamedTuple, Self

from judgeflow.compare.comparison import Change
from judgeflow.runs.lookup import load_manifest, load_summary
from judgeflow.runs.record import Manifest, RunSummary
from judgeflow.store import Missing, Store

# An unchanged model answers from several replicas, so these differ only when two runs have none in common.
_REPLICAS = "fingerprint"
# A student has none of these, which says nothing that the change of model does not.
_OF_AN_ENDPOINT = {"endpoint", "served version", _REPLICAS, "reply mode"}


class StoredRun(NamedTuple):
    manifest: Manifest
    summary: RunSummary

    @classmethod
    def load(cls, store: Store, run_id: str) -> Self:
        return cls(load_manifest(store, run_id), load_summary(store, run_id))

    @classmethod
    def find(cls, store: Store, run_id: str) -> Self | None:
        """None if its folder was deleted."""
        try:
            return cls.load(store, run_id)
        except Missing:
            return None

    @property
    def id(self) -> str:
        return self.manifest.run_id


def changes_between(base: StoredRun, new: StoredRun) -> list[Change]:
    before, after = _setup(base), _setup(new)
    found = [
        Change(what=what, base=str(before.get(what, "none")), new=str(after.get(what, "none")))
        for what in before | after
        if before.get(what) != after.get(what)
    ]
    if set(base.summary.fingerprints) & set(new.summary.fingerprints):
        found = [change for change in found if change.what != _REPLICAS]
    if before.get("model") != after.get("model"):
        one_sided = (before.keys() ^ after.keys()) & _OF_AN_ENDPOINT
        found = [change for change in found if change.what not in one_sided]
    if _data_changed(base.manifest, new.manifest):
        found.append(Change(what="data", base=_data(base.manifest), new=_data(new.manifest)))
    return found


def _setup(run: StoredRun) -> dict[str, object]:
    manifest, summary = run
    facts: dict[str, object] = {name: manifest.details.get(name) for name in ("agent", "repeat", "model")}
    for name, check in manifest.details.get("checks", {}).items():
        facts[f"check {name}"] = f"{check['rule']} (version {check['version']})"
    if spec := manifest.spec:
        endpoints = dict.fromkeys(voter.endpoint.base_url for voter in spec.voters if voter.endpoint)
        facts |= {
            "metric": spec.metric.name,
            "prompt": spec.metric.version,
            "model": spec.model,
            "judges": summary.judges,
            "endpoint": ", ".join(endpoints) or None,
            "temperature": spec.temperature,
            "reasoning effort": spec.reasoning_effort,
            "max tokens": spec.max_tokens,
            "cascade": spec.cascade and spec.cascade.student,
        }
    facts["served version"] = ", ".join(summary.served_models) or None
    facts[_REPLICAS] = ", ".join(summary.fingerprints) or None
    facts["reply mode"] = ", ".join(summary.reply_modes) or None
    return {what: value for what, value in facts.items() if value is not None}


def _data_changed(base: Manifest, new: Manifest) -> bool:
    if not (base.snapshot and new.snapshot and base.spec and new.spec) or base.snapshot.hash == new.snapshot.hash:
        return False
    # A snapshot holds only the columns that its run read, so one file can have several hashes.
    before = base.spec.metric.fields, base.snapshot.carried, base.details.get("values")
    if before == (new.spec.metric.fields, new.snapshot.carried, new.details.get("values")):
        return True
    return (base.snapshot.source, base.snapshot.rows) != (new.snapshot.source, new.snapshot.rows)


def _data(manifest: Manifest) -> str:
    assert manifest.snapshot
    return f"{manifest.snapshot.source} ({manifest.snapshot.rows:,} rows, {manifest.snapshot.hash[:8]})"
