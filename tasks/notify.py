"""Tell a suite's channels of its problems: Prefect's events, a webhook and a notification block."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from prefect.events import emit_event

from judgeflow.errors import InputError, JudgeflowError
from judgeflow.regress.alerts import Alert
from judgeflow.regress.results import Check
from judgeflow.regress.suite import Notify, is_web_address
from judgeflow.regress.webhook import announcement, post_to_webhook
from judgeflow.tasks.events import REGRESSION, SUITE_ERROR, suite_resource
from judgeflow.tasks.notification_blocks import notify_block


def tell(suite: str, notify: Notify, problems: Sequence[tuple[Check, Alert]]) -> tuple[list[str], list[str]]:
    """Tell each channel what it has not heard. Gives the tests announced, and why any channel failed."""
    announced: list[str] = []
    warnings = []
    for channel, send in _channels(notify).items():
        if news := [(check, alert) for check, alert in problems if channel not in alert.told]:
            try:
                send(suite, [check for check, _ in news])
            except JudgeflowError as error:
                warnings.append(f"{error} The next run will try again.")
                continue
            for check, alert in news:
                alert.told.append(channel)
                announced.append(check.name)
    return list(dict.fromkeys(announced)), warnings


def _channels(notify: Notify) -> dict[str, Callable[[str, list[Check]], None]]:
    channels: dict[str, Callable[[str, list[Check]], None]] = {"event": _emit}
    if notify.webhook or notify.webhook_env:
        channels["webhook"] = partial(_post, notify)
    if block := notify.block:
        channels["block"] = lambda suite, checks: notify_block(
            block, f"judgeflow: {suite}", announcement(suite, checks)
        )
    return channels


def _post(notify: Notify, suite: str, checks: list[Check]) -> None:
    if not is_web_address(url := notify.webhook or os.getenv(str(notify.webhook_env), "")):
        raise InputError(f"Nobody was notified, because {notify.webhook_env} holds no address.")
    post_to_webhook(url, suite, checks)


def _emit(suite: str, checks: list[Check]) -> None:
    for event, failed in (REGRESSION, True), (SUITE_ERROR, False):
        facts = {"name", "status", "message", "run_id", "baseline_run_id", "report", "changes"}
        if tests := [check.model_dump(include=facts) for check in checks if check.failed == failed]:
            emit_event(event, suite_resource(suite), payload={"suite": suite, "tests": tests})
