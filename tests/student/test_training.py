"""Students of every output type and shape, with the real encoder."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest

from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Scale
from judgeflow.student import exam
from judgeflow.student.encoder_download import fetch_encoder
from judgeflow.student.model import Model
from judgeflow.student.options import DEFAULT_ENCODER
from judgeflow.student.trainable import why_not_trainable
from judgeflow.student.training import train
from judgeflow.student.views import MEASURES, read_views

ANIMALS = ["cat", "horse", "whale"]
FILLERS = ["today", "outside", "again", "there", "at noon", "last week", "by chance", "up close", "on a trip"]
NAMES = ["Oslo", "Lima", "Cairo", "Delhi", "Quito", "Hanoi", "Accra", "Perth", "Turin", "Osaka", "Leeds", "Basel"]


def views_of(rows):
    return read_views(fetch_encoder(DEFAULT_ENCODER), list(rows[0]), rows)


def trained_on(scale, views, labels, groups=None):
    keys = [str(number) for number in range(len(labels))]
    table = pa.table({"label": pa.array(labels, scale.arrow_type), "group": groups or keys, "content_hash": keys})
    return train(scale, views, table).model


@pytest.fixture(scope="module")
def sightings():
    rng = random.Random(0)
    seen = [[animal for animal in ANIMALS if rng.random() < 0.5] for _ in range(200)]
    texts = [f"I saw {' and '.join(animals) or 'nothing'} {' '.join(rng.sample(FILLERS, 2))}" for animals in seen]
    return seen, views_of([{"output": text} for text in texts])


@pytest.mark.parametrize(
    ("scale", "label_of"),
    [
        (Scale("boolean"), lambda seen: "cat" in seen),
        (Scale("categorical", ("unused", "sea", "land")), lambda seen: "sea" if "whale" in seen else "land"),
        (Scale("multi_label", (*ANIMALS, "unused")), list),
        (Scale("count"), len),
        (Scale("discrete", range=(1, 4)), lambda seen: len(seen) + 1),
        (Scale("percentage"), lambda seen: len(seen) / 3),
    ],
    ids=lambda given: getattr(given, "output", ""),
)
def test_every_output_type_is_learned_and_survives_the_store(sightings, scale, label_of):
    seen, views = sightings
    labels = list(map(label_of, seen))
    stored = trained_on(scale, views.take(range(150)), labels[:150]).to_bytes()
    predictions = Model.from_bytes(scale, stored).predict(views.take(range(150, 200)))
    assert predictions.values == (pytest.approx(labels[150:], abs=0.1) if scale.is_numeric else labels[150:])
    assert [scale.parse(value) for value in predictions.values] == predictions.values
    assert {type(value) for value in predictions.values} == {type(labels[0])}
    assert 0.8 < predictions.confidence.mean() <= 1


@pytest.mark.parametrize("source", ["reference", "documents", "tools"])
def test_a_label_that_depends_on_two_texts_holds_for_unseen_words(source):
    rng, rows, labels = random.Random(0), [], []
    for number in range(120):
        said, *others = rng.sample(NAMES[:8] if number < 90 else NAMES[8:], 3)
        labels.append(number % 2 == 0)
        known = rng.sample([said if labels[-1] else others[0], others[1]], 2)
        written = {
            "reference": " | ".join(known),
            "documents": [f"We went to {name}." for name in known],
            "tools": json.dumps([{"name": name} for name in known]),
        }
        rows.append({"input": "Where to?", "output": f"To {said}.", source: written[source]})
    views = views_of(rows)
    model = trained_on(Scale("boolean"), views.take(range(90)), labels[:90], groups=["one group"] * 90)
    assert model.predict(views.take(range(90, 120))).values == labels[90:]


def test_the_fewest_rows_with_a_lone_label_and_one_text_still_train():
    views = views_of([{"output": "the same"}] * 20)
    assert trained_on(Scale("boolean"), views, [True] + [False] * 19).predict(views).values == [False] * 20


def test_a_row_is_read_the_same_whatever_is_beside_it():
    row = {"input": "Where is my card?", "output": "It is in the post."}
    alone, among = views_of([row]), views_of([{"input": "WHY NOT TAX RATES?", "output": "1 2 3 4 5 6"}, row])
    for name, vectors in alone.vectors.items():
        np.testing.assert_allclose(among.vectors[name][1], vectors[0], atol=1e-5)


def test_the_end_of_a_long_text_is_read():
    opening = "The committee met and noted the report. " * 100
    (first, tokens), (second, _) = fetch_encoder(DEFAULT_ENCODER).encode([f"{opening}cats", f"{opening}war"])
    assert len(tokens) == 801 and np.abs(first - second).max() > 1e-4


def test_texts_with_no_words_have_finite_measures():
    rows = [
        {"documents": [], "input": text, "output": text, "reference": text} for text in ("?!", "\u200b", "😀", "猫")
    ]
    assert np.isfinite(views_of(rows).vectors[MEASURES]).all()


def test_auc_and_calibration_error_by_hand():
    chances = np.array([0.9, 0.4, 0.6, 0.1])
    labels = pa.chunked_array([[True, True, False, False]])
    assert exam.auc(Scale("boolean"), labels, np.c_[chances, 1 - chances]) == 0.75
    assert exam.calibration_error(exam.reliability(np.full(10, 0.9), np.arange(10) < 7)) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        *(({"shape": shape}, None) for shape in ("input", "output", "pair", "rag", "tools")),
        ({"level": "trace"}, None),
        ({"shape": "full_trace"}, "every step of a trace"),
        ({"shape": "full_session"}, "whole sessions"),
        ({"level": "tool_span"}, "structured data"),
        ({"prompt": None, "scorer": "checks:is_json"}, "code metric"),
    ],
)
def test_which_metrics_can_be_trained(settings, reason):
    found = why_not_trainable(Metric(**{"output": "count", "prompt": "How many?", **settings}))
    assert reason in found if reason else found is None
