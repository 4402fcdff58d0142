"""Announce a suite's problems to a webhook."""

import json
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from urllib.parse import urlsplit

from judgeflow.errors import CutShort
from judgeflow.regress.results import Check

WAITS = (1, 4)
TIMEOUT_SECONDS = 15
_FLIPS = {"worsened_rows", "improved_rows"}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would repeat the POST as a GET with no body, and call that a success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def announcement(suite: str, checks: list[Check]) -> str:
    """Chat services read <…> as a link or a mention, and @ as a mention."""
    lines = [f"judgeflow, suite {suite}:"]
    for check in checks:
        lines.append(" ".join([f"- {check.name}:", check.message, *check.changes]))
        lines += [f"  Report: {check.report}"] if check.report else []
    return "\n".join(lines).translate({ord("<"): "\u2039", ord(">"): "\u203a"}).replace("@", "@\N{ZERO WIDTH SPACE}")


def post_to_webhook(url: str, suite: str, checks: list[Check]) -> None:
    """`text` is what Slack and its like show. An error names only the host, since the path is often the secret."""
    without_rows = {"comparison": _FLIPS, "confirmation": _FLIPS}
    tests = [check.model_dump(mode="json", exclude=without_rows) for check in checks]
    body = json.dumps({"text": announcement(suite, checks), "suite": suite, "tests": tests}).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "judgeflow"}
    for wait in (*WAITS, None):
        try:
            request = urllib.request.Request(url, body, headers)
            urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS).close()
            return
        except urllib.error.HTTPError as error:
            cause, may_pass = f"HTTP {error.code}", error.code >= 500 or error.code == 429
        except (OSError, HTTPException, ValueError) as error:
            cause, may_pass = type(getattr(error, "reason", error)).__name__, isinstance(error, OSError)
        if wait is None or not may_pass:
            raise CutShort(f"The webhook at {urlsplit(url).hostname} did not take the notification ({cause}).")
        time.sleep(wait)
