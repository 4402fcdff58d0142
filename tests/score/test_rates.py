import numpy as np
import pyarrow as pa
import pytest

from judgeflow.score.rates import mean_estimate, ppi_estimate, rogan_gladen_estimate


def width(estimate):
    return estimate.high - estimate.low


def flags(true, false):
    return [True] * true + [False] * false


def corrected(verdicts, *, caught, alarms, each=100):
    tested = flags(caught, each - caught) + flags(alarms, each - alarms)
    return rogan_gladen_estimate(verdicts, test_labels=flags(each, each), test_verdicts=tested)


@pytest.mark.parametrize("wrap", [list, pa.array, lambda values: pa.chunked_array([values[:1], values[1:]])])
def test_missing_values_are_left_out_of_a_mean(wrap):
    found = mean_estimate(wrap([True, None, False, True]), wrap(["a", "b", "c", "a"]))
    assert (found.value, found.rows) == (pytest.approx(2 / 3), 3)


def test_no_values_have_no_mean():
    assert mean_estimate([None]).reason == "There are no values."


def test_a_rate_of_zero_is_not_certain():
    found = mean_estimate([False] * 30)
    assert found.low == 0
    assert 0.08 < found.high < 0.13


def test_related_rows_widen_a_rate():
    values = np.repeat(flags(20, 20), 10)
    assert width(mean_estimate(values, np.repeat(np.arange(40), 10))) > 2.8 * width(mean_estimate(values))


def test_a_count_has_no_top():
    found = mean_estimate([2] * 50, bounds=None)
    assert 1.8 < found.low < 2 < found.high < 2.2


def test_a_good_judge_narrows_ppi_and_a_useless_one_does_no_harm():
    rng = np.random.default_rng(1)
    truth = rng.random(5000) < 0.4
    labels = np.where(np.arange(5000) < 200, truth, np.nan)
    alone = mean_estimate(labels)
    good, useless = ppi_estimate(truth ^ (rng.random(5000) < 0.05), labels), ppi_estimate([True] * 5000, labels)
    assert good.low < 0.4 < good.high
    assert width(good) < 0.65 * width(alone)
    assert (useless.value, width(useless)) == (pytest.approx(alone.value), pytest.approx(width(alone), rel=0.1))


def test_ppi_weighs_each_verdict_by_how_often_it_is_true():
    verdicts = flags(10, 10) + flags(70, 10)
    labels = flags(9, 1) + flags(2, 8) + [None] * 80
    assert ppi_estimate(verdicts, labels).value == pytest.approx(0.8 * 0.9 + 0.2 * 0.2)


def test_ppi_keeps_the_rows_that_the_judge_failed_on():
    assert ppi_estimate([True] * 10 + [None] * 10, flags(10, 10)).value == pytest.approx(0.5)


def test_ppi_needs_some_labels():
    found = ppi_estimate([True] * 50, [True] * 4 + [None] * 46)
    assert found.value is None
    assert "Only 4 rows are labelled" in found.reason


def test_rogan_gladen_undoes_known_error_rates_and_carries_the_tests_uncertainty():
    small = corrected(flags(590, 410), caught=80, alarms=10)
    large = corrected(flags(590, 410), caught=1600, alarms=200, each=2000)
    assert (small.value, large.value) == pytest.approx((0.7, 0.7))
    assert width(small) > 1.5 * width(large)


@pytest.mark.parametrize(
    ("verdicts", "test", "cause"),
    [
        (flags(50, 50), {"caught": 55, "alarms": 45}, "too near chance"),
        (flags(50, 50), {"caught": 10, "alarms": 90}, "too near chance"),
        (flags(50, 50), {"caught": 8, "alarms": 5, "each": 12}, "too near chance"),
        (flags(50, 50), {"caught": 5, "alarms": 0, "each": 5}, "needs 10 of each"),
        (flags(1, 999), {"caught": 90, "alarms": 30}, "do not hold for these rows"),
    ],
)
def test_rogan_gladen_declines_with_the_reason(verdicts, test, cause):
    found = corrected(verdicts, **test)
    assert found.value is None
    assert cause in found.reason
