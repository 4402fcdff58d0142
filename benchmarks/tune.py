"""Tuning against simulated models: does it find a real gain, and does it resist a false one?

Usage: python benchmarks/tune.py [TRIALS]
"""

import sys
import time
from pathlib import Path

from scipy.stats import binomtest

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.tune.simulated import Models, tune_once

if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 200
    print("judge                     rows  trials  compared  recommended (95% interval)  has rule  mean calls  CPU s")
    for name, noise, obeys, rows, count in [
        ("lacks a rule, 5% slips", 0.05, True, 300, trials // 4),
        ("lacks a rule, 5% slips", 0.05, True, 120, trials // 4),
        ("coin flips", 0.5, False, 300, trials),
        ("ignores rubric, 20% slips", 0.2, False, 300, trials),
    ]:
        started = time.process_time()
        runs = [tune_once(Models(seed, noise, obeys), rows, seed) for seed in range(count)]
        wins = sum(run.recommended for run in runs)
        low, high = binomtest(wins, count).proportion_ci()
        print(
            f"{name:25} {rows:4} {count:7} {sum(bool(run.comparison) for run in runs):9} "
            f"{wins:7} = {wins / count:5.1%} ({low:5.1%} to {high:6.1%}) "
            f"{sum('mentions refund' in run.diff for run in runs):7} "
            f"{sum(run.usage.requests for run in runs) / count:11.0f} {(time.process_time() - started) / count:6.2f}",
            flush=True,
        )
