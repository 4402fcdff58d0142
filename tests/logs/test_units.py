import random
from collections import Counter

import pytest
from pydantic import ValidationError

from judgeflow.errors import InputError
from judgeflow.logs import choose, parquet
from judgeflow.logs.options import Selection
from judgeflow.logs.rows import choosing
from tests.logs.samples import assistant, call, load, metric, pairs, reasons, request, rows, span, step, steps, user

FACT = "The shop opens at nine on weekdays."


@pytest.fixture
def pipeline(store):
    """A router, a search, the answer, a later tool and a safety check."""
    load(
        store,
        request(
            span(1, 1, seconds=9, attributes={"input.value": {"question": "When do you open?"}, "tier": "gold"}),
            call(1, 2, "Route: When do you open?", "hours", 1, at=1, name="router"),
            step("RETRIEVER", 1, 3, "opening hours", [{"page_content": FACT}], 1, at=2, name="search"),
            step("TOOL", 1, 7, "{}", "still running", 1, at=2.5, seconds=5, name="slow"),
            call(1, 4, f"Use this: {FACT}\nWhen do you open?", "At nine.", 1, at=3, name="answer"),
            step("TOOL", 1, 5, "{}", "logged", 1, at=4, name="audit"),
            call(1, 6, "Is this safe? At nine.", "safe", 1, at=5, name="guard"),
        ),
    )


def test_a_rag_metric_goes_to_the_span_that_answers(store, pipeline):
    (row,) = rows(store, shape="rag")
    assert (row["span_name"], row["documents"], row["input"]) == ("answer", [FACT], "When do you open?")


def test_a_traces_output_is_its_answer_and_not_a_check_that_follows(store, pipeline):
    assert pairs(store, "trace") == [("When do you open?", "At nine.")]


def test_a_grader_does_not_stand_in_for_an_answer_that_failed(store):
    search = step("RETRIEVER", 1, 1, "opening hours", [{"page_content": FACT}])
    grader = call(1, 2, f"Is this relevant? {FACT}", "yes", at=1)
    load(store, request(search, grader, call(1, 3, f"Use this: {FACT}", None, at=2, status={"code": 2})))
    assert reasons(store, shape="rag") == reasons(store, "trace") == {"the model call failed": 1}


def test_names_and_metadata_choose_other_spans(store, pipeline):
    assert [row["documents"] for row in rows(store, shape="rag", span_name="Gu*")] == [[FACT, "logged"]]
    assert len(rows(store, metadata=["tier=gold"])) == 3
    assert len(rows(store, "trace", span_name="search")) == 1
    with pytest.raises(InputError, match="Did you mean 'router'"):
        rows(store, span_name="ruoter")
    with pytest.raises(InputError, match="matches --metadata tier=free"):
        rows(store, metadata=["tier=free"])
    with pytest.raises(InputError, match=r"no session in .* llm_span \(3\), tool_span \(2\)"):
        rows(store, "session", "full_session")


def test_the_roots_input_and_output_win(store):
    root = step("CHAIN", 1, 1, {"args": ["Hi"], "kwargs": {}}, {"answer": "Hello, edited."}, seconds=2)
    load(store, request(root, call(1, 2, "Reply to: Hi", "hello", 1, at=1)))
    assert pairs(store, "trace") == [("Hi", "Hello, edited.")]


def test_nested_spans_of_one_call_are_one_but_a_sub_agents_calls_are_not(store):
    outer = call(1, 1, "q", "a", seconds=5)
    spans = [
        outer,
        call(1, 2, None, None, 1),
        step("TOOL", 1, 3, "{}", "r", 1, at=1),
        call(1, 4, "sub", "b", 3, at=1.001),
    ]
    assert load(store, request(*spans)).spans.llm == 2
    assert pairs(store) == [("q", "a"), ("sub", "b")]
    assert pairs(store, "trace") == [("q", "a")]


@pytest.mark.parametrize("resends_history", [True, False])
def test_a_session_shows_each_turn_once_even_if_it_repeats(store, resends_history):
    turns = [user("yes"), assistant("Sure?"), user("yes"), assistant("Sure?"), user("no"), assistant("Done.")]
    for at in (4, 0, 2):
        sent = turns[: at + 1] if resends_history else [turns[at]]
        load(store, request(call(at + 1, 1, sent, [turns[at + 1]], at=at, extra={"session.id": "s"})))
    assert steps(store, "session") == [(turn["role"], turn["content"]) for turn in turns]


def test_each_answer_of_a_conversation_has_the_turns_before_it(store):
    load(store, {"messages": [user("a"), assistant("b"), user("a"), assistant("d")]})
    assert pairs(store) == [("a", "b"), ("user: a\n\nassistant: b\n\nuser: a", "d")]
    assert steps(store) == [("user", "a"), ("assistant", "b"), ("user", "a"), ("assistant", "d")]


@pytest.fixture
def scattered(store):
    """Sixty calls, by their time, in traces that overlap and are spread over three imports."""
    rng = random.Random(0)
    spans = [call(rng.randrange(1, 25), at, f"{at}", "a", at=at) for at in range(1, 61)]
    spans += [span(trace, 100, at=100 + trace, name="GET /health") for trace in range(20, 40)]
    rng.shuffle(spans)
    for first in range(3):
        load(store, request(*spans[first::3]))


def test_the_last_are_the_latest_whatever_the_files_order(store, scattered):
    for count in (1, 5, 17, 100):
        assert [int(text) for text, _ in pairs(store, last=count)] == list(range(1, 61))[-count:]
        assert rows(store, "trace", last=count) == sorted(rows(store, "trace"), key=lambda row: row["time"])[-count:]
    assert sorted(int(text) for text, _ in pairs(store, since="2026-02-02T03:40:58+01:00")) == [58, 59, 60]


def test_every_unit_is_as_likely_to_be_sampled_as_any_other(store):
    crowded = [call(1, number, "crowded", "a") for number in range(1, 11)]
    load(store, request(*crowded, *(call(trace, 1, "alone", "a") for trace in range(2, 12))))
    drawn = Counter(text for seed in range(60) for text, _ in pairs(store, sample=4, seed=seed))
    assert 100 < drawn["crowded"] < 140
    assert rows(store, sample=9)[:4] == rows(store, sample=4)


def test_the_last_five_read_five_traces(store, monkeypatch):
    load(store, request(*(call(number, 1, "q", "a", at=number) for number in range(1, 3001))))
    read = []
    monkeypatch.setattr(choose, "read_spans", lambda *args: read.extend(args[3]) or parquet.read_spans(*args))
    assert len(rows(store, last=5)) == len(read) == 5


def test_a_session_that_grows_is_new_again_and_the_judged_are_not_read(store, monkeypatch):
    def judge_new():
        with choosing(store, metric("session", "full_session"), Selection(new=True)) as chosen:
            chosen.collect()
            chosen.settle(store, [True] * chosen.rows)
            return chosen.rows, len(chosen.chooser.unjudged)

    load(store, request(*(call(number, 1, "q", "a", extra={"session.id": f"s{number}"}) for number in (1, 2))))
    assert [judge_new(), judge_new()] == [(2, 2), (0, 0)]
    load(store, request(call(3, 1, "more", "a", at=1, extra={"session.id": "s1"})))
    assert judge_new() == (1, 1)


@pytest.mark.parametrize(
    "options",
    [{"since": "01/02/2026"}, {"last": 3, "all": True}, {"metadata": ["x"]}, {"stream": "a", "experiment": "b"}],
)
def test_unclear_choices_are_refused(options):
    with pytest.raises(ValidationError):
        Selection(**options)
