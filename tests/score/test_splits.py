import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgeflow.metrics.scale import Scale
from judgeflow.score.splits import split_rows

BOOLEAN = Scale("boolean")


def table_of(scale, labels, groups=None, hashes=None):
    own = [str(index) for index in range(len(labels))]
    return pa.table(
        {"label": pa.array(labels, scale.arrow_type), "group": groups or own, "content_hash": hashes or own}
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 30), st.integers(0, 60)), min_size=1, max_size=50))
def test_each_row_is_in_one_part_with_its_group_and_its_duplicates(rows):
    labels, groups, hashes = ([row[at] if at == 0 else str(row[at]) for row in rows] for at in range(3))
    parts = split_rows(BOOLEAN, table_of(BOOLEAN, labels, groups, hashes), [2, 1, 1])
    assert sorted(np.concatenate(parts)) == list(range(len(rows)))
    for keys in (groups, hashes):
        assert sum(len({keys[row] for row in part}) for part in parts) == len(set(keys))


@pytest.mark.parametrize(
    ("scale", "rare", "common"),
    [
        (BOOLEAN, True, False),
        (Scale("categorical", ("a", "b")), "b", "a"),
        (Scale("multi_label", ("a", "b")), ["a", "b"], ["a"]),
        (Scale("multi_label", ("a", "b")), [], ["a"]),
        (Scale("discrete", range=(1, 5)), 5, 1),
    ],
)
def test_a_rare_label_is_shared_out(scale, rare, common):
    table = table_of(scale, [rare] * 8 + [common] * 192)
    for seed in range(10):
        parts = split_rows(scale, table, [2, 1, 1], seed)
        assert [(len(part), (part < 8).sum()) for part in parts] == [(100, 4), (50, 2), (50, 2)]


def test_numbers_of_many_values_are_spread_evenly_and_the_seed_decides():
    scale = Scale("percentage")
    table = table_of(scale, np.linspace(0, 1, 200))
    first, again, other = (split_rows(scale, table, [1, 1], seed)[0] for seed in (1, 1, 2))
    assert np.bincount(first // 40).tolist() == [20] * 5
    assert first.tolist() == again.tolist() != other.tolist()
