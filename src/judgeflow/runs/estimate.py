"""What judging a snapshot is likely to cost, with no calls."""

from judgeflow.endpoint.prices import BYTES_PER_TOKEN, cost_of, price_of
from judgeflow.judge.prompt import instructions
from judgeflow.judge.protocol import Usage
from judgeflow.judge.spec import JudgeSpec
from judgeflow.store import Store
from judgeflow.validate.snapshot import Snapshot

EXPLAINED_REPLY_TOKENS = 120
BARE_REPLY_TOKENS = 10


def estimate(store: Store, spec: JudgeSpec, snapshot: Snapshot) -> Usage:
    """Counts every seat of a panel, and no hidden reasoning."""
    total = Usage()
    for part in spec.parts:
        total.add(estimate(store, part, snapshot))
    if voters := [voter for voter in spec.voters if voter.endpoint]:
        row_bytes = sum(batch.nbytes for batch in snapshot.batches(store, spec.metric.fields))
        prompt_bytes = row_bytes + snapshot.rows * len(instructions(spec.metric).encode())
        reply_tokens = EXPLAINED_REPLY_TOKENS if spec.metric.reasoning else BARE_REPLY_TOKENS
        for voter in voters:
            usage = Usage(snapshot.rows, prompt_bytes // BYTES_PER_TOKEN, 0, snapshot.rows * reply_tokens)
            usage.cost = cost_of(usage, price_of(voter))
            total.add(usage)
    return total
