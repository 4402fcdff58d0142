import json
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import disagreement
from judgeflow.score.verdicts import score_verdicts
from tests.score.tables import ANIMALS, BOOLEAN, COUNT, RATING, SCALES, TAGS, results, values_of

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def score(scale, labels, values, groups=None):
    return score_verdicts(scale, results(scale, labels, values, groups))


def test_macro_f1_averages_each_labels_f1():
    card = score(ANIMALS, ["cat", "dog", "cat", "bird"], ["cat", "cat", "cat", "bird"])
    assert card.score.value == pytest.approx(0.6)
    assert [(line.label, line.precision, line.recall, line.support) for line in card.per_label] == [
        ("cat", 2 / 3, 1, 2),
        ("dog", None, 0, 1),
        ("bird", 1, 1, 1),
    ]
    assert card.confusion.labels == ["cat", "dog", "bird"]
    assert card.confusion.counts == [[2, 0, 0], [1, 0, 0], [0, 0, 1]]
    assert card.baseline_guess == "cat"


def test_failed_rows_are_counted_apart_and_then_as_wrong():
    card = score(BOOLEAN, [True, True, False, False], [True, None, False, False])
    assert (card.score.value, card.score.rows) == (1, 3)
    assert (card.with_failures.value, card.with_failures.rows) == (pytest.approx((2 / 3 + 4 / 5) / 2), 4)


def test_unlabelled_and_inapplicable_rows_are_left_out():
    table = results(BOOLEAN, [True, False, None, None, True], [True, False, True, None, None])
    table = table.drop(["status"]).append_column("status", [["ok", "ok", "ok", "error", "not_applicable"]])
    card = score_verdicts(BOOLEAN, table)
    assert (card.score.value, card.score.rows, card.with_failures) == (1, 2, None)


@pytest.mark.parametrize("rows", [0, 2])
def test_no_labels_give_no_score(rows):
    assert score(BOOLEAN, [None] * rows, [True] * rows) is None


def test_an_undefined_score_is_null_with_its_reason():
    failed, empty = score(BOOLEAN, [True, False], [None, None]), score(TAGS, [[], []], [[], []])
    assert (failed.score.value, failed.with_failures.value, empty.score.value) == (None, 0, None)
    assert "No labelled row got a verdict" in failed.score.reason
    assert "[]" in empty.score.reason


def test_undefined_side_figures_are_null():
    assert score(BOOLEAN, [True] * 3, [True] * 3).kappa is None
    assert score(RATING, [1, 2, 3], [2, 2, 2]).rank_correlation is None


@pytest.mark.parametrize(
    ("scale", "labels", "error"), [(RATING, [2, 2], 2), (COUNT, [9, 2], 7), (Scale("percentage"), [0.5, 0.9], 0.9)]
)
def test_a_failed_number_takes_the_worst_error(scale, labels, error):
    assert score(scale, labels, [labels[0], None]).with_failures.value == pytest.approx(error / 2**0.5)


@pytest.mark.parametrize("scale", SCALES, ids=lambda scale: scale.output)
@settings(max_examples=60)
@given(data=st.data())
def test_no_answers_score_less_than_failing_on_those_rows(scale, data):
    rows = data.draw(st.lists(st.tuples(values_of(scale), st.none() | values_of(scale)), min_size=1, max_size=12))
    labels, values = map(list, zip(*rows, strict=True))
    shown = [value for value in labels + values if value is not None]
    answers = values_of(scale) if scale.output in ("boolean", "discrete", "percentage") else st.sampled_from(shown)
    answered = [data.draw(answers) if value is None else value for value in values]
    failing, answering = (score(scale, labels, each).ranked.value for each in (values, answered))
    if answering is not None:
        assert (answering - failing if scale.is_numeric else failing - answering) <= 1e-9


def test_failed_rows_get_the_worst_classes_among_those_in_use_and_no_worse():
    labels, judged = ["cat", "dog", "bird", *["cat"] * 6, "dog", "dog", "bird"], [*["cat"] * 6, "dog", "cat", "bird"]
    ways = product(["cat", "dog", "bird"], repeat=3)
    worst = min(metrics.f1_score(labels, [*way, *judged], average="macro") for way in ways)
    assert score(ANIMALS, labels, [None] * 3 + judged).with_failures.value == pytest.approx(worst)


def test_failing_on_an_empty_label_set_is_not_free():
    assert score(TAGS, [["a"], []], [["a"], None]).with_failures.value == pytest.approx(2 / 3)


@pytest.mark.parametrize("scale", SCALES, ids=lambda scale: scale.output)
@quick
@given(data=st.data())
@pytest.mark.filterwarnings("ignore")
def test_figures_equal_those_of_scikit_learn_on_the_rows(scale, data):
    pairs = data.draw(st.lists(st.tuples(values_of(scale), values_of(scale)), min_size=1, max_size=30))
    labels, values = map(list, zip(*pairs, strict=True))
    card = score(scale, labels, values)
    if scale.is_numeric:
        found = card.score.value, card.mae, card.bias, card.baseline, card.rank_correlation
        expected = [
            metrics.root_mean_squared_error(labels, values),
            metrics.mean_absolute_error(labels, values),
            np.mean(values) - np.mean(labels),
            metrics.root_mean_squared_error(labels, [np.mean(labels)] * len(labels)),
            spearmanr(labels, values).statistic,
        ]
    elif scale.output == "multi_label":
        truth, verdicts = map(MultiLabelBinarizer(classes=scale.labels).fit_transform, (labels, values))
        seen = np.flatnonzero((truth | verdicts).any(axis=0))
        found = card.score.value, card.accuracy
        f1 = metrics.f1_score(truth, verdicts, labels=seen, average="macro") if len(seen) else np.nan
        expected = [f1, metrics.accuracy_score(truth, verdicts)]
    else:
        found = card.score.value, card.accuracy, card.kappa, card.baseline
        expected = [
            metrics.f1_score(labels, values, average="macro"),
            metrics.accuracy_score(labels, values),
            metrics.cohen_kappa_score(labels, values),
            metrics.f1_score(labels, [max(labels, key=labels.count)] * len(labels), average="macro"),
        ]
    assert np.array(found, dtype=float) == pytest.approx(np.array(expected), nan_ok=True, abs=1e-9)


@pytest.mark.parametrize("scale", SCALES, ids=lambda scale: scale.output)
@quick
@given(data=st.data())
def test_an_interval_holds_its_score_whatever_the_order_of_the_rows(scale, data):
    row = st.tuples(values_of(scale), st.none() | values_of(scale), st.sampled_from([None, "x", "y"]))
    rows = data.draw(st.lists(row, min_size=1, max_size=20))
    card, reversed_card = (score(scale, *zip(*order, strict=True)) for order in (rows, rows[::-1]))
    for found in filter(None, (card.score, card.with_failures)):
        assert found.reason if found.value is None else 0 <= found.low <= found.value <= found.high
    assert card.score.value == pytest.approx(reversed_card.score.value)
    if not scale.is_numeric:
        assert card.score == reversed_card.score
    if card.with_failures and card.score.value is not None and not scale.is_numeric:
        assert card.with_failures.value <= card.score.value + 1e-12


def test_copies_of_a_row_do_not_narrow_the_interval():
    labels, values = [True, False] * 30, [True, False] * 24 + [False, True] * 6
    once = score(BOOLEAN, labels, values).score
    copied = score(BOOLEAN, labels * 10, values * 10, list(map(str, range(60))) * 10)
    assert copied.groups == 60
    assert copied.score.high - copied.score.low == pytest.approx(once.high - once.low, rel=0.15)


def test_a_large_run_gets_the_textbook_interval():
    rng = np.random.default_rng(0)
    labels = rng.random(50_000) < 0.5
    found = score(BOOLEAN, labels, labels ^ (rng.random(50_000) < 0.2)).score
    assert found.high - found.low == pytest.approx(2 * 1.96 * (0.8 * 0.2 / 50_000) ** 0.5, rel=0.1)


def test_a_label_that_a_large_dataset_lacks_does_not_widen_the_interval():
    assert score(ANIMALS, ["cat", "dog"] * 500, ["cat", "dog"] * 500).score.low > 0.99


def test_disagreement_grows_with_the_error():
    assert disagreement(RATING, results(RATING, [1, 1, 1, None], [1, 4, None, 2])).tolist() == [0, 3, 0, 0]
    assert disagreement(TAGS, results(TAGS, [["a"], [], ["b"]], [["b", "c"], [], None])).tolist() == [3, 0, 0]


def test_tables_in_several_chunks_score_like_whole_ones():
    table = results(TAGS, [["a"], [], ["a", "b"], ["c"]] * 3, [["a"], None, ["b"], ["a", "c"]] * 3, "xyz" * 4)
    assert score_verdicts(TAGS, pa.concat_tables([table[:5], table[5:]])) == score_verdicts(TAGS, table)


@pytest.mark.parametrize(
    ("file", "column", "dropped"),
    [
        ("nq301", "gpt4", 0.8447),
        ("nq301", "davinci3", 0.8451),
        ("llmbar", "gpt4", 0.7601),
        ("llmbar", "chatgpt_0301", 0.5407),
        ("llmbar", "chatgpt_0613", 0.4313),
        ("llmbar", "llama2", 0.4247),
        ("llmbar", "palm2", 0.6338),
        ("llmbar", "falcon", 0.4852),
    ],
)
def test_published_verdicts_get_their_reference_scores(shared, file, column, dropped):
    rows = [json.loads(line) for line in (shared / "data" / f"{file}.jsonl").read_bytes().splitlines()]
    scale = BOOLEAN if file == "nq301" else Scale("categorical", ("a", "b"))
    card = score(scale, [row["label"] for row in rows], [row[column] for row in rows])
    assert round(card.score.value, 4) == dropped
    wrong = {True: False, False: True, "a": "b", "b": "a"}
    filled = [wrong[row["label"]] if row[column] is None else row[column] for row in rows]
    assert card.ranked.value == pytest.approx(metrics.f1_score([row["label"] for row in rows], filled, average="macro"))
