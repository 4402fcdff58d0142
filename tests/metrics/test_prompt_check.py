import pytest

from judgeflow.metrics.check import prompt_warnings
from judgeflow.metrics.metric import Metric

MOOD = {"output": "categorical", "labels": ["good", "bad", "no_impact"]}
FOUR = {"output": "discrete", "range": (1, 4)}


@pytest.mark.parametrize(
    ("keys", "prompt", "warning"),
    [
        ({"output": "discrete", "range": (1, 10)}, "Rate the quality from 1 to 10.", "open scale"),
        ({"output": "discrete", "range": (0, 10**9)}, "Rate it.", "open scale"),
        ({"output": "count"}, "Use a 1–10 scale.", "open scale"),
        ({"output": "boolean"}, "Score it out of 10; true if good.", "open scale"),
        ({"output": "percentage"}, "Score from 0 to 100.", "Use fractions"),
        ({"output": "percentage"}, "Rate the quality between 0 and 1.", "open scale"),
        (FOUR, "Rate from 1 to 4, where 4 is best.", "values: 1, 2, 3."),
        (MOOD, "Good if it pleases; bad if it hurts.", "labels: no_impact."),
        (MOOD, "Answer good, bad or no impact.", "labels: good, bad, no_impact."),
        (MOOD, "Say whether goodness shows. Bad: it hurts. No impact: neither.", "labels: good."),
        ({"output": "boolean"}, "Judge the politeness.", "what true means"),
        ({"output": "boolean"}, "True if {{output}} is polite.", "not filled in"),
        ({"output": "boolean"}, "True if it matches the reference.", "reference: true"),
        ({"output": "boolean"}, "True if the documents support it.", "shape: rag"),
    ],
)
def test_a_weak_rubric_gets_one_warning(keys, prompt, warning):
    [found] = prompt_warnings(Metric(**keys, prompt=prompt))
    assert warning in found


@pytest.mark.parametrize(
    ("keys", "prompt"),
    [
        (FOUR, "Rate from 1 to 4: 1 no, 2 mostly no, 3 mostly yes, 4 yes."),
        (MOOD, "Good if it pleases, bad if it hurts, and no impact otherwise."),
        ({"output": "categorical", "labels": {"a": "First.", "b": "Second."}}, "Choose."),
        ({"output": "boolean"}, "Score true if the answer has 1 to 10 words."),
        ({"output": "boolean"}, 'Does it hold {"a": 1}?'),
    ],
)
def test_a_sound_rubric_gets_none(keys, prompt):
    assert prompt_warnings(Metric(**keys, prompt=prompt)) == []
