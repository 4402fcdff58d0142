"""How often the canaries mistake a noisy judge for a changed one, and how often one look sees a real change.

python benchmarks/watch_noise.py
"""

import random
from collections.abc import Sequence

from judgeflow.regress.canaries import ASKS_TO_LEARN, Answers, Habit, habits_of, moved_rows

CANARIES = 24
LOOKS_A_MONTH = 30 * 96


class NoisyJudge:
    def __init__(self, flips: float, seed: int) -> None:
        self.flips, self.random = flips, random.Random(seed)
        self.usual = [True] * CANARIES

    def ask(self, rows: Sequence[int], times: int) -> Answers:
        return {
            row: [str(self.usual[row] != (self.random.random() < self.flips)) for _ in range(times)] for row in rows
        }

    def learn(self) -> dict[int, Habit]:
        return {
            row: habit for row, habit in habits_of(self.ask(range(CANARIES), ASKS_TO_LEARN)).items() if habit.steady
        }


def false_changes(flips: float, judges: int, looks: int) -> float:
    """The mean number for one unchanged judge."""
    count = 0
    for seed in range(judges):
        judge = NoisyJudge(flips, seed)
        habits = judge.learn()
        for _ in range(looks):
            if moved_rows(habits, judge.ask):
                count, habits = count + 1, judge.learn()
    return count / judges


def noticed(flips: float, changed: float, judges: int) -> float:
    """The share of judges caught by one look, after each row's usual verdict turned with the chance `changed`."""
    count = 0
    for seed in range(judges):
        judge = NoisyJudge(flips, seed)
        habits = judge.learn()
        judge.usual = [judge.random.random() >= changed for _ in judge.usual]
        count += bool(moved_rows(habits, judge.ask))
    return count / judges


if __name__ == "__main__":
    for flips in (0.0, 0.03, 0.1, 0.3):
        seen = ", ".join(f"{changed:.0%} changed: {noticed(flips, changed, 1000):.0%}" for changed in (0.05, 0.1, 0.2))
        print(f"{flips:.0%} noise: {false_changes(flips, 50, LOOKS_A_MONTH):.2f} false changes a month; seen at {seen}")
