"""A student's model card: what it was made from, how well it did, and what it can promise."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from judgeflow.metrics.metric import Metric
from judgeflow.runs.wording import SCORE_NAMES, counted, dollars, figure
from judgeflow.score.scorecard import Score
from judgeflow.student.promise import Evidence, fewest_rows

SHOWN_AGREEMENTS = (0.9, 0.95, 0.99)


class Contender(BaseModel):
    """The student, its teacher or the trivial baseline, on the test rows. A figure that does not apply is None."""

    role: str
    name: str
    score: Score
    auc: float | None = None
    calibration_error: float | None = None
    rows_per_second: float | None = None
    cost_per_thousand: float | None = 0.0
    """In US dollars; None where a price is unknown."""


class Origin(BaseModel):
    """Where a set of rows came from. The teacher gave `model_labelled` of them their labels."""

    source: str
    rows: int
    model_labelled: int = 0

    def __str__(self) -> str:
        made = f", {self.model_labelled:,} of them model-labelled" if self.model_labelled else ""
        return f"{counted(self.rows, 'row')} of {self.source}{made}"


class Card(BaseModel):
    name: str
    version: int | None = None
    """Set once it is registered."""
    run_id: str
    trained_at: datetime
    trained_by: str
    metric: Metric
    metric_version: str
    encoder: str
    encoder_digest: str
    model_digest: str
    rows_digest: str
    """Names the stored list of the training rows' content hashes."""
    test_rows_digest: str | None = None
    """The same for the test rows, which set a cascade's threshold."""
    train: Origin
    test: Origin
    teacher: str | None
    training_seconds: float
    choices: dict[str, str]
    contenders: list[Contender]
    reliability: list[tuple[float, float, int]]
    """For each band of confidence: its mean, the share of its rows that agreed with the label, and its rows."""
    evidence: Evidence
    refusal: str | None
    """Why it cannot be registered."""
    warnings: list[str]

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name

    def described(self) -> dict[str, Any]:
        """The card as plain data, with the texts that the terminal and the pages show."""
        header, rows = self.comparison()
        data = self.model_dump(mode="json", exclude={"evidence", "metric"})
        return {**data, "registrable": not self.refusal, "header": header, "table": rows, "facts": self.facts()}

    def comparison(self) -> tuple[list[str], list[list[str]]]:
        """The contenders side by side, as a header and rows of text."""
        score = SCORE_NAMES[self.metric.scale.score_name]
        header = ["Judge", score, "95% interval", "AUC", "Calibration error", "Rows a second", "1,000 rows cost"]
        return header, [
            [
                f"{each.role}: {each.name}",
                figure(each.score.value),
                "–" if each.score.low is None else f"{figure(each.score.low)} to {figure(each.score.high)}",
                figure(each.auc),
                figure(each.calibration_error),
                f"{speed:,.{int(speed < 10)}f}" if (speed := each.rows_per_second) else "–",
                dollars(each.cost_per_thousand),
            ]
            for each in self.contenders
        ]

    def facts(self) -> list[tuple[str, str]]:
        return [
            ("Metric", f"{self.metric.name}, version {self.metric_version}"),
            ("Trained on", f"{self.train}, in {self.training_seconds:.1f} s"),
            ("Tested on", str(self.test)),
            ("Encoder", self.encoder),
            *((f"Cascade at {agreement:.0%}", self.promise(agreement)) for agreement in SHOWN_AGREEMENTS),
        ]

    def promise(self, agreement: float) -> str:
        """What a cascade does at this rate of agreement."""
        if threshold := self.evidence.threshold(agreement):
            sure = f"{threshold.share:.0%} of rows, from a confidence of {threshold.confidence:.3f}"
            return f"answers {sure if threshold.confidence else 'every row'}"
        if (needed := fewest_rows(agreement)) > self.evidence.groups:
            return f"answers no rows: it takes {needed:,} unrelated test rows, and it had {self.evidence.groups:,}"
        return "answers no rows: the test rows do not show that even its surest answers agree this often"
