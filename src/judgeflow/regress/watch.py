"""Notice that the model behind a name has changed: by what it calls itself, or by what it answers."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Literal

from pydantic import BaseModel

from judgeflow import loop
from judgeflow.compare.changes import StoredRun
from judgeflow.errors import CutShort
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import Outcome, Status, judge_all
from judgeflow.judge.served import names_in
from judgeflow.judge.spec import JudgeSpec
from judgeflow.regress.canaries import ASKS_TO_LEARN, Answers, Habit, habits_of, moved_rows, moved_since
from judgeflow.regress.canary_rows import answer_text, choose_canaries, read_canaries
from judgeflow.regress.prepare import SuiteTest
from judgeflow.regress.suite import DatasetEntry
from judgeflow.rows import Row
from judgeflow.runs.index import digest, entries
from judgeflow.runs.record import RunSummary
from judgeflow.runs.wording import counted
from judgeflow.store import Store, key_part

# Some gateways make names up all day. Changed verdicts are never held back.
RENAMES_A_DAY = 4
RUNS_TRIED = 10
ASK_AGAIN_AFTER = timedelta(hours=1)
ASK_FOR_FIRST_RUN_EVERY = timedelta(days=1)
NO_ANSWER = (Status.ERROR, Status.TIMEOUT)


class Change(BaseModel):
    reason: Literal["served_model", "fingerprint", "verdicts", "run_owed"]
    text: str

    @property
    def is_of_model(self) -> bool:
        return self.reason != "run_owed"


class Knowledge(BaseModel):
    """What the watch has learnt of one test's judge."""

    run_id: str | None = None
    """The run whose rows are the canaries; None while the first is awaited."""
    habits: dict[int, Habit] = {}
    served_models: list[str] = []
    fingerprints: list[str] = []
    renamed_at: list[datetime] = []
    run_asked_at: datetime | None = None
    """When a run was asked for, until one has followed."""
    outdated: bool = False
    """A change has been announced, and the new model is not learnt yet."""


def watched_models(test: SuiteTest) -> list[str]:
    """An id for each model at an endpoint that the test's score depends on."""
    entry, is_on = test.entry, test.suite.settings.watch_seconds
    if not (is_on and isinstance(entry, DatasetEntry)) or entry.dry_run or test.problem:
        return []
    at_endpoints = ((voter.model, voter.endpoint.base_url) for voter in test.spec.all_voters if voter.endpoint)
    return sorted({digest(*model) for model in at_endpoints})


class Lookout:
    """Watches one test. Nothing that it learns is kept until `save`."""

    def __init__(self, test: SuiteTest, store: Store) -> None:
        self.test, self.store = test, store
        self.models = watched_models(test)
        self._folder = f"watch/{key_part(test.name)}/{digest(test.spec.identity, test.suite.settings.canaries)}"
        self.known = store.load_latest(self._folder, Knowledge)
        if self.known and self.known.run_id and not store.exists(f"runs/{self.known.run_id}/results.parquet"):
            self.known = None
        self._rows: dict[int, Row] = {}
        self._served: Counter[str] = Counter()
        self._fingerprints: Counter[str] = Counter()

    def look(self) -> Change | None:
        if not self.known or not self.known.run_id:
            return self._first_look()
        if self.known.outdated:
            self._learn_afresh(self.known.run_id, list(self.known.habits))
            return None
        self._rows = read_canaries(self.store, self.known.run_id, self.test.spec.metric, list(self.known.habits))
        steady = {row: habit for row, habit in self.known.habits.items() if habit.steady}
        moved = moved_rows(steady, self._ask)
        if not steady:
            self._ask(list(self._rows), 1)
        return self._change(moved) or self._run_still_owed()

    def relearn(self) -> None:
        """After a change, today's judge is the one to watch."""
        if self.known and self.known.run_id:
            self.known.run_asked_at, self.known.outdated = datetime.now(UTC), True
            self._learn_afresh(self.known.run_id, list(self.known.habits))

    def _learn_afresh(self, run_id: str, rows: list[int]) -> None:
        self._rows = read_canaries(self.store, run_id, self.test.spec.metric, rows)
        self._learn(self._ask(rows, ASKS_TO_LEARN))

    def save(self) -> None:
        if known := self.known:
            self.store.add_version(self._folder, lambda _: known.model_dump_json().encode())

    def _first_look(self) -> Change | None:
        runs = self._runs_of_this_judge()
        if not (last := next((run for run in runs if run.scorecard and run.judged), None)):
            asked_at, now = self.known and self.known.run_asked_at, datetime.now(UTC)
            if (asked_at and now - asked_at < ASK_FOR_FIRST_RUN_EVERY) or any(run.status == "running" for run in runs):
                return None
            self.known = Knowledge(run_asked_at=now)
            return Change(reason="run_owed", text="this judge has not been run yet")
        then = choose_canaries(self.store, last.run_id, self.test.spec.metric, self.test.suite.settings.canaries)
        self._rows = read_canaries(self.store, last.run_id, self.test.spec.metric, list(then))
        self.known = Knowledge(run_id=last.run_id, served_models=last.served_models, fingerprints=last.fingerprints)
        answers = self._ask(list(then), ASKS_TO_LEARN)
        change = self._change(0 if self.test.spec.cascade else moved_since(then, answers))
        self._learn(answers)
        return change

    def _run_still_owed(self) -> Change | None:
        """The run that a change started may have met an outage or a restart. It is asked for once more."""
        assert self.known
        asked_at = self.known.run_asked_at
        if not asked_at or datetime.now(UTC) - asked_at < ASK_AGAIN_AFTER:
            return None
        self.known.run_asked_at = None
        since = [run for run in self._runs_of_this_judge() if run.started_at > asked_at]
        if any(run.status == "running" or (run.scorecard and run.judged > run.failed) for run in since):
            return None
        return Change(reason="run_owed", text="no run has finished since it changed")

    def _runs_of_this_judge(self) -> list[RunSummary]:
        """The latest runs that a suite made of the test, newest first."""
        identity = self.test.spec.pinned(self.store).identity
        alike = (StoredRun.find(self.store, entry.run_id) for entry in entries(self.store) if entry.judge == identity)
        of_test = (run.summary for run in alike if run and run.manifest.details.get("test") == self.test.name)
        return list(islice(of_test, RUNS_TRIED))

    def _change(self, moved: int) -> Change | None:
        known, now = self.known, datetime.now(UTC)
        assert known
        rename = _rename(known, self._served, self._fingerprints)
        known.renamed_at = [moment for moment in known.renamed_at if now - moment < timedelta(days=1)]
        if rename and (moved or len(known.renamed_at) < RENAMES_A_DAY):
            known.renamed_at.append(now)
            return rename
        return Change(reason="verdicts", text=f"its verdict on {counted(moved, 'row')} changed") if moved else None

    def _learn(self, answers: Answers) -> None:
        known = self.known
        assert known
        known.habits, known.outdated = habits_of(answers), False
        known.served_models = sorted({*known.served_models, *self._served})
        known.fingerprints = sorted({*known.fingerprints, *self._fingerprints})

    def _ask(self, rows: Sequence[int], times: int) -> Answers:
        asked = [row for row in rows for _ in range(times)]
        answers: Answers = {row: [] for row in rows}
        outcomes = _judge(self.test.spec, self.store, [Row(at, self._rows[row].fields) for at, row in enumerate(asked)])
        for row, outcome in zip(asked, outcomes, strict=True):
            if outcome.status not in NO_ANSWER:
                answers[row].append(answer_text(self.test.spec.metric, outcome.status, outcome.value))
                self._served.update(names_in([outcome.served_model]))
                self._fingerprints.update(names_in([outcome.fingerprint]))
        if failed := [outcome for outcome in outcomes if outcome.status in NO_ANSWER][len(outcomes) // 2 :]:
            raise CutShort(f"Most canary rows got no answer from {self.test.spec.model}: {failed[0].reason}")
        return answers


def _judge(spec: JudgeSpec, store: Store, rows: list[Row]) -> list[Outcome]:
    return loop.run(judge_all(build_judge(spec.without_cascade().pinned(store), store), rows)) if rows else []


def _rename(known: Knowledge, served: Counter[str], fingerprints: Counter[str]) -> Change | None:
    """A name that comes only once may be made up for each reply. Replicas differ, so the old fingerprints must go."""
    if new := sorted(name for name, count in served.items() if count > 1 and name not in known.served_models):
        return Change(reason="served_model", text=f"it now answers as {', '.join(new)}")
    if 0 < 2 * len(fingerprints) <= fingerprints.total() and fingerprints.keys().isdisjoint(known.fingerprints):
        return Change(reason="fingerprint", text=f"its fingerprint is now {', '.join(sorted(fingerprints))}")
    return None
