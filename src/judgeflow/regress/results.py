"""The outcome of a suite, as plain data that is cheap to load."""

from collections import Counter
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel

from judgeflow.compare.comparison import Comparison
from judgeflow.runs.wording import counted
from judgeflow.score.scorecard import Score

Kind = Literal["dataset", "logs", "agent"]
CheckStatus = Literal["passed", "new_baseline", "scored", "skipped", "regressed", "below_threshold", "error"]
NOT_COMPARED: dict[CheckStatus, str] = {"new_baseline": "with a new baseline", "scored": "scored", "skipped": "skipped"}


class Check(BaseModel):
    """One test of a suite, on one run of the suite."""

    name: str
    kind: Kind
    status: CheckStatus
    message: str
    exit_code: int = 0
    run_id: str | None = None
    score: Score | None = None
    """With failed rows counted as wrong."""
    model: str | None = None
    served_models: list[str] = []
    report: str | None = None
    baseline_run_id: str | None = None
    comparison: Comparison | None = None
    confirmation_run_id: str | None = None
    confirmation: Comparison | None = None
    changes: list[str] = []
    """How the run differs from its baseline, other than in its verdicts."""
    notes: list[str] = []
    seconds: float = 0

    @property
    def failed(self) -> bool:
        return self.status in ("regressed", "below_threshold")


class SuiteResult(BaseModel):
    suite: str
    status: Literal["passed", "failed", "error"]
    started_at: datetime
    seconds: float
    tests: list[Check]
    announced: list[str] = []
    """The tests whose problem was news."""
    warnings: list[str] = []
    junit: str | None = None
    markdown: str | None = None

    @classmethod
    def of(
        cls, suite: str, started_at: datetime, tests: list[Check], announced: list[str], warnings: list[str]
    ) -> Self:
        broken = any(test.status == "error" for test in tests)
        return cls(
            suite=suite,
            status="failed" if any(test.failed for test in tests) else "error" if broken else "passed",
            started_at=started_at,
            seconds=(datetime.now(UTC) - started_at).total_seconds(),
            tests=tests,
            announced=announced,
            warnings=warnings,
        )

    @property
    def exit_code(self) -> int:
        """A regression comes first, then bad input, then a run that was cut short."""
        return min((test.exit_code for test in self.tests if test.exit_code), default=0)

    @property
    def headline(self) -> str:
        failed, broken = sum(test.failed for test in self.tests), sum(test.status == "error" for test in self.tests)
        if failed or broken:
            problems = filter(None, [failed and f"{failed} failed", broken and f"{broken} could not be checked"])
            return f"{self.suite}: of {counted(len(self.tests), 'test')}, {' and '.join(map(str, problems))}"
        counts = Counter(test.status for test in self.tests)
        passed = [f"no regression in {counted(counts['passed'], 'test')}"] if counts["passed"] else []
        others = [f"{counts[status]} {words}" for status, words in NOT_COMPARED.items() if counts[status]]
        return f"{self.suite}: {'; '.join(passed + others)}"

    @property
    def shortfall(self) -> str | None:
        problems = [f"{test.name}: {test.message}" for test in self.tests if test.exit_code]
        return "\n".join([self.headline, *problems]) if problems else None
