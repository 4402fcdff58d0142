"""Walk up a tree of spans, given each span's parent by its place, or -1."""

from collections.abc import Iterator, Sequence

# Far deeper than real traces nest, and the end of any cycle.
MAX_DEPTH = 100


def ancestors(place: int, parents: Sequence[int]) -> Iterator[int]:
    """The parent, its parent, and so on."""
    above = parents[place]
    for _ in range(MAX_DEPTH):
        if above < 0 or above == place:
            return
        yield above
        above = parents[above]


def enclosing_call(place: int, parents: Sequence[int], kinds: Sequence[str]) -> int | None:
    """The span that describes this same model call from further out, as when two libraries both trace it.

    A call below a tool or an agent is a call of its own. So are calls that name each other as parents.
    """
    for above in ancestors(place, parents):
        if kinds[above] == "llm":
            return None if place in ancestors(above, parents) else above
        if kinds[above] in ("tool", "retriever", "agent"):
            break
    return None
