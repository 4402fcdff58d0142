"""What the store says about a run: how it began, and how it ended."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from judgeflow.judge.protocol import Usage
from judgeflow.judge.spec import JudgeSpec
from judgeflow.score.scorecard import Score, Scorecard
from judgeflow.store import FORMAT
from judgeflow.validate.snapshot import Snapshot

RunStatus = Literal["running", "completed", "incomplete", "interrupted", "error", "dry_run"]


class Manifest(BaseModel):
    """Written as a run begins."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    run_id: str
    kind: str
    """The job: test, score, logs, agent and so on."""
    name: str
    """The metric's name, or the job's own where it has several metrics."""
    started_at: datetime
    started_by: str
    parent: str | None = None
    spec: JudgeSpec | None = None
    """The metric and who judges it. Verdicts made elsewhere have no voters."""
    metric_version: str | None = None
    snapshot: Snapshot | None = None
    details: dict[str, Any] = {}
    """What is particular to the job."""

    def summary(self, **figures: Any) -> "RunSummary":
        facts = self.model_dump(
            include={"run_id", "kind", "name", "metric_version", "started_at", "started_by", "parent"}
        )
        if self.spec:
            facts |= {"model": self.spec.model, "judges": max(len(self.spec.voters), 1)}
        if self.snapshot:
            facts |= {"dataset": self.snapshot.source, "rows": self.snapshot.rows, "warnings": self.snapshot.warnings}
        return RunSummary(**facts | figures)


class RunSummary(BaseModel):
    """A run's result, as `--json` prints it. `rows` = `judged` + `failed` + `not_applicable` once it has ended."""

    # A job may add figures of its own.
    model_config = ConfigDict(extra="allow")

    run_id: str
    status: RunStatus
    rows: int = 0
    judged: int = 0
    failed: int = 0
    score: Score | None = None
    results: str | None = None
    report: str | None = None

    kind: str
    name: str
    metric_version: str | None = None
    dataset: str | None = None
    model: str | None = None
    judges: int = 1
    started_at: datetime
    started_by: str
    seconds: float | None = None
    parent: str | None = None
    reason: str | None = None
    """Why the run was interrupted or ended in error."""
    not_applicable: int = 0
    failures: dict[str, int] = {}
    """Failed rows by status."""
    failure_example: str | None = None
    resumed: int = 0
    reused: int = 0
    tuned_rows: int = 0
    """Labelled rows left out of the score because the judge was tuned or trained on them."""
    served_models: list[str] = []
    fingerprints: list[str] = []
    reply_modes: list[str] = []
    usage: Usage = Usage()
    median_latency_ms: float | None = None
    scorecard: Scorecard | None = None
    warnings: list[str] = []
    details: dict[str, Any] = {}
    """What is particular to the job."""
