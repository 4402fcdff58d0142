"""Everything that tuning settles and checks before it pays for a call."""

import logging
from dataclasses import asdict

import pyarrow as pa

from judgeflow.judge.protocol import Usage
from judgeflow.judge.spec import JudgeSpec, Voter
from judgeflow.metrics.metric import Metric
from judgeflow.read.columns import find_column
from judgeflow.read.ingest import Staged
from judgeflow.runs.estimate import estimate
from judgeflow.runs.plan import check_options
from judgeflow.store import Store
from judgeflow.tune.feedback import with_feedback
from judgeflow.tune.options import TuneOptions
from judgeflow.tune.parts import INDEX_COLUMNS, divide
from judgeflow.validate.snapshot import Snapshot

FEW_HELD_OUT = 40

log = logging.getLogger(__name__)


def with_notes(staged: Staged, metric: Metric) -> Staged:
    """Carry the reviewer's reasons, which `datasets label` keeps in a dataset as `reason.METRIC`."""
    if column := find_column(staged.source.columns, f"reason.{metric.name}"):
        staged.carried["note"] = column
    return staged


class Plan:
    """Who tunes what on which rows. A plain class, because Prefect would walk through a dataclass."""

    def __init__(
        self, store: Store, spec: JudgeSpec, proposer: Voter, snapshot: Snapshot, options: TuneOptions
    ) -> None:
        self.store, self.spec, self.proposer, self.snapshot, self.options = store, spec, proposer, snapshot, options
        check_options(spec.model_copy(update={"voters": (*spec.voters, proposer)}), options)
        index = snapshot.read(store, [*INDEX_COLUMNS, *snapshot.carried])
        if not snapshot.carried:
            index = index.append_column("note", pa.nulls(len(index), pa.string()))
        if options.feedback:
            index = with_feedback(index, options.feedback, spec.metric, snapshot.source, store)
        self.notes = len(index) - index["note"].null_count
        self.parts = divide(store, snapshot, index, spec.metric, options.budget // len(spec.voters), options.seed)
        self.split = {name: len(getattr(self.parts, name)) for name in ("train", "validation", "held_out")}
        self.search_calls = options.budget - 2 * len(spec.voters) * self.split["held_out"]
        self.warnings = list(snapshot.warnings)
        if self.split["held_out"] < FEW_HELD_OUT:
            self.warnings.append(f"With {self.split['held_out']} held-out rows, only a large gain can be shown.")
            log.warning("%s", self.warnings[-1])

    def most_spent(self) -> Usage:
        """The whole budget, at the length of the original prompt."""
        whole = estimate(self.store, self.spec, self.snapshot)
        share = self.options.budget / whole.requests
        counts = {name: round(count * share) for name, count in asdict(whole).items() if name != "cost"}
        return Usage(**counts, cost=None if whole.cost is None else whole.cost * share)
