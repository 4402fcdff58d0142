"""One test's run, held against its baseline and its threshold."""

import os
import shlex
import time

from judgeflow.agent.results import attention_lines
from judgeflow.agent.summary import KIND as AGENT
from judgeflow.agent.summary import AgentSummary, gate_failure, judge_failure
from judgeflow.compare.agent_runs import compare_agent_runs
from judgeflow.compare.changes import StoredRun, changes_between
from judgeflow.compare.comparison import Comparison
from judgeflow.compare.judge_runs import compare_judge_runs
from judgeflow.compare.wording import change_text, unit
from judgeflow.errors import CutShort, InputError, JudgeflowError
from judgeflow.regress.alarm import confirms
from judgeflow.regress.baseline_file import imported, require_same_fields
from judgeflow.regress.baselines import find_baseline, set_baseline
from judgeflow.regress.prepare import SuiteTest
from judgeflow.regress.results import Check, CheckStatus
from judgeflow.regress.suite import DatasetEntry
from judgeflow.runs.gate import missed_gate, too_many_failed
from judgeflow.runs.index import digest
from judgeflow.runs.record import RunSummary
from judgeflow.runs.wording import SCORE_NAMES, counted, figure, spend_text
from judgeflow.store import Store

ROWS_LISTED = 50
CASES_SHOWN = 10


class Trial:
    """Fills in `check` step by step: `begin`, `assess`, and for a suspect `confirm`."""

    def __init__(self, test: SuiteTest, store: Store) -> None:
        self.test, self.store = test, store
        self.check = Check(name=test.name, kind=test.kind, status="skipped", message="It was not run.")
        self.baseline: StoredRun | None = None
        self.run: StoredRun | None = None
        self._began = time.monotonic()

    def begin(self) -> None:
        """Raise whatever makes the run pointless, before it is paid for."""
        test, self._began = self.test, time.monotonic()
        if test.problem:
            raise test.problem
        self.baseline = baseline_of(test, self.store)
        if self.baseline and (self.baseline.manifest.kind == AGENT) != (test.kind == "agent"):
            raise InputError(f"Its baseline, run {self.baseline.id}, is another kind of test. Give it another `name`.")
        if self.baseline and test.baseline_file and test.kind == "dataset":
            require_same_fields(self.baseline, test.spec.metric)
        if not self.baseline and not test.has_threshold and os.getenv("CI", "").lower() in ("true", "1"):
            raise InputError(
                "It has neither a baseline nor a threshold, so in CI it could never fail. Give it `min_score` or "
                "`max_score`, or a `baseline` file from `judgeflow runs baseline RUN --export FILE`."
            )

    def assess(self, summary: RunSummary | None) -> None:
        check = self.check
        check.seconds = time.monotonic() - self._began
        if summary is None:
            return self._conclude("skipped", "No new logs to judge.")
        if summary.status == "dry_run":
            return self._conclude("skipped", f"A dry run. Estimate: {spend_text(summary.usage)}.")
        check.run_id, check.report, check.model = summary.run_id, summary.report, summary.model
        check.served_models = summary.served_models
        check.score = summary.scorecard.ranked if summary.scorecard else None
        self._require_verdicts(summary)
        if self.test.kind == "logs":
            return self._conclude("scored", f"Judged {counted(summary.judged, 'unit')} of logs.")
        self.run = StoredRun.load(self.store, summary.run_id)
        if self.baseline:
            check.baseline_run_id = self.baseline.id
            try:
                check.comparison = self._compare(self.baseline, self.run)
            except InputError as error:
                raise InputError(f"{error} To start again from this run: {self._accepting}") from None
            check.changes = [change_text(change) for change in changes_between(self.baseline, self.run)]
            check.notes += check.comparison.notes
            self._conclude("passed", _no_drop_text(check.comparison))
        else:
            check.baseline_run_id = set_baseline(self.store, check.name, summary.run_id, unless_set=True).run_id
            self._conclude("new_baseline", "This run is now the baseline.")
        if missed := self._missed_threshold(summary):
            self._conclude("below_threshold", missed)
        return None

    def confirm(self, summary: RunSummary | None) -> None:
        """Decide on a suspect, from a second, fresh run."""
        check = self.check
        assert summary and self.baseline and check.comparison
        check.seconds += summary.seconds or 0
        self._require_verdicts(summary)
        check.confirmation_run_id = summary.run_id
        check.confirmation = again = self._compare(self.baseline, StoredRun.load(self.store, summary.run_id))
        drop = _change_text(check.comparison)
        if confirms(again.p_worse):
            self._regressed(f"{drop}, and a fresh run confirmed it at {figure(again.new)}.")
        elif not check.failed:
            self._conclude("passed", f"{drop}, but a fresh run did not confirm it: {figure(again.new)}.")

    def believe(self) -> None:
        """Decide on a suspect that may not be run again."""
        assert self.check.comparison
        self._regressed(f"{_change_text(self.check.comparison)}.")

    def fail(self, error: Exception) -> None:
        check, known = self.check, isinstance(error, JudgeflowError)
        message = str(error) if known else f"{type(error).__name__}: {error}"
        if check.failed:
            check.notes.append(f"The run to confirm a drop failed: {message}")
            return
        if check.comparison:
            message = f"{_change_text(check.comparison)}, and the run to confirm it failed: {message}"
        check.seconds = check.seconds or time.monotonic() - self._began
        check.status, check.message = "error", message
        check.exit_code = error.exit_code if isinstance(error, JudgeflowError) else CutShort.exit_code

    def outcome(self) -> Check:
        """The check, with the commands that follow from it."""
        check, advice = self.check, []
        # An exported baseline is no run of this store, unless it was made here.
        if check.failed and check.comparison and StoredRun.find(self.store, str(check.baseline_run_id)):
            advice.append(f"See the rows: judgeflow compare {check.baseline_run_id} {check.run_id}")
        if check.status == "regressed":
            advice.append(f"Accept the new score: {self._accepting}")
        return check.model_copy(update={"notes": [*check.notes, *advice]})

    @property
    def _accepting(self) -> str:
        file = self.test.baseline_file
        return f"judgeflow runs baseline {self.check.run_id}" + (f" --export {shlex.quote(file)}" if file else "")

    @property
    def setup(self) -> str:
        """What the user chose for this test. A failure under another set-up is another failure."""
        spec = self.run and self.run.manifest.spec
        limits = [getattr(self.test.entry, name, None) for name in ("min_score", "max_score", "max_attention")]
        return digest(self.check.baseline_run_id, spec and spec.identity, limits)

    def against(self, run_id: str) -> Comparison | None:
        try:
            return self.run and self._compare(StoredRun.load(self.store, run_id), self.run)
        except InputError:
            return None

    def _compare(self, base: StoredRun, new: StoredRun) -> Comparison:
        if self.test.kind == "agent":
            return compare_agent_runs(self.store, base, new, listed=ROWS_LISTED)[0]
        return compare_judge_runs(self.store, base, new, listed=ROWS_LISTED)

    def _regressed(self, message: str) -> None:
        if self.check.failed:
            self.check.notes.append(self.check.message)
        self._conclude("regressed", message)

    def _conclude(self, status: CheckStatus, message: str) -> None:
        self.check.status, self.check.message = status, message
        self.check.exit_code = int(self.check.failed)

    def _require_verdicts(self, summary: RunSummary) -> None:
        if isinstance(summary, AgentSummary):
            problem = judge_failure(summary)
        else:
            problem = too_many_failed(summary, self.test.entry.max_failed)
        if problem:
            raise CutShort(f"{problem} {summary.failure_example or ''}".strip())

    def _missed_threshold(self, summary: RunSummary) -> str | None:
        if isinstance(summary, AgentSummary):
            self.check.notes += attention_lines(self.store, summary.run_id)[:CASES_SHOWN]
            return gate_failure(summary)
        assert isinstance(self.test.entry, DatasetEntry)
        return missed_gate(self.test.entry, summary)


def baseline_of(test: SuiteTest, store: Store) -> StoredRun | None:
    if test.baseline_file:
        return imported(test.baseline_file, store)
    if test.kind == "logs" or not (baseline := find_baseline(store, test.name)):
        return None
    try:
        return StoredRun.load(store, baseline.run_id)
    except InputError:
        raise InputError(
            f"Its baseline, run {baseline.run_id}, is no longer in the store. "
            f"Choose another with `judgeflow runs baseline RUN --name {test.name}`."
        ) from None


def _change_text(found: Comparison) -> str:
    name = SCORE_NAMES.get(found.name, "The pass rate")
    return f"{name} went from {figure(found.base)} to {figure(found.new)} (p = {found.p_value:.2g})"


def _no_drop_text(found: Comparison) -> str:
    if found.verdict == "better":
        return f"{_change_text(found)}, better than the baseline."
    if found.verdict == "worse":
        return f"{_change_text(found)}, which chance can explain in a suite of this size."
    if found.detectable_drop is None:
        return f"{_change_text(found)}. These {unit(found)}s are too few to show any drop."
    return f"{_change_text(found)}. These {unit(found)}s can show a change of {figure(found.detectable_drop)}."
