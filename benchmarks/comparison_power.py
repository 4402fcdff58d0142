"""How often a comparison catches a real drop, how often it alarms on none, and how well its interval covers.

python benchmarks/comparison_power.py [--trials 2000]
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.simulated_judges import CASES, as_table
from judgeflow.compare.paired import compare_tables
from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import Graded

ONE_OF_EACH = [
    "even, 85% right",
    "4 classes, one 5%, 86% right",
    "5 labels, one 3%, 90% found",
    "0 to 10, 80% right",
    "1 to 4, one 1%, 85% right",
    "noise 0.1, 10% blunders",
    "even, 80% right; groups of 5, 50% alike",
]


def noisy_reruns(drop, rng, rows=300, accuracy=0.85, flips=0.03):
    """Two runs of a boolean judge. In each, every verdict flips by chance; the second loses `drop` on average."""
    truth = rng.integers(2, size=rows)
    wrong = rng.permutation(rows) < rows * (1 - accuracy)
    broken = rng.choice(np.flatnonzero(~wrong), round(rows * drop / (1 - 2 * flips)), replace=False)
    errors = wrong, wrong | np.isin(np.arange(rows), broken)
    verdicts = (truth ^ error ^ (rng.random(rows) < flips) for error in errors)
    runs = (Graded(Scale("boolean"), truth, each, np.zeros(rows, dtype=bool), np.arange(rows)) for each in verdicts)
    return compare_tables(Scale("boolean"), *map(as_table, runs), listed=0)


def alarm_rate(drop, trials, rng):
    return np.mean([noisy_reruns(drop, rng).verdict == "worse" for _ in range(trials)])


def rerun(name, rows, rng, spoiled=0.0):
    """Two runs that each give 5% of groups other rows' verdicts; the second does so for `spoiled` more."""
    case = next(case for case in CASES if case.name == name)
    judge, tables = case.sample(rows, rng), []
    for share in (0.05, 0.05 + spoiled):
        hit, verdicts = (rng.random(rows) < share)[judge.groups], judge.verdicts.copy()
        verdicts[hit] = case.sample(rows, rng).verdicts[hit]
        tables.append(as_table(replace(judge, verdicts=verdicts)))
    return compare_tables(case.scale, *tables, listed=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials, rng = parser.parse_args().trials, np.random.default_rng(0)
    print("300 rows, 3% of verdicts flipping in each run")
    for drop in (0, 0.05):
        found = [noisy_reruns(drop, rng) for _ in range(trials)]
        print(
            f"  drop {-np.mean([each.difference.value for each in found]):z.3f}:",
            f"worse {np.mean([each.verdict == 'worse' for each in found]):.1%},",
            f"detectable drop {np.mean([each.detectable_drop for each in found]):.3f}",
            flush=True,
        )
    print("300 rows: false alarms, and the interval's coverage with no change and with a drop")
    for name in ONE_OF_EACH:
        same, fallen = ([rerun(name, 300, rng, spoiled) for _ in range(trials // 4)] for spoiled in (0, 0.1))
        truth = rerun(name, 300_000, rng, 0.1).difference.value
        print(
            f"  {name:42}{np.mean([each.verdict == 'worse' for each in same]):6.1%}",
            f"{np.mean([each.difference.low <= 0 <= each.difference.high for each in same]):6.1%}",
            f"{np.mean([each.difference.low <= truth <= each.difference.high for each in fallen]):6.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
