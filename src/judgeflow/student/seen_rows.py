"""The rows that a judge's students were trained on."""

from judgeflow.judge.spec import STUDENT, JudgeSpec
from judgeflow.store import Store
from judgeflow.student.registry import load_card, read_file


def trained_on(store: Store, spec: JudgeSpec) -> list[str]:
    """Content hashes, for each registered student that votes or answers in the cascade."""
    names = [voter.model.removeprefix(STUDENT) for voter in spec.voters if voter.model.startswith(STUDENT)]
    if spec.cascade and load_card(store, spec.cascade.student).evidence.threshold(spec.cascade.agreement):
        names.append(spec.cascade.student)
    # The run that trains a student names it with no version, and holds none of its training rows.
    digests = {load_card(store, name).rows_digest for name in set(names) if "@" in name}
    return [row for digest in sorted(digests) for row in read_file(store, digest).decode().split()]
