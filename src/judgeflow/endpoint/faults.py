"""What an endpoint's error means, in whichever provider's words it comes."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from judgeflow.errors import InputError
from judgeflow.judge.protocol import Status
from judgeflow.settings import Endpoint


class Cause(Enum):
    WRONG_KEY = auto()
    UNKNOWN_MODEL = auto()
    NO_QUOTA = auto()
    RATE_LIMIT = auto()
    FILTERED = auto()
    TOO_LONG = auto()
    BAD_REQUEST = auto()
    TIMEOUT = auto()
    UNAVAILABLE = auto()


@dataclass(frozen=True, slots=True)
class Fault:
    cause: Cause
    message: str
    wait: float | None = None
    may_be_the_rows: bool = False
    """A firewall may refuse one row's text, and an error may quote it, so the cause is in doubt."""


FATAL = (Cause.WRONG_KEY, Cause.UNKNOWN_MODEL, Cause.NO_QUOTA)
ROW_STATUS = {Cause.FILTERED: Status.FILTERED, Cause.TOO_LONG: Status.TOO_LONG, Cause.TIMEOUT: Status.TIMEOUT}


def _pattern(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_WAIT = _pattern(r"(?:retry|try again) (?:in|after) (\d+(?:\.\d+)?) ?(ms|s)")
_NO_QUOTA = _pattern("insufficient[_ ](quota|balance|credits)", "credit balance", "billing_hard_limit", "spend_limit")
_FILTERED = _pattern("content[_ ](filter|policy|management)", "ResponsibleAIPolicy", "invalid_prompt", "was flagged")
_TOO_LONG = _pattern(
    "context[_ ](length|size|window)", "(prompt|input) is too long", "request too large", "maximum number of tokens"
)
_WRONG_KEY = _pattern("api[_ ]key[_ ](not valid|invalid|expired)", "(invalid|incorrect|valid)[_ ]api[_ ]key")
_UNKNOWN_MODEL = _pattern(
    "model_not_found", "(unknown|invalid|not a valid) model", "model.{0,80}(not found|does not exist)"
)


def fault_of(status: int, body: object, key: str, wait: float | None = None) -> Fault:
    # JSON can spell half a surrogate pair, which Parquet cannot hold.
    text = " ".join(_error_text(body).split()).encode(errors="replace").decode()
    if wait is None and (asked := _WAIT.search(text)):
        wait = float(asked[1]) / (1000 if asked[2] == "ms" else 1)
    # Some servers quote the key back, and this message is stored. A short one is a placeholder.
    shown = text.replace(key, "***") if len(key) >= 8 else text
    return Fault(_cause_of(status, text), f"HTTP {status}: {shown[:400]}", wait, status in (400, 403, 422))


def fatal_error(fault: Fault, model: str, endpoint: Endpoint) -> InputError | None:
    """The error for a fault that every row would meet."""
    url, variable = endpoint.base_url, endpoint.api_key_env or "the provider's api_key_env"
    match fault.cause:
        case Cause.WRONG_KEY:
            return InputError(f"{url} refused the key ({fault.message}). Set {variable} to a valid key for it.")
        case Cause.UNKNOWN_MODEL:
            return InputError(
                f"{url} has no model {model!r} ({fault.message}). "
                "Check the model's name, and the address, which usually ends in /v1."
            )
        case Cause.NO_QUOTA:
            return InputError(f"The account at {url} has no quota left ({fault.message}). Add credit or change key.")
    return None


def _cause_of(status: int, text: str) -> Cause:
    if status == 402 or _NO_QUOTA.search(text):
        return Cause.NO_QUOTA
    # A request larger than a minute's tokens gets a 429 that no wait cures.
    if status == 429 and "request too large" not in text.lower():
        return Cause.RATE_LIMIT
    if status == 413 or _TOO_LONG.search(text):
        return Cause.TOO_LONG
    if _FILTERED.search(text):
        return Cause.FILTERED
    if status == 408:
        return Cause.TIMEOUT
    if status == 409 or (status >= 500 and status != 501):
        return Cause.UNAVAILABLE
    if status in (404, 405) or status < 400 or _UNKNOWN_MODEL.search(text):
        return Cause.UNKNOWN_MODEL
    if status in (401, 403) or _WRONG_KEY.search(text):
        return Cause.WRONG_KEY
    return Cause.BAD_REQUEST


def _error_text(body: object) -> str:
    """The message and code of an error body. Gemini wraps its errors in a list."""
    if isinstance(body, list) and body:
        return _error_text(body[0])
    if isinstance(body, dict):
        if "error" in body:
            return _error_text(body["error"])
        if message := body.get("message"):
            code = body.get("code") or body.get("type")
            return f"{message} [{code}]" if isinstance(code, str) else str(message)
    return str(body or "no message")
