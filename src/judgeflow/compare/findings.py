"""The parts of a comparison that are the same for every score: the verdict, the interval and the flipped rows."""

from typing import Any

import numpy as np
import pyarrow as pa

from judgeflow.compare.comparison import ALPHA, Difference, Flip
from judgeflow.compare.measures import Measure
from judgeflow.compare.permutation import permutation_test
from judgeflow.score.agreement import Floats, Ints
from judgeflow.score.resample import DRAWS, clump, draw_totals, generator, tail_share
from judgeflow.score.tally import Tally

# With four groups the smallest possible p-value is 1/16.
FEWEST_GROUPS = 5


def paired_figures(measure: Measure, tallies: tuple[Tally, Tally], groups: Ints, gains: Floats) -> dict[str, Any]:
    """A comparison's scores and its verdict. `gains` is each row's change."""
    base, new = (float(measure.of(counted.totals())) for counted in tallies)
    test = permutation_test(*tallies, groups, measure.merit)
    limits = [new - base, *_limits(measure, tallies, groups, gains)]
    notes, count = [], int(groups.max()) + 1
    if count < FEWEST_GROUPS:
        notes.append(
            f"A change can only be shown with {FEWEST_GROUPS} or more independent groups of rows, not {count}."
        )
    verdict = "worse" if test.p_worse <= ALPHA else "better" if test.p_better <= ALPHA else "inconclusive"
    return {
        "verdict": verdict,
        "difference": Difference(value=new - base, low=min(limits), high=max(limits)),
        "p_value": test.p_better if verdict == "better" else test.p_worse,
        "rows": len(groups),
        "name": measure.name,
        "base": base,
        "new": new,
        "p_worse": test.p_worse,
        "p_better": test.p_better,
        "groups": count,
        "detectable_drop": measure.detectable_drop(test.noise) if count >= FEWEST_GROUPS else None,
        "notes": notes,
    }


def _limits(measure: Measure, tallies: tuple[Tally, Tally], groups: Ints, gains: Floats) -> list[float]:
    """Each end of the interval allows for half a row that flipped its way but was not drawn."""
    rng = generator()
    base, new = draw_totals(tallies, groups, rng)
    unseen = clump(np.sign(gains), groups) * rng.standard_gamma(0.5, (DRAWS, 1))
    right, wrong = unseen * measure.right_row, unseen * measure.wrong_row
    tail = tail_share(groups)
    drawn = [measure.of(new + ours) - measure.of(base + theirs) for ours, theirs in ((right, wrong), (wrong, right))]
    return [float(limit) for limit in np.quantile(drawn, [tail, 1 - tail], axis=1).ravel()]


def flipped_rows(base: pa.Table, new: pa.Table, gains: Floats, listed: int | None) -> dict[str, Any]:
    """A comparison's counts and lists of the pairs that lost and gained. `place` is a row's place in its run."""
    found: dict[str, Any] = {}
    for way, change in (("worsened", -gains), ("improved", gains)):
        found[way] = int((change > 0).sum())
        pairs = np.argsort(-change, kind="stable")[: found[way]][:listed]
        found[f"{way}_rows"] = list(map(_flip, base.take(pairs).to_pylist(), new.take(pairs).to_pylist()))
    return found


def _flip(base: dict[str, Any], new: dict[str, Any]) -> Flip:
    return Flip(
        row_id=new.get("row_id", base.get("row_id")),
        base_row=base["place"],
        new_row=new["place"],
        label=new.get("label"),
        base=base["value"],
        new=new["value"],
        base_status=base["status"],
        new_status=new["status"],
    )
