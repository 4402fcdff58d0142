"""Turn a panel's votes into one verdict."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from judgeflow.judge.protocol import Outcome, Status
from judgeflow.metrics.scale import Scale, Value

SEPARATOR = " + "


def decide(scale: Scale, votes: Sequence[Value | None], seats: int) -> Value | None:
    """The result that holds however the failed (None) and unasked seats might have voted, if there is one."""
    cast: list[Any] = [vote for vote in votes if vote is not None]
    unknown, middle = seats - len(cast), seats // 2
    if len(cast) <= middle:
        return None
    if scale.output == "percentage":
        return None if unknown else round(fmean(cast), 12)
    if scale.is_numeric:
        lowest, highest = (sorted(cast + [bound] * unknown)[middle] for bound in scale.bounds)
        return int(lowest) if lowest == highest else None
    if scale.output == "multi_label":
        support = Counter(label for vote in cast for label in vote)
        if any(support[label] <= middle < support[label] + unknown for label in scale.labels):
            return None
        return [label for label in scale.labels if support[label] > middle]
    winner: Value
    winner, count = Counter(cast).most_common(1)[0]
    return winner if count > middle else None


def combine(scale: Scale, ballots: Sequence[Outcome], seats: int) -> Outcome:
    """One row's outcome from its voters' outcomes."""
    if seats == 1:
        return ballots[0]
    votes = [ballot.value for ballot in ballots]
    value = decide(scale, votes, seats)
    outcome = Outcome(ballots[0].position, Status.UNDECIDED if value is None else Status.OK, value, votes=votes)
    account_for(outcome, ballots)
    if value is None:
        failed = next((ballot for ballot in ballots if ballot.value is None), None)
        outcome.reason = f"A vote that could have decided it failed. {failed.reason}" if failed else "No majority."
    else:
        outcome.explanation = _agreeing_explanation(scale, ballots, value)
    return outcome


def account_for(outcome: Outcome, answers: Sequence[Outcome]) -> None:
    """Give an outcome what the answers behind it took, and the models that gave them."""
    for answer in answers:
        outcome.replies += answer.replies
        outcome.usage.add(answer.usage)
    for name in ("served_model", "fingerprint", "reply_mode"):
        setattr(outcome, name, SEPARATOR.join(sorted({getattr(answer, name) for answer in answers} - {None})) or None)
    outcome.latency_ms = (outcome.latency_ms or 0) + max(answer.latency_ms or 0 for answer in answers) or None


def _agreeing_explanation(scale: Scale, ballots: Sequence[Outcome], value: Any) -> str | None:
    if scale.output == "percentage":
        return min(ballots, key=lambda ballot: abs(ballot.value - value)).explanation
    return next((ballot.explanation for ballot in ballots if ballot.value == value and ballot.explanation), None)
