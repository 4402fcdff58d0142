"""How often the 95% interval of a score holds the judge's true score.

python benchmarks/interval_coverage.py [--trials 1000] [--seed 0]
"""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.simulated_judges import CASES
from judgeflow.score.tally import labels_seen, macro_f1, rmse, tally
from judgeflow.score.verdicts import score_of

SIZES = (30, 100, 1000)


def true_score(case, rng, rows=2_000_000):
    """The score on so many rows that its own error does not matter."""
    ungrouped = replace(case, group_size=1)
    totals = sum(tally(ungrouped.sample(50_000, rng)).totals() for _ in range(rows // 50_000))
    return float(rmse(totals) if case.scale.is_numeric else macro_f1(totals, labels_seen(totals)))


def coverage(case, truth, rows, trials, rng):
    scores = [score_of(case.sample(rows, rng)) for _ in range(trials)]
    return np.mean([score.low <= truth <= score.high for score in scores])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, found = np.random.default_rng(arguments.seed), defaultdict(list)
    print(f"{'':12}{'':56}{'true':>6}", *(f"{rows:>6}" for rows in SIZES))
    for case in CASES:
        truth = true_score(case, rng)
        shares = [coverage(case, truth, rows, arguments.trials, rng) for rows in SIZES]
        print(f"{case.scale.output:12}{case.name:56}{truth:6.3f}", *(f"{share:6.1%}" for share in shares), flush=True)
        for kind in ("grouped" if case.group_size > 1 else case.scale.output, "all"):
            found[kind].append((case.accuracy, *shares))
    print(f"\nSimulation error: ±{1.96 * (0.05 * 0.95 / arguments.trials) ** 0.5:.1%} in each cell.")
    for kind, lines in sorted(found.items()):
        accuracy, shares = np.array(lines)[:, 0], np.array(lines)[:, 1:]
        lowest = ", ".join(f"{share:.1%}" for share in shares.min(axis=0))
        mean = shares[accuracy < 0.95].mean()
        print(f"{kind:12} {len(lines)} cases; lowest {lowest}; mean below 95% accuracy {mean:.1%}")


if __name__ == "__main__":
    main()
