import itertools
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgeflow import InputError, Metric
from judgeflow.judge.voting import decide
from judgeflow.metrics.scale import Scale
from tests.mock_endpoint import MockEndpoint, error, verdict
from tests.samples import outcomes, truthful

CHOICES = {
    Scale("boolean"): [True, False],
    Scale("categorical", ("a", "b", "c")): ["a", "b", "c"],
    Scale("multi_label", ("a", "b")): [[], ["a"], ["b"], ["a", "b"]],
    Scale("discrete", range=(1, 4)): [1, 2, 3, 4],
    Scale("percentage"): [0.0, 0.3, 1.0],
}


@st.composite
def panels(draw):
    scale, seats = draw(st.sampled_from(list(CHOICES))), draw(st.sampled_from([3, 5]))
    return scale, draw(st.lists(st.sampled_from([None, *CHOICES[scale]]), min_size=seats, max_size=seats))


@given(panels())
def test_a_result_stands_exactly_when_no_failed_vote_could_change_it(panel):
    scale, votes = panel
    fillings = itertools.product(*(CHOICES[scale] if vote is None else [vote] for vote in votes))
    results = [decide(scale, filled, len(votes)) for filled in fillings]
    certain = results[0] if all(result == results[0] for result in results) else None
    assert decide(scale, votes, len(votes)) == certain


@given(panels(), st.randoms())
def test_the_order_of_voters_does_not_matter(panel, random):
    scale, votes = panel
    assert decide(scale, random.sample(votes, len(votes)), len(votes)) == decide(scale, votes, len(votes))


@pytest.mark.parametrize(
    ("output", "votes", "result"),
    [(1, ["a", "b", "c"], None), (2, [["a"], ["a", "b"], []], ["a"]), (3, [1, 4, 2], 2), (4, [0.0, 0.2, 1.0], 0.4)],
)
def test_each_type_has_its_rule(output, votes, result):
    assert decide(list(CHOICES)[output], votes, 3) == result


def test_a_split_with_a_failed_vote_is_undecided(endpoint):
    replies = {1: verdict(True), 2: verdict(False), 3: error(400, "Blocked.", "content_filter")}
    endpoint.reply = lambda call: replies[call.count]
    (outcome,) = outcomes(1, judges=3)
    assert (outcome.status, outcome.value, outcome.votes[2]) == ("undecided", None, None)


def test_votes_stop_once_they_cannot_matter_and_each_is_a_request(endpoint):
    endpoint.reply = truthful
    assert all(len(outcome.votes) == 3 for outcome in outcomes(10, judges=5))
    assert len(endpoint.calls) == 30
    assert not any("n" in call.body for call in endpoint.calls)


def test_a_mean_takes_every_vote(endpoint):
    endpoint.reply = lambda call: verdict(call.count / 10)
    (outcome,) = outcomes(1, Metric(output="percentage", prompt="How good?"), judges=3)
    assert outcome.value == 0.2


def test_a_panel_mixes_models_and_providers_and_explains_by_one_who_agrees(endpoint, monkeypatch):
    endpoint.reply = lambda call: verdict(call.body["model"] == "b", f"says {call.body['model']}")
    with MockEndpoint() as other:
        other.reply = lambda call: verdict(True, "says c")
        monkeypatch.setenv("OTHER_KEY", "other-secret")
        Path("judgeflow.yaml").write_text(f"providers:\n  other: {{base_url: '{other.url}', api_key_env: OTHER_KEY}}")
        (outcome,) = outcomes(1, panel=["a", "b", "c@other"])
    assert (outcome.value, outcome.votes, outcome.explanation) == (True, [False, True, True], "says b")
    assert (other.calls[0].body["model"], other.calls[0].headers["Authorization"]) == ("c", "Bearer other-secret")


def test_an_even_panel_is_refused(endpoint):
    with pytest.raises(InputError, match="odd"):
        outcomes(1, judges=2)
