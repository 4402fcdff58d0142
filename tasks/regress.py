"""The steps of a regression run and of the model watch, as tasks."""

import logging
from datetime import UTC, datetime

from judgeflow.errors import InputError, JudgeflowError
from judgeflow.regress.alerts import Alert, OpenAlerts, load_alerts, outages, save_alerts
from judgeflow.regress.ci_files import junit_xml, markdown_summary
from judgeflow.regress.results import Check, SuiteResult
from judgeflow.regress.suite import Notify, Suite, name_and_notify
from judgeflow.regress.trial import Trial
from judgeflow.regress.watch import Change, Lookout
from judgeflow.runs.record import RunSummary
from judgeflow.store import Store, key_part
from judgeflow.tasks.artifacts import attach_markdown
from judgeflow.tasks.naming import artifact_key
from judgeflow.tasks.notify import tell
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
    """Gives the tests whose problem was news, and why any channel failed."""
    # A test that left the suite takes its alerts along, or they would silence a later one of the same name.
    alerts = {name: found for name, found in load_alerts(store, suite.name).items() if name in names}
    for trial in trials:
        alerts.setdefault(trial.check.name, OpenAlerts()).update(trial.check, trial.setup, trial.against)
    return _tell(suite.name, suite.settings.notify, [trial.check for trial in trials], alerts, store)


@step
def announce_broken_suite_task(path: str, problem: str, store: Store) -> None:
    """It is news again once the suite has run in between."""
    suite, notify = name_and_notify(path)
    check = _broken(WHOLE_SUITE, problem)
    alerts = {WHOLE_SUITE: OpenAlerts(error=Alert()), **load_alerts(store, suite)}
    for warning in _tell(suite, notify, [check], alerts, store)[1]:
        log.warning("%s", warning)


def _tell(
    suite: str, notify: Notify, checks: list[Check], alerts: dict[str, OpenAlerts], store: Store
) -> tuple[list[str], list[str]]:
    told = tell(suite, notify, [(check, alert) for check in checks if (alert := alerts[check.name].about(check))])
    save_alerts(store, suite, alerts)
    return told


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


@step
def announce_outages_task(path: str, problems: dict[str, JudgeflowError], store: Store) -> None:
    """`problems` is what kept the watch from this suite's tests. A look with none ends their outages."""
    suite, notify = name_and_notify(path)
    with outages(store, suite, problems) as lasting:
        checks = {name: _broken(name, f"The model watch cannot check it: {error}") for name, error in problems.items()}
        for warning in tell(suite, notify, [(checks[name], outage) for name, outage in lasting.items()])[1]:
            log.warning("%s", warning)


def _broken(name: str, problem: str) -> Check:
    return Check(name=name, kind="dataset", status="error", message=problem, exit_code=InputError.exit_code)
