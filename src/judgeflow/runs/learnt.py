"""The rows that a judge has learnt from. It does too well on them, so every score leaves them out."""

import pyarrow as pa

from judgeflow.judge.spec import JudgeSpec
from judgeflow.store import Store


def learnt_rows(store: Store, spec: JudgeSpec) -> pa.Array:
    """The content hashes of the rows that its prompt was tuned on, or its students trained on."""
    hashes = list(spec.metric.tuned_on)
    if spec.has_student:
        from judgeflow.student.seen_rows import trained_on

        hashes += trained_on(store, spec)
    return pa.array(hashes, pa.string())
