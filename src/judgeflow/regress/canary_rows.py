"""Choose canary rows from a run's results, and read them back."""

from collections.abc import Sequence
from itertools import zip_longest

from judgeflow.judge.protocol import Status
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Value
from judgeflow.rows import Row
from judgeflow.runs.lookup import load_manifest, read_results
from judgeflow.score.agreement import disagreement
from judgeflow.store import Store


def choose_canaries(store: Store, run_id: str, metric: Metric, count: int) -> dict[int, str]:
    """Positions, with the run's answers: rows that the judge got right come first, from each of its answers in turn."""
    table = read_results(store, run_id, ["content_hash", "label", "value", "status"])
    distances = disagreement(metric.scale, table).tolist()
    by_answer: dict[str, list[int]] = {}
    rows = table.to_pylist()
    ranks = [(row["label"] is None, far, row["content_hash"]) for row, far in zip(rows, distances, strict=True)]
    for at in sorted(range(len(rows)), key=ranks.__getitem__):
        if rows[at]["status"] == Status.OK:
            by_answer.setdefault(answer_text(metric, Status.OK, rows[at]["value"]), []).append(at)
    turns = zip_longest(*([(at, answer) for at in found[:count]] for answer, found in by_answer.items()))
    return dict([canary for turn in turns for canary in turn if canary][:count])


def read_canaries(store: Store, run_id: str, metric: Metric, positions: Sequence[int]) -> dict[int, Row]:
    snapshot, found = load_manifest(store, run_id).snapshot, {}
    assert snapshot
    first = 0
    for batch in snapshot.batches(store, metric.fields):
        for at in positions:
            if first <= at < first + len(batch):
                found[at] = Row(at, batch.slice(at - first, 1).to_pylist()[0])
        first += len(batch)
    return found


def answer_text(metric: Metric, status: Status, value: Value | None) -> str:
    """Percentages that round to the same tenth are one answer."""
    if status != Status.OK:
        return str(status)
    return metric.scale.format(round(value, 1) if metric.output == "percentage" and isinstance(value, float) else value)
