"""Tell a changed judge from a noisy one, by asking it the same few rows again and again."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from pydantic import BaseModel
from scipy.stats import binom, hypergeom

ASKS_TO_LEARN = 6
FIRST_REASKS, MORE_REASKS = 3, 9
# One row that moved beyond doubt, or two that very probably did.
ONE_ROW_ALPHA, TWO_ROWS_ALPHA = 1e-4, 5e-3
# Asked once for each test, not at every look, so it can be lenient.
SINCE_RUN_ALPHA = 0.05

Answers = dict[int, list[str]]
Ask = Callable[[Sequence[int], int], Answers]
"""Asks each of some rows a number of times. A call that failed on the way gives no answer."""


class Habit(BaseModel):
    """What a judge usually says about one row: `usual`, `times` out of `asked`."""

    usual: str
    times: int
    asked: int

    @property
    def steady(self) -> bool:
        """Only such a row can show a change."""
        return self.times >= ASKS_TO_LEARN - 1


def habits_of(answers: Answers) -> dict[int, Habit]:
    counted = {row: Counter(given).most_common(1)[0] for row, given in answers.items() if given}
    return {row: Habit(usual=usual, times=times, asked=len(answers[row])) for row, (usual, times) in counted.items()}


def moved_rows(habits: Mapping[int, Habit], ask: Ask) -> int:
    """How many rows have a new usual answer; 0 unless noise cannot explain it. A quiet look costs one call a row."""

    def unusual(answers: Answers) -> list[int]:
        return [row for row, given in answers.items() if 2 * given.count(habits[row].usual) < len(given)]

    # The first answer picked the row out, so it is no evidence.
    again = ask(unusual(ask(list(habits), 1)), FIRST_REASKS)
    more = ask(unusual(again), MORE_REASKS)
    chances = sorted(_chance(habits[row], again[row] + given) for row, given in more.items())
    likely = sum(chance <= TWO_ROWS_ALPHA for chance in chances)
    return likely if likely >= 2 or (likely and chances[0] <= ONE_ROW_ALPHA) else 0


def moved_since(run: Mapping[int, str], answers: Answers) -> int:
    """How many rows an earlier run answered differently from all of today's answers; 0 if noise explains it.

    Unless the judge changed, a row's odd answer out is the run's no more often than any other.
    """
    runs_odd = rows_with_one_odd = 0
    for row, given in answers.items():
        counts = Counter([run[row], *given])
        if sorted(counts.values()) == [1, ASKS_TO_LEARN]:
            rows_with_one_odd += 1
            runs_odd += counts[run[row]] == 1
    chance = binom.sf(runs_odd - 1, rows_with_one_odd, 1 / (ASKS_TO_LEARN + 1))
    return runs_odd if chance <= SINCE_RUN_ALPHA else 0


def _chance(habit: Habit, given: list[str]) -> float:
    """Fisher's exact test: the chance of so few usual answers now, if then and now are alike."""
    now = given.count(habit.usual)
    return float(hypergeom.cdf(now, habit.asked + len(given), habit.times + now, len(given)))
