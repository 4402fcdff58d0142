"""How often the intervals of raw and corrected rates hold the true rate, for biased judges.

python benchmarks/rate_coverage.py [--trials 1000]
"""

import argparse
from typing import NamedTuple

import numpy as np

from judgeflow.score.rates import mean_estimate, ppi_estimate, rogan_gladen_estimate


class Traffic(NamedTuple):
    rate: float
    sensitivity: float
    specificity: float
    labels: int
    """Rows labelled in the logs for PPI++, and in the dataset test for Rogan-Gladen."""
    rows: int = 2000
    session: int = 1
    """Rows in a session. Half of all sessions have rows that are all alike."""


CASES = [
    Traffic(0.7, 0.8, 0.9, 50),
    Traffic(0.7, 0.8, 0.9, 200),
    Traffic(0.7, 0.8, 0.9, 1000, rows=5000),
    Traffic(0.5, 0.95, 0.7, 100),
    Traffic(0.5, 0.95, 0.7, 100, rows=200),
    Traffic(0.1, 0.9, 0.85, 200),
    Traffic(0.9, 0.9, 0.8, 300),
    Traffic(0.3, 0.98, 0.93, 200),
    Traffic(0.7, 0.8, 0.9, 200, session=5),
]


def draw(case, rate, rows, rng):
    groups = np.arange(rows) // case.session
    source = np.where((rng.random(rows) < 0.5)[groups], groups * case.session, np.arange(rows))
    truth = rng.random(rows)[source] < rate
    return truth, rng.random(rows)[source] < np.where(truth, case.sensitivity, 1 - case.specificity), groups


def trial(case, rng):
    """The raw, PPI++ and Rogan-Gladen estimates of one set of logs."""
    truth, verdicts, groups = draw(case, case.rate, case.rows, rng)
    labels = np.where(rng.permutation(case.rows) < case.labels, truth, np.nan)
    test_labels, test_verdicts, test_groups = draw(case, 0.5, case.labels, rng)
    return (
        mean_estimate(verdicts, groups),
        ppi_estimate(verdicts, labels, groups),
        rogan_gladen_estimate(
            verdicts, groups, test_labels=test_labels, test_verdicts=test_verdicts, test_groups=test_groups
        ),
    )


def covered(estimates, truth):
    """Of the estimates that were not declined."""
    return np.mean([each.low <= truth <= each.high for each in estimates if each.value is not None])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, rng = parser.parse_args().trials, np.random.default_rng(0)
    print("rate  sens  spec  labels  rows  session | raw, of the judge's rate | raw  PPI++  Rogan-Gladen (declined)")
    for case in CASES:
        raw, ppi, corrected = zip(*(trial(case, rng) for _ in range(trials)), strict=True)
        judges_rate = case.rate * case.sensitivity + (1 - case.rate) * (1 - case.specificity)
        print(
            *(f"{field:<5}" for field in case),
            f"| {covered(raw, judges_rate):.1%} |",
            *(f"{covered(estimates, case.rate):6.1%}" for estimates in (raw, ppi, corrected)),
            f"({np.mean([each.value is None for each in corrected]):.1%})",
            flush=True,
        )


if __name__ == "__main__":
    main()
