"""The result of a sweep, as plain data and as a table."""

from pydantic import BaseModel

from judgeflow.compare.comparison import Difference
from judgeflow.judge.protocol import Usage
from judgeflow.runs.record import RunSummary
from judgeflow.runs.wording import SCORE_NAMES, dollars, figure
from judgeflow.score.scorecard import Score


class Setup(BaseModel):
    """One combination of prompt, model and number of judges, and how it did."""

    number: int
    prompt: str
    model: str | None
    judges: int
    run_id: str | None = None
    score: Score | None = None
    """With failed rows counted as wrong."""
    failed: int = 0
    usage: Usage = Usage()
    median_latency_ms: float | None = None
    versus_best: Difference | None = None
    within_margin: bool = False
    """Whether the whole interval of `versus_best` is within the margin."""
    problem: str | None = None
    """Why it was not ranked."""
    exit_code: int = 0


class SweepSummary(RunSummary):
    """`best` and `recommended` are numbers of set-ups."""

    setups: list[Setup] = []
    margin: float | None = None
    best: int | None = None
    recommended: int | None = None
    conclusion: str = ""

    def standing(self, setup: Setup) -> str:
        if setup.problem:
            return "not ranked"
        roles = {"recommended": self.recommended, "best": self.best}
        if named := [role for role, number in roles.items() if number == setup.number]:
            return ", ".join(named)
        return "within margin" if setup.within_margin else "not shown within margin" if setup.versus_best else ""

    def table(self) -> tuple[list[str], list[list[object]]]:
        """The header and the rows, the same in the terminal, on the page and in Prefect."""
        name = next((SCORE_NAMES[setup.score.name] for setup in self.setups if setup.score), "Score")
        header = ["#", "Model", "Prompt", "Judges", name, "95% interval", "Against best", "Failed", "Cost", "Latency"]
        return [*header, "Standing"], [self._cells(setup) for setup in self.setups]

    def _cells(self, setup: Setup) -> list[object]:
        score, gap, latency = setup.score, setup.versus_best, setup.median_latency_ms
        return [
            *(setup.number, setup.model, setup.prompt, setup.judges),
            figure(score.value if score else None),
            f"{figure(score.low)} to {figure(score.high)}" if score else "–",
            f"{gap.low:+z.3f} to {gap.high:+z.3f}" if gap else "–",
            f"{setup.failed:,}" if setup.run_id else "–",
            dollars(setup.usage.cost) if setup.run_id or setup.usage != Usage() else "–",
            "–" if latency is None else f"{latency:,.0f} ms",
            self.standing(setup),
        ]
