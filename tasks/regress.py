"""The steps of a regression run and of the model watch, as tasks."""

import logging
import os
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from prefect.events import emit_event

from judgeflow.errors import InputError, JudgeflowError
from judgeflow.regress.alerts import Alert, OpenAlerts, load_alerts, save_alerts
from judgeflow.regress.ci_files import junit_xml, markdown_summary
from judgeflow.regress.results import Check, SuiteResult
from judgeflow.regress.suite import Notify, Suite, is_web_address, name_and_notify
from judgeflow.regress.trial import Trial
from judgeflow.regress.watch import Change, Lookout
from judgeflow.regress.webhook import announcement, post_to_webhook
from judgeflow.runs.record import RunSummary
from judgeflow.store import Store, key_part
from judgeflow.tasks.artifacts import attach_markdown
from judgeflow.tasks.events import REGRESSION, SUITE_ERROR, suite_resource
from judgeflow.tasks.naming import artifact_key
from judgeflow.tasks.notification_blocks import notify_block
from judgeflow.tasks.steps import step

WHOLE_SUITE = "the suite file"

log = logging.getLogger(__name__)


@step
def compare_with_baseline_task(trial: Trial, summary: RunSummary | None) -> None:
    trial.assess(summary)


@step
def confirm_drop_task(trial: Trial, summary: RunSummary | None) -> None:
    trial.confirm(summary)


@step
def announce_task(suite: Suite, names: list[str], trials: list[Trial], store: Store) -> tuple[list[str], list[str]]:
    """Tell each channel what it has not heard. Gives the tests announced, and why any channel failed."""
    # A test that left the suite takes its alerts along, or they would silence a later one of the same name.
    alerts = {name: found for name, found in load_alerts(store, suite.name).items() if name in names}
    for trial in trials:
        alerts.setdefault(trial.check.name, OpenAlerts()).update(trial.check, trial.setup, trial.against)
    return _tell(suite.name, suite.settings.notify, [trial.check for trial in trials], alerts, store)


@step
def announce_broken_suite_task(path: str, problem: str, store: Store) -> None:
    """It is news again once the suite has run in between."""
    suite, notify = name_and_notify(path)
    check = Check(name=WHOLE_SUITE, kind="dataset", status="error", message=problem, exit_code=InputError.exit_code)
    alerts = {WHOLE_SUITE: OpenAlerts(error=Alert()), **load_alerts(store, suite)}
    for warning in _tell(suite, notify, [check], alerts, store)[1]:
        log.warning("%s", warning)


def _tell(
    suite: str, notify: Notify, checks: list[Check], alerts: dict[str, OpenAlerts], store: Store
) -> tuple[list[str], list[str]]:
    problems = [(check, alert) for check in checks if (alert := alerts[check.name].about(check))]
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
    save_alerts(store, suite, alerts)
    return list(dict.fromkeys(announced)), warnings


@step
def summarize_suite_task(result: SuiteResult, store: Store) -> SuiteResult:
    folder = f"suites/{key_part(result.suite)}/runs/{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
    result.junit, result.markdown = store.address(f"{folder}/junit.xml"), store.address(f"{folder}/summary.md")
    markdown = markdown_summary(result)
    store.write(f"{folder}/junit.xml", junit_xml(result))
    store.write(f"{folder}/summary.md", markdown.encode())
    store.write(f"{folder}/result.json", result.model_dump_json(indent=1).encode())
    attach_markdown(artifact_key(result.suite, "suite"), markdown, "Each test against its baseline")
    return result


@step
def ask_canaries_task(lookout: Lookout) -> Change | None:
    return lookout.look()


@step
def learn_new_model_task(lookout: Lookout) -> None:
    lookout.relearn()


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
