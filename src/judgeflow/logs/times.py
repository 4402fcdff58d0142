"""Times as logs and users write them, in nanoseconds since 1970. A time with no zone is UTC."""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import Any

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_AGE = re.compile(r"(\d{1,6}(?:\.\d+)?)\s*([smhdw])(?:ec|econd|in|inute|our|ay|eek)?s?", re.IGNORECASE | re.ASCII)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LATEST = 2**63 - 1


def nanoseconds(written: Any) -> int | None:
    """Read ISO 8601, or a count of seconds, milliseconds, microseconds or nanoseconds; `ValueError` for the rest."""
    if type(written) is str and len(written) == 19 and written.isdigit() and "1" <= written < "9":
        return int(written)
    if not written:
        return None
    if isinstance(written, list) and len(written) == 2:
        # JavaScript's pair of seconds and nanoseconds.
        written = int(written[0]) * 10**9 + int(written[1])
    elif isinstance(written, str):
        if written.isdigit():
            written = int(written)
        elif written.replace(".", "", 1).isdigit():
            written = float(written)
        else:
            return _from_iso(written)
    if not isinstance(written, int | float) or not 0 <= written <= _LATEST:
        raise ValueError(f"{str(written)[:40]!r} is not a time")
    return _in_range(written if written > 10**17 else _scaled(written))


def _scaled(count: float) -> float:
    return count * (10**3 if count > 10**14 else 10**6 if count > 10**11 else 10**9)


def _in_range(count: float) -> int | None:
    return int(count) if 0 < count <= _LATEST else None


def _from_iso(text: str) -> int | None:
    try:
        read = datetime.fromisoformat(text.strip().removesuffix(" UTC"))
    except ValueError:
        raise ValueError(f"the time {text[:40]!r} is not written like 2026-03-01T09:00:00Z") from None
    return _in_range(((read if read.tzinfo else read.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND * 1000)


def moment(written: str) -> int:
    """A date, a time or an age that a user typed."""
    if age := _AGE.fullmatch(written.strip()):
        return max(0, time.time_ns() - int(float(age[1]) * _SECONDS[age[2].lower()] * 10**9))
    try:
        if found := _from_iso(written):
            return found
    except ValueError:
        pass
    raise ValueError("Write a date such as 2026-03-01, a time such as 2026-03-01T09:00Z, or an age such as 24h or 7d.")


def iso(count: int | None) -> str:
    return (_EPOCH + count // 1000 * _MICROSECOND).isoformat() if count else ""
