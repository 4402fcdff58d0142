import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgeflow.metrics.scale import Scale, fold_label

BOOLEAN, COUNT, SHARE = Scale("boolean"), Scale("count"), Scale("percentage")
MOOD = Scale("categorical", ("positive", "no_impact", "café", "A-", "A", "1"))
TAGS = Scale("multi_label", ("a", "b", "c, d"))
STARS = Scale("discrete", range=(-1, 4))


@pytest.mark.parametrize(
    ("scale", "spellings", "value"),
    [
        (BOOLEAN, ["TRUE", "Yes", "1", " y ", "1.0", "WAHR", True, 1], True),
        (BOOLEAN, ["False", "NO", "0", "fail", "FAUX", False, 0.0], False),
        (MOOD, [" Positive", "POSITIVE\u00a0"], "positive"),
        (MOOD, ["No Impact", "no-impact"], "no_impact"),
        (MOOD, ["CAFE\u0301"], "café"),
        (MOOD, ["a-"], "A-"),
        (MOOD, ["1.0", 1], "1"),
        (TAGS, ["a; b", "B,a", "a|b", "a\nb", '["b", "A"]', "['a', 'b']", "['a' 'b']", "[a, b]", "a;b;a;"], ["a", "b"]),
        (TAGS, ["c, d", '["c, d"]'], ["c, d"]),
        (TAGS, ["[]", "[ ]", []], []),
        (COUNT, ["3", "3.0", "3,0", "+3", "003", 3.0], 3),
        (STARS, ["-1", "−1"], -1),
        (SHARE, ["85%", "85 %", "0.85", "0,85", ".85", "8.5e-1", 0.85], 0.85),
    ],
)
def test_labels_as_people_type_them(scale, spellings, value):
    for spelling in spellings:
        assert (parsed := scale.parse(spelling)) == value, spelling
        assert type(parsed) is type(value)


@pytest.mark.parametrize(
    ("scale", "spellings"),
    [
        (BOOLEAN, ["not true", "2", "N/A", "None", "", None]),
        (MOOD, ["pos", "not positive", "positive, A", ["positive"], None]),
        (TAGS, ["a; z", "", ";", "[1]", "[[]]", None, 3]),
        (COUNT, ["-1", "2.5", "1e99", "inf", "3%", True]),
        (STARS, ["5", "90", "nan", "3/4"]),
        (SHARE, ["85", "101%", "-0.1", float("nan"), True]),
    ],
)
def test_nothing_is_clamped_or_guessed(scale, spellings):
    for spelling in spellings:
        with pytest.raises(ValueError, match="is not"):
            scale.parse(spelling)


def test_thousands_or_a_fraction_is_named_as_ambiguous():
    with pytest.raises(ValueError, match="fraction or thousands"):
        COUNT.parse("1,000")


@st.composite
def scales_and_values(draw):
    labels = tuple(draw(st.lists(st.text(min_size=1).filter(fold_label), min_size=2, max_size=5, unique_by=fold_label)))
    return draw(
        st.tuples(st.just(BOOLEAN), st.booleans())
        | st.tuples(st.just(COUNT), st.integers(0, 10**9))
        | st.tuples(st.just(STARS), st.integers(-1, 4))
        | st.tuples(st.just(SHARE), st.floats(0, 1))
        | st.tuples(st.just(Scale("categorical", labels)), st.sampled_from(labels))
        | st.tuples(st.just(Scale("multi_label", labels)), st.integers(0, 5).map(lambda n: list(labels[:n])))
    )


@given(scales_and_values())
def test_what_is_written_is_read_back(pair):
    scale, value = pair
    assert scale.parse(scale.format(value)) == scale.parse(value) == value


@given(st.sampled_from([BOOLEAN, COUNT, SHARE, MOOD, TAGS, STARS]), st.text("ab01459e.,;%-+[]'\" \n", max_size=8))
def test_any_text_gives_a_value_on_the_scale_or_a_refusal(scale, text):
    try:
        value = scale.parse(text)
    except ValueError as error:
        assert "is not" in str(error) or "thousands" in str(error)
        return
    assert scale.parse(value) == value
    assert not scale.is_numeric or scale.bounds[0] <= value <= scale.bounds[1]
