"""The paired permutation test: if nothing changed, any group's two sets of verdicts could be swapped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from judgeflow.score.agreement import Floats, Ints
from judgeflow.score.resample import distinct_lines, generator, units_of
from judgeflow.score.tally import Tally

SHUFFLES = 10_000
SHUFFLES_AT_ONCE = 1000
MOST_TO_ENUMERATE = 13


@dataclass(frozen=True)
class Significance:
    p_worse: float
    p_better: float
    noise: float
    """The standard deviation of the difference when nothing has changed."""


def permutation_test(base: Tally, new: Tally, groups: Ints, merit: Callable[[Floats], Floats]) -> Significance:
    """One-sided p-values for a fall and for a rise in `merit`, a function of a tally's totals."""
    units = units_of(groups)
    # Sorted, so that the order of the rows does not change the result.
    lines, repeats = distinct_lines(new.by_unit(*units) - base.by_unit(*units))
    changes = np.repeat(lines, repeats * lines.any(axis=1), axis=0)
    base_totals, new_totals = base.totals(), new.totals()
    moves = (swaps @ changes for swaps in _swaps(len(changes)))
    gains = np.concatenate([merit(new_totals - moved) - merit(base_totals + moved) for moved in moves])
    observed, rounding = gains[0], 1e-9 * np.abs(gains).max() + 1e-14
    return Significance(
        p_worse=float(np.mean(gains <= observed + rounding)),
        p_better=float(np.mean(gains >= observed - rounding)),
        noise=float(gains.std()),
    )


def _swaps(units: int) -> Iterator[Floats]:
    """Which units to swap: every way if there are few, else a random sample. The first way swaps none."""
    if units <= MOST_TO_ENUMERATE:
        yield (np.arange(2**units)[:, None] >> np.arange(units) & 1).astype(float)
        return
    rng = generator()
    for start in range(0, SHUFFLES, SHUFFLES_AT_ONCE):
        swaps = rng.integers(2, size=(SHUFFLES_AT_ONCE, units), dtype=bool).astype(float)
        if start == 0:
            swaps[0] = 0
        yield swaps
