import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgeflow.accents import composed
from judgeflow.judge.reply import read_reply
from judgeflow.metrics.scale import Scale

BOOLEAN = Scale("boolean")
RELEVANCE = Scale("categorical", ("relevant", "irrelevant", "not sure"))
INTENTS = Scale("multi_label", ("a", "b", "c"))
RATING = Scale("discrete", range=(1, 4))
SHARE = Scale("percentage")
SCALES = [BOOLEAN, RELEVANCE, INTENTS, RATING, SHARE, Scale("count")]


@pytest.mark.parametrize(
    ("reply", "scale", "value"),
    [
        ('{"explanation": "x", "value": false}', BOOLEAN, False),
        ('```json\n{"explanation": "x", "value": true}\n```', BOOLEAN, True),
        ('Here you go: {"explanation": "a {brace}", "value": false}. Anything else?', BOOLEAN, False),
        ('{"Explanation": "two\nlines", "Value": "True"}', BOOLEAN, True),
        ('<think>{"value": true} or so</think>{"value": false}', BOOLEAN, False),
        ('a draft: {"value": true}</think>\nfalse', BOOLEAN, False),
        ('{"explanation": "the output holds <think>", "value": true}', BOOLEAN, True),
        ('{"explanation": "it says {\\"value\\": true}", "value": false}', BOOLEAN, False),
        ("true", BOOLEAN, True),
        ("**False.**", BOOLEAN, False),
        ("Yes, the candidate is correct.", BOOLEAN, True),
        ("It cites nothing.\nVerdict: false", BOOLEAN, False),
        ("irrelevant", RELEVANCE, "irrelevant"),
        ("The answer is Irrelevant.", RELEVANCE, "irrelevant"),
        ('{"value": ["c", "a", "a"]}', INTENTS, ["a", "c"]),
        ('{"value": []}', INTENTS, []),
        ("Score: 3", RATING, 3),
        (".5", SHARE, 0.5),
        ('{"value": "85%"}', SHARE, 0.85),
    ],
)
def test_one_clear_value_is_read(reply, scale, value):
    assert read_reply(reply, scale)[0] == value


@pytest.mark.parametrize(
    ("reply", "scale"),
    [
        ("", BOOLEAN),
        ('<think>{"value": true}', BOOLEAN),
        ("<think>true</think>", BOOLEAN),
        ('{"explanation": "true, and it was cut', BOOLEAN),
        ('{"explanation": "it says {"value": true} and then', BOOLEAN),
        ('{"value": true} or rather {"value": false}', BOOLEAN),
        ('{"value": true, "value": false}', BOOLEAN),
        ('{"value": null}', BOOLEAN),
        ("not true", BOOLEAN),
        ("That is not true.", BOOLEAN),
        ("True, or maybe false.", BOOLEAN),
        ("No idea.", BOOLEAN),
        ("not relevant", RELEVANCE),
        ("relevant, irrelevant", RELEVANCE),
        ('{"value": "related"}', RELEVANCE),
        ('{"value": ["a", "z"]}', INTENTS),
        ('{"value": 90}', RATING),
        ('{"value": 2.5}', RATING),
        ('{"value": true}', RATING),
        ("1. The answer cites the text.", RATING),
        ('{"value": NaN}', SHARE),
        ('{"value": 85}', SHARE),
        pytest.param('{"value": ' + "[" * 1015 + "]" * 1015 + "}", BOOLEAN, id="deep"),
    ],
)
def test_anything_else_is_no_verdict(reply, scale):
    with pytest.raises(ValueError, match=r"\w"):
        read_reply(reply, scale)


@given(st.text(), st.booleans(), st.sampled_from(["{}", "```json\n{}\n```", "<think>true false</think>{}", "So: {}"]))
def test_the_explanation_never_changes_the_value(explanation, value, wrapping):
    reply = wrapping.replace("{}", json.dumps({"explanation": explanation, "value": value}))
    assert read_reply(reply, BOOLEAN) == (value, explanation or None)


def test_a_pile_of_accents_is_not_sorted():
    pile = "a" + "\u0301\u0323" * 100
    assert (composed(pile), composed("e\u0301")) == (pile, "\u00e9")


PIECES = ["{", "}", '"value"', ":", "true", "relevant", "[", "]", '"', "3", "<think>", "</think>", "\n", ",", "\\ud800"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), st.sampled_from(SCALES))
def test_any_text_gives_a_value_on_the_scale_or_a_reason(text, scale):
    try:
        value, explanation = read_reply(text, scale)
    except ValueError as error:
        assert str(error)
    else:
        assert scale.parse(value) == value
        assert (explanation or "").encode() is not None
