"""The rows that a judge has learnt from. It does too well on them, so every score leaves them out."""

from collections.abc import Iterator

import pyarrow as pa

from judgeflow.judge.spec import JudgeSpec
from judgeflow.rows import content_hash
from judgeflow.runs.record import Manifest
from judgeflow.store import Store


def learnt_rows(store: Store, run: Manifest) -> pa.Array:
    """The content hashes of the rows that shaped a run's prompts, students or cascade threshold."""
    assert run.spec and run.snapshot, "a run of one metric records its judge and its rows"
    hashes: set[str] = set()
    for fields, learnt in _lessons(store, run.spec):
        if fields == run.spec.metric.fields:
            hashes |= learnt
        elif learnt:
            # An input of a composite metric sees fewer fields, so it knows the same row by another hash.
            for batch in run.snapshot.batches(store, [*fields, "content_hash"]):
                rows = zip(batch["content_hash"].to_pylist(), batch.select(fields).to_pylist(), strict=True)
                hashes.update(whole for whole, seen in rows if content_hash(seen) in learnt)
    return pa.array(sorted(hashes), pa.string())


def _lessons(store: Store, spec: JudgeSpec) -> Iterator[tuple[tuple[str, ...], set[str]]]:
    """For a judge and each of its parts: the fields that it sees, and the rows that it has learnt from."""
    learnt = set(spec.metric.tuned_on)
    if spec.has_student:
        from judgeflow.student.registry import rows_seen

        learnt |= rows_seen(store, spec)
    yield spec.metric.fields, learnt
    for part in spec.parts:
        yield from _lessons(store, part)
