"""When a drop counts as a regression: it stands out in the whole suite, and a fresh run shows it again."""

from collections.abc import Mapping

from judgeflow.compare.comparison import ALPHA

# The first run already holds false alarms to ALPHA. Asking as much of the second would miss too many real drops.
CONFIRM_ALPHA = 0.10


def suspects(p_worse: Mapping[str, float]) -> list[str]:
    """Holm's method: the tests whose drop is significant, with at most an ALPHA chance that any is named wrongly."""
    named = []
    for rank, name in enumerate(sorted(p_worse, key=p_worse.__getitem__)):
        if p_worse[name] * (len(p_worse) - rank) > ALPHA:
            break
        named.append(name)
    return named


def confirms(p_worse: float) -> bool:
    return p_worse <= CONFIRM_ALPHA
