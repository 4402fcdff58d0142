"""A small seeded run of the simulations in benchmarks/, which measure coverage in full."""

import numpy as np
import pytest

from benchmarks import interval_coverage, rate_coverage
from benchmarks.simulated_judges import CASES

TRIALS = 100
# Three standard errors below 95%.
LEAST = 0.95 - 3 * (0.05 * 0.95 / TRIALS) ** 0.5


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("even, 97% right", 30),
        ("3% class, 99% right", 100),
        ("even, 85% right", 1000),
        ("20 classes, long tail, 70% right", 30),
        ("5 labels, one 3%, 90% found", 30),
        ("0 to 10, 80% right", 30),
        ("1 to 4, one 1%, 97% right", 30),
        ("noise 0.02, 3% blunders", 100),
        ("even, 97% right; groups of 10, 100% alike", 100),
        ("noise 0.15; groups of 5, 50% alike", 1000),
    ],
)
def test_score_intervals_cover(name, rows):
    case, rng = next(case for case in CASES if case.name == name), np.random.default_rng(0)
    truth = interval_coverage.true_score(case, rng, rows=100_000)
    assert interval_coverage.coverage(case, truth, rows, TRIALS, rng) >= LEAST


def test_corrected_rates_cover_where_the_raw_one_does_not():
    case, rng = rate_coverage.Traffic(0.7, 0.8, 0.9, labels=100, rows=600), np.random.default_rng(0)
    estimates = zip(*(rate_coverage.trial(case, rng) for _ in range(TRIALS)), strict=True)
    raw, ppi, rogan_gladen = (rate_coverage.covered(each, case.rate) for each in estimates)
    assert raw < 0.1
    assert min(ppi, rogan_gladen) >= LEAST
