"""Turn a suite's entries into tests: find their files, and settle who judges."""

import os
from pathlib import Path

from judgeflow.agent.checks import plan_checks
from judgeflow.agent.options import AgentOptions
from judgeflow.agent.plan import choose_cases
from judgeflow.errors import InputError, JudgeflowError
from judgeflow.judge.spec import JudgeSpec, judge_spec
from judgeflow.metrics.load import load_metric
from judgeflow.read.files import File
from judgeflow.read.ingest import ingest
from judgeflow.read.saved import find_dataset
from judgeflow.read.source import open_source
from judgeflow.regress.baseline_file import read_exported
from judgeflow.regress.results import Kind
from judgeflow.regress.suite import AgentEntry, DatasetEntry, Entry, LogsEntry, Suite, is_web_address, repeated
from judgeflow.runs.gate import check_gate
from judgeflow.runs.index import digest
from judgeflow.store import Store
from judgeflow.validate.snapshot import Snapshot

KINDS: dict[type[Entry], Kind] = {DatasetEntry: "dataset", LogsEntry: "logs", AgentEntry: "agent"}


class SuiteTest:
    """An entry with its paths made whole. One that cannot run has a `problem`, and must not stop the others.

    A plain class, because Prefect would walk through a dataclass or a model.
    """

    def __init__(self, suite: Suite, entry: Entry, store: Store) -> None:
        self.suite, self.kind = suite, KINDS[type(entry)]
        self.entry = entry
        self.problem: JudgeflowError | None = None
        self._spec: JudgeSpec | None = None
        if isinstance(entry, AgentEntry):
            self.name = entry.name or entry.agent or entry.agent_model or "agent"
        else:
            self.name = entry.name or Path(entry.metric).stem
        try:
            if not isinstance(entry, AgentEntry):
                metric = load_metric(entry.metric, store, suite.folder)
                self.name = entry.name or metric.name
                self._spec = judge_spec(metric, entry)
            self.entry = _with_whole_paths(entry, suite.folder, store).model_copy(update={"name": self.name})
        except JudgeflowError as error:
            self.problem = error

    @property
    def spec(self) -> JudgeSpec:
        assert self._spec, "an agent evaluation has a judge for each of its metrics"
        return self._spec

    @property
    def baseline_file(self) -> str | None:
        return None if isinstance(self.entry, LogsEntry) else self.entry.baseline

    @property
    def has_threshold(self) -> bool:
        """An agent evaluation always has one: `max_attention`."""
        entry = self.entry
        return not isinstance(entry, DatasetEntry) or (entry.min_score, entry.max_score) != (None, None)

    def require_gradable(self, snapshot: Snapshot) -> None:
        assert isinstance(self.entry, DatasetEntry)
        if not snapshot.labelled:
            raise InputError(f"{snapshot.source} has no labels, so there is no score to watch. Name them with `label`.")
        check_gate(self.entry, self.spec.metric, snapshot)


def prepare_tests(suite: Suite, store: Store) -> list[SuiteTest]:
    tests = [SuiteTest(suite, entry, store) for entry in suite.entries]
    # A logs entry has no baseline, so it need not have a name of its own.
    taken = {test.name for test in tests if test.kind != "logs"}
    for test in tests:
        if test.kind == "logs" and test.name in taken:
            test.name = f"{test.name} (logs)"
    if twice := repeated([test.name for test in tests]):
        raise InputError(
            f"{suite.path.name}: two tests are called {twice[0]!r}, and a baseline is kept under its test's name. "
            "Give each a `name` of its own."
        )
    return tests


def checked_tests(suite: Suite, store: Store, *, every_row: bool = False) -> list[SuiteTest]:
    """The tests, or an InputError with all that is wrong. Makes no call. `every_row` also validates the datasets."""
    tests, problems = prepare_tests(suite, store), []
    for number, test in enumerate(tests, 1):
        try:
            _check(test, store, every_row)
        except InputError as error:
            problems.append(f"{suite.path.name}, test {number} ({test.name}): {error}")
    if (variable := suite.settings.notify.webhook_env) and not is_web_address(os.getenv(variable, "")):
        problems.append(f"{suite.path.name}: notify.webhook_env names {variable}. Set it to the webhook's address.")
    if problems:
        raise InputError("\n".join(problems))
    return tests


def checked_suites(suites: list[Suite], store: Store) -> dict[Suite, list[SuiteTest]]:
    """For suites that will run side by side, with nobody there to see a mistake."""
    if twice := repeated([suite.name for suite in suites]):
        raise InputError(f"Two suites are called {twice[0]!r}. Give each a `name` of its own.")
    found = {suite: checked_tests(suite, store, every_row=True) for suite in suites}
    sharing = (test for tests in found.values() for test in tests if test.kind != "logs" and not test.baseline_file)
    if twice := repeated([name for name, _ in {(test.name, _subject(test)) for test in sharing}]):
        raise InputError(
            f"Two suites have different tests called {twice[0]!r}, which would share one baseline. "
            "Give each a `name` of its own."
        )
    return found


def _subject(test: SuiteTest) -> str:
    """What a test measures, and on what."""
    if isinstance(entry := test.entry, DatasetEntry):
        return digest(entry.dataset, test.spec.identity)
    assert isinstance(entry, AgentEntry)
    return digest(entry.agent_name, entry.cases)


def agent_options(entry: AgentEntry) -> AgentOptions:
    return AgentOptions.model_validate(entry.model_dump(include=set(AgentOptions.model_fields)))


def _check(test: SuiteTest, store: Store, every_row: bool) -> None:
    if test.problem:
        raise test.problem
    entry = test.entry
    if test.baseline_file:
        read_exported(test.baseline_file)
    if isinstance(entry, AgentEntry) and not entry.answers:
        choose_cases(entry.cases, entry, store)
        plan_checks(entry, store)
    elif isinstance(entry, LogsEntry):
        if entry.labels:
            open_source(entry.labels, store)
        if entry.calibration:
            from judgeflow.logs.calibration import find_calibration

            find_calibration(store, entry.calibration, test.spec.pinned(store))
    elif isinstance(entry, DatasetEntry):
        metric = test.spec.metric
        if every_row:
            from judgeflow.validate.dataset import validate

            test.require_gradable(validate(ingest(entry.dataset, metric, entry, store), metric, store))
        elif not File(entry.dataset).exists():
            open_source(entry.dataset, store)


def _with_whole_paths(entry: Entry, folder: Path, store: Store) -> Entry:
    def whole(name: str) -> str:
        path = os.path.normpath(folder / os.path.expanduser(name))
        return name if "://" in name or (not os.path.exists(path) and find_dataset(store, name)) else path

    keys = ("dataset", "cases", "labels", "baseline")
    entry = entry.model_copy(update={key: whole(name) for key in keys if (name := getattr(entry, key, None))})
    return entry.relative_to(folder) if isinstance(entry, AgentEntry) else entry
