"""Which models gave some verdicts, and whether those from before an interruption still answer."""

from collections.abc import Iterable

from judgeflow.judge.protocol import Outcome
from judgeflow.judge.voting import SEPARATOR


def names_in(cells: Iterable[str | None]) -> set[str]:
    """The served models or fingerprints of some rows. A panel's row may hold several."""
    return {name for cell in cells if cell for name in cell.split(SEPARATOR)}


def served_models(outcomes: Iterable[Outcome]) -> set[str]:
    return names_in(outcome.served_model for outcome in outcomes)


def same_model(earlier: Outcome, probes: Iterable[Outcome]) -> bool:
    """A panel asks only the seats that it needs, so either side may name fewer models than the other."""
    then, now = served_models([earlier]), served_models(probes)
    return then <= now or now <= then
