"""Rerun a suite: run each test → compare with its baseline → confirm the drops → announce → summarize."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from prefect import flow

from judgeflow.errors import FellShort, InputError, JudgeflowError, did_you_mean, unless_short
from judgeflow.flows.agent import evaluate_agent
from judgeflow.flows.judging import judge_and_report
from judgeflow.flows.logs_test import judge_logs
from judgeflow.flows.scheduled import is_deployed
from judgeflow.regress.alarm import suspects
from judgeflow.regress.prepare import SuiteTest, agent_options, prepare_tests
from judgeflow.regress.results import SuiteResult
from judgeflow.regress.suite import AgentEntry, LogsEntry, load_suite
from judgeflow.regress.trial import Trial
from judgeflow.runs.record import RunSummary
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.naming import run_name
from judgeflow.tasks.regress import (
    announce_broken_suite_task,
    announce_task,
    compare_with_baseline_task,
    confirm_drop_task,
    summarize_suite_task,
)
from judgeflow.tasks.steps import snapshot_of

log = logging.getLogger(__name__)


@flow(name="regress", flow_run_name=run_name("regress {suite}"), persist_result=False)
def regress(suite: str, only: list[str] | None = None, store: str = DEFAULT_STORE) -> SuiteResult:
    """Rerun a suite's tests. The flow run fails if one regressed, missed its threshold or could not be checked.

    Args:
        suite: The suite file.
        only: The names of the tests to run; all when unset.
        store: Where runs and baselines are kept.
    """
    kept, started_at = Store(store), datetime.now(UTC)
    try:
        loaded = load_suite(suite)
        tests = prepare_tests(loaded, kept)
    except InputError as error:
        # It was edited after `judgeflow serve` had checked it.
        announce_broken_suite_task(suite, str(error), kept)
        raise
    trials = {test.name: Trial(test, kept) for test in _chosen(tests, only)}
    for number, trial in enumerate(trials.values(), 1):
        log.info("Test %d of %d: %s", number, len(trials), trial.test.name)
        with _kept_to_itself(trial):
            trial.begin()
            compare_with_baseline_task(trial, _run(trial.test, kept))
    for name in suspects({name: found.p_worse for name, trial in trials.items() if (found := trial.check.comparison)}):
        _decide(trials[name], kept)
    announced, warnings = announce_task(loaded, [test.name for test in tests], list(trials.values()), kept)
    checks = [trial.outcome() for trial in trials.values()]
    result = summarize_suite_task(SuiteResult.of(loaded.name, started_at, checks, announced, warnings), kept)
    for warning in warnings:
        log.warning("%s", warning)
    return unless_short(result, [(result.exit_code, result.shortfall)])


def _decide(suspect: Trial, store: Store) -> None:
    test = suspect.test
    if isinstance(test.entry, AgentEntry) and not test.entry.confirm:
        suspect.believe()
        return
    log.info("%s got worse. Running it again, to confirm that.", test.name)
    with _kept_to_itself(suspect):
        confirm_drop_task(suspect, _run(test, store, confirming=True))


def _run(test: SuiteTest, store: Store, *, confirming: bool = False) -> RunSummary | None:
    entry = test.entry
    if confirming or is_deployed():
        entry = entry.model_copy(update={"fresh": True})
    if isinstance(entry, AgentEntry):
        try:
            return evaluate_agent(agent_options(entry), entry.cases, store.url)
        except FellShort as short:
            # The trial holds it to the same gates, and to its baseline.
            evaluation: RunSummary = short.result
            return evaluation
    if isinstance(entry, LogsEntry):
        return judge_logs(test.spec.metric, entry, store)
    if confirming or is_deployed():
        entry = entry.model_copy(update={"reuse": False})
    snapshot = snapshot_of(entry.dataset, test.spec.metric, entry, store)
    test.require_gradable(snapshot)
    details = {"reading": entry.reading(), "suite": test.suite.name, "test": test.name}
    return judge_and_report(store, test.spec, snapshot, entry, details=details)


def _chosen(tests: list[SuiteTest], only: list[str] | None) -> list[SuiteTest]:
    names = [test.name for test in tests]
    if unknown := [name for name in only or () if name not in names]:
        hint = did_you_mean(unknown[0], names) or f" Its tests are: {', '.join(names)}."
        raise InputError(f"The suite has no test named {unknown[0]!r}.{hint}")
    return [test for test in tests if not only or test.name in only]


@contextmanager
def _kept_to_itself(trial: Trial) -> Iterator[None]:
    """One broken test does not stop the others."""
    try:
        yield
    except Exception as error:
        log.debug("%s broke.", trial.test.name, exc_info=not isinstance(error, JudgeflowError))
        trial.fail(error)
