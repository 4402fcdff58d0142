"""Whether a verdict from before an interruption is of the model that answers now."""

from collections.abc import Iterable

from judgeflow.judge.protocol import Outcome
from judgeflow.judge.voting import SEPARATOR


def same_model(earlier: Outcome, probes: Iterable[Outcome]) -> bool:
    """A panel asks only the seats that it needs, so either side may name fewer models than the other."""
    then, now = _models([earlier]), _models(probes)
    return then <= now or now <= then


def _models(outcomes: Iterable[Outcome]) -> set[str]:
    return {name for outcome in outcomes if outcome.served_model for name in outcome.served_model.split(SEPARATOR)}
