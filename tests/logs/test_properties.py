"""Whatever a log holds, it is imported or refused with a message, and its spans add up."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from judgeflow.errors import InputError
from judgeflow.logs.importing import import_logs
from judgeflow.logs.messages import normalise
from judgeflow.logs.options import StreamOptions
from judgeflow.store import Store
from judgeflow.validate.fields import parse_fields
from tests.logs.samples import metric, rows
from tests.logs.test_formats import ONE_CALL, SPELLINGS

KEYS = ["role", "content", "type", "parts", "text", "id", "name", "messages", "tool_calls", "output", "kwargs", "spans"]
WORDS = st.sampled_from(["", " ", "user", "assistant", "tool", "text", "llm", "[", "{}", '"x"', "\ud83d", "0x", "1e9"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)
FORMS = [("llm_span", "rag"), ("llm_span", "tools"), ("llm_span", "pair"), ("trace", "pair"), ("trace", "full_trace")]


def with_one_change(value, draw):
    if isinstance(value, dict | list) and value and draw(st.integers(0, 6)):
        place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        changed = value.copy()
        changed[place] = with_one_change(value[place], draw)
        return changed
    return draw(VALUES)


def check_import(content, forms=FORMS):
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        Path(folder, "log").write_bytes(content)
        store = Store(f"{folder}/store")
        receipt = import_logs(store, [f"{folder}/log"], StreamOptions())
        assert json.loads(receipt.model_dump_json())["read"] == receipt.kept + sum(receipt.reasons.values())
        for level, shape in forms:
            found = []
            with suppress(InputError):
                found = rows(store, level, shape)
            for row in found:
                try:
                    parse_fields(metric(level, shape), row)
                except InputError as error:
                    raise AssertionError(f"A chosen row would not validate: {error}") from None


@settings(max_examples=25)
@given(st.data())
def test_records_of_the_wrong_shape(data):
    records = [with_one_change(record, data.draw) for record in ONE_CALL.values()]
    check_import("\n".join(map(json.dumps, records)).encode())


@settings(max_examples=25)
@given(st.integers(0, 3000), st.binary(max_size=3), st.sampled_from([None, 1]))
def test_damaged_bytes(place, damage, indent):
    content = json.dumps(list(ONE_CALL.values()), indent=indent).encode()
    check_import(content[:place] + damage + content[place + 2 :], FORMS[2:3])


@given(st.data())
def test_any_value_gives_plain_messages(data):
    for message in normalise(with_one_change(data.draw(st.sampled_from(list(SPELLINGS.values()))), data.draw)):
        assert message["role"] in ("system", "user", "assistant", "tool")
        assert isinstance(message["content"], str)
