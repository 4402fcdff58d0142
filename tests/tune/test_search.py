import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgeflow.judge.protocol import Outcome, Status
from judgeflow.metrics.metric import Metric
from judgeflow.rows import Row
from judgeflow.tune.parts import Case
from judgeflow.tune.proposer import TASK, Candidate, proposal_request, read_proposal
from tests.mock_endpoint import verdict
from tests.tune.simulated import run_tuning

METRIC = Metric(output="boolean", shape="input", prompt="Is it fine?")
CURRENT = Candidate("Is it fine?")
CASES = [Case(Row(at, {"input": text}), str(at), True, "", "", None) for at, text in enumerate(["a", "b" * 100_000])]


@pytest.mark.parametrize(
    ("keys", "usual", "special"),
    [
        ({"output": "categorical", "labels": {"a": "The usual.", "b": None}}, "a", "b"),
        ({"output": "multi_label", "labels": ["a", "b"]}, [], ["a", "b"]),
        ({"output": "count"}, 0, 3),
        ({"output": "percentage"}, 0.9, 0.2),
    ],
)
def test_other_output_types_are_tuned(endpoint, store, keys, usual, special):
    metric = Metric(**keys, shape="rag", prompt="Rate it.")
    rows = [
        {
            "documents": ["d"],
            "input": f"q{at}",
            "output": "usual" if at % 3 else "special",
            "label": usual if at % 3 else special,
        }
        for at in range(90)
    ]
    Path("d.json").write_text(json.dumps(rows))
    Path("notes.csv").write_text(f"row_id,label.metric,reason\n2,{json.dumps(usual)},As it should be.\n")

    def reply(call):
        if call.system == TASK:
            return json.dumps({"change": "A rule.", "rubric": "Rate it. Mind special ones.", "examples": []})
        return verdict(special if "Mind" in call.system and call.field("output") == "special" else usual)

    endpoint.reply = reply
    summary = run_tuning(store, metric, "d.json", feedback="notes.csv")
    assert (summary.recommended, summary.notes_shown) == (True, 1)


def test_examples_are_short_training_rows_with_their_own_labels():
    reply = '<think>{"rubric": "draft"}</think>Here:\n```json\n{"rubric": "New {rule}.", "examples": [1, 2, 7]}\n```'
    candidate, _ = read_proposal(reply, METRIC, CURRENT, CASES)
    assert candidate == Candidate("New {rule}.", (CASES[0],))
    assert candidate.prompt(METRIC).endswith("Example 1:\n<input>\na\n</input>\nRight value: true")


def test_long_rows_are_shortened_for_the_proposer():
    request = proposal_request(METRIC, CURRENT, [(CASES[1], Outcome(1, Status.OK, False))], [])[1]["content"]
    assert len(request) < 3500
    assert "[97,000 characters left out]" in request


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.text(st.characters(), max_size=9), st.lists, max_leaves=4
)


@given(st.dictionaries(st.sampled_from(["rubric", "change", "examples"]), JSON).map(json.dumps) | st.text())
def test_any_reply_gives_a_storable_prompt_or_a_reason(reply):
    try:
        candidate, change = read_proposal(reply, METRIC, CURRENT, CASES)
    except ValueError as error:
        assert "rubric" in str(error)
    else:
        assert candidate.prompt(METRIC).encode().strip() and change.encode()
