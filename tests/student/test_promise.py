"""The cascade's threshold, on simulated students whose true agreement is known."""

import numpy as np
import pytest

from judgeflow.student.promise import Evidence, fewest_rows, too_many_misses


def evidence(confidence, agreed, groups=None):
    groups = np.arange(len(agreed)) if groups is None else groups
    return Evidence.gather(np.linspace(0.8, 1, 1000), confidence, agreed, groups, agreed)


def test_the_exact_bound():
    assert fewest_rows(0.95) == 45
    assert [too_many_misses(*case, 0.95) for case in ((0, 44), (0, 45), (1, 76), (1, 77))] == [True, False] * 2


@pytest.mark.parametrize("rows", [100, 1000])
@pytest.mark.parametrize("copies", [1, 5])
def test_the_promise_holds_nine_times_in_ten(rows, copies):
    broken, shares = 0, []
    for seed in range(400):
        rng = np.random.default_rng(seed)
        confidence = rng.uniform(0.8, 1, rows)
        drawn = confidence, rng.random(rows) < confidence, np.arange(rows)
        threshold = evidence(*(np.repeat(column, copies) for column in drawn)).threshold(0.95)
        # Answers from a confidence of t up are right (t + 1) / 2 of the time.
        broken += bool(threshold and threshold.confidence < 0.9)
        shares.append(threshold.share if threshold else 0)
    assert broken <= 40
    assert rows < 1000 or np.mean(shares) > 0.25


def test_too_few_groups_promise_nothing():
    right = np.ones(450, dtype=bool)
    assert evidence(np.ones(450), right, np.arange(450) % 44).threshold(0.95) is None
    assert evidence(np.ones(450), right, np.arange(450) % 45).threshold(0.95).share == 1


def test_the_search_stops_at_the_first_failure():
    confidence = np.linspace(0.8, 1, 2000)
    assert evidence(confidence, confidence < 0.998).threshold(0.95) is None
