from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from benchmarks import comparison_power
from judgeflow.compare.paired import compare_tables
from judgeflow.errors import InputError
from tests.score.tables import ANIMALS, BOOLEAN, COUNT, SCALES, TAGS, results, values_of

LABELS = [True, False] * 50


def wrong_on(rows):
    return [label ^ (row in rows) for row, label in enumerate(LABELS)]


def compare(base, new, groups=None, **options):
    return compare_tables(BOOLEAN, *(results(BOOLEAN, LABELS, values, groups) for values in (base, new)), **options)


def test_a_drop_is_worse_and_lists_the_rows_that_flipped():
    found = compare(wrong_on([0]), wrong_on(range(1, 13)), listed=5)
    assert (found.verdict, found.rows, found.worsened, found.improved) == ("worse", 100, 12, 1)
    assert found.difference.low < found.difference.value < found.difference.high < 0
    assert [flip.row_id for flip in found.worsened_rows] == ["1", "2", "3", "4", "5"]
    (flip,) = found.improved_rows
    assert (flip.row_id, flip.label, flip.base, flip.new) == ("0", True, False, True)


def test_an_unchanged_run_is_inconclusive_and_says_what_it_could_show():
    found = compare(LABELS, LABELS)
    assert (found.verdict, found.p_value, found.difference.value) == ("inconclusive", 1, 0)
    assert found.difference.low < 0 < found.difference.high
    assert found.detectable_drop == pytest.approx(0.062, abs=0.005)


def test_the_p_value_is_that_of_trying_every_swap():
    rng = np.random.default_rng(3)
    labels, base, new = rng.choice(ANIMALS.labels[:3], (3, 12))
    groups = np.arange(12) // 2

    def gain(swap):
        before, after = np.where(swap, new, base), np.where(swap, base, new)
        return f1_score(labels, after, average="macro") - f1_score(labels, before, average="macro")

    gains = np.array([gain(np.array(swap)[groups]) for swap in product([False, True], repeat=6)])
    found = compare_tables(ANIMALS, *(results(ANIMALS, labels, run, list(map(str, groups))) for run in (base, new)))
    assert found.difference.value == pytest.approx(gains[0])
    assert (found.p_worse, found.p_better) == (np.mean(gains <= gains[0] + 1e-9), np.mean(gains >= gains[0] - 1e-9))


def test_one_bad_group_is_not_a_regression():
    assert compare(LABELS, wrong_on(range(10))).verdict == "worse"
    assert compare(LABELS, wrong_on(range(10)), [str(row // 10) for row in range(100)]).p_worse == 0.5


def test_too_few_groups_can_show_nothing_and_say_so():
    found = compare(LABELS, wrong_on(range(100)), "abcd" * 25)
    assert (found.verdict, found.detectable_drop) == ("inconclusive", None)
    assert "5 or more independent groups" in found.notes[0]


def test_failed_rows_count_as_wrong():
    found = compare(LABELS, [None] * 20 + LABELS[20:])
    assert (found.verdict, found.failed_new, found.rows) == ("worse", 20, 100)
    assert found.worsened_rows[0].new_status == "error"


@pytest.mark.parametrize(("scale", "right", "wrong"), [(BOOLEAN, True, False), (TAGS, ["a"], ["b"]), (COUNT, 1, 30)])
def test_failing_on_the_hard_rows_is_never_a_gain(scale, right, wrong):
    labels = [right] * 70 + [wrong] * 30
    base, new = (results(scale, labels, [hard] * 30 + labels[30:]) for hard in (wrong, None))
    found = compare_tables(scale, base, new)
    assert (found.verdict, found.improved, found.difference.value) == ("inconclusive", 0, pytest.approx(0))


@pytest.mark.parametrize("scale", SCALES, ids=lambda scale: scale.output)
@settings(max_examples=30)
@given(data=st.data())
def test_failing_is_no_gain_over_any_answers(scale, data):
    label = values_of(scale).filter(lambda label: label != [])
    rows = data.draw(st.lists(st.tuples(label, values_of(scale), st.booleans()), min_size=1, max_size=12))
    labels, answers, _ = zip(*rows, strict=True)
    failing = [None if fails else answer for _, answer, fails in rows]
    found = compare_tables(scale, *(results(scale, labels, values) for values in (answers, failing)))
    assert (found.verdict != "better", found.improved) == (True, 0)
    assert found.difference.value * (-1 if scale.is_numeric else 1) <= 1e-9


def test_failures_do_not_hide_a_drop():
    assert compare(wrong_on(range(30)), [None] * 30 + wrong_on(range(30, 40))[30:]).verdict == "worse"


def test_only_rows_with_the_same_content_and_label_are_paired():
    base = results(BOOLEAN, [True, True, True, False, None], [True] * 5, contents="aabcd")
    new = results(BOOLEAN, [None, True, True, True, True], [True, True, False, True, True], contents="dcbae")
    found = compare_tables(BOOLEAN, base, new)
    assert (found.rows, found.only_base, found.only_new) == (2, 2, 2)
    assert [(flip.base_row, flip.new_row) for flip in found.worsened_rows] == [(2, 2)]
    assert any("the 2 rows they share" in note for note in found.notes)


def test_runs_with_no_row_in_common_are_refused():
    with pytest.raises(InputError, match="share no labelled row"):
        compare_tables(BOOLEAN, *(results(BOOLEAN, [True], [True], contents=content) for content in "ab"))


def test_both_runs_are_scored_on_one_label_set():
    labels = ["cat", "dog"] * 10
    found = compare_tables(ANIMALS, *(results(ANIMALS, labels, [first, *labels[1:]]) for first in ("dog", "fish")))
    assert (found.verdict, found.difference.value) == ("inconclusive", pytest.approx(0, abs=0.02))


@pytest.mark.parametrize("scale", SCALES, ids=lambda scale: scale.output)
@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_swapping_the_runs_mirrors_the_result(scale, data):
    label, verdict = values_of(scale).filter(lambda label: label != []), st.none() | values_of(scale)
    rows = data.draw(st.lists(st.tuples(label, verdict, verdict), min_size=1, max_size=12))
    labels, *runs = zip(*rows, strict=True)
    base, new = (results(scale, labels, values) for values in runs)
    there, back = compare_tables(scale, base, new), compare_tables(scale, new, base)
    assert there.difference.low <= there.difference.value <= there.difference.high
    assert there.difference.value == pytest.approx(-back.difference.value)
    assert (there.p_worse, there.worsened) == (back.p_better, back.improved)


@pytest.mark.parametrize("name", comparison_power.ONE_OF_EACH)
def test_a_much_noisier_judge_is_worse_for_every_output_type(name):
    found = comparison_power.rerun(name, 300, np.random.default_rng(0), spoiled=0.5)
    assert found.verdict == "worse"
    assert (found.difference.value > 0) == (found.name == "rmse")


def test_a_five_point_drop_is_usually_caught_and_a_rerun_seldom_alarms():
    rng = np.random.default_rng(0)
    caught, alarmed = (comparison_power.alarm_rate(drop, 150, rng) for drop in (0.05, 0))
    assert caught > 0.72
    assert alarmed < 0.09
