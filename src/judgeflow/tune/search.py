"""Improve a prompt step by step. It is given the training and validation rows, and never the held-out ones."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from judgeflow.errors import CutShort
from judgeflow.judge.protocol import Outcome, Status
from judgeflow.metrics.metric import Metric
from judgeflow.report.verdicts import tolerance
from judgeflow.runs.wording import counted, figure
from judgeflow.score.agreement import Flags, Floats, Graded
from judgeflow.score.tally import highest, labels_seen, macro_f1, rmse, row_errors, tally
from judgeflow.tune.parts import Case
from judgeflow.tune.proposer import Candidate, proposal_request, read_proposal
from judgeflow.tune.record import Round, SearchLog
from judgeflow.tune.trials import Trials

MISTAKES_SHOWN = 10
RIGHT_SHOWN = 4
TRIAL_ROWS = 30
LOOK_AHEAD_ROWS = 40
# Each further try on the same validation rows is likelier to win by luck.
PATIENCE = 5
NO_BUDGET = "The budget has no room for another round."

log = logging.getLogger(__name__)


class Search:
    """A round shows mistakes to the proposer, tries its edit on a few training rows, and validates it if it helps."""

    def __init__(self, metric: Metric, train: Sequence[Case], validation: Sequence[Case], trials: Trials) -> None:
        self.best = Candidate((metric.prompt or "").strip())
        self.notes_shown: set[int] = set()
        self._metric, self._train, self._validation, self._trials = metric, train, validation, trials
        # What the best candidate said of the training rows that it has judged, by their place in `train`.
        self._known: dict[int, Outcome] = {}
        self._times_shown: Counter[int] = Counter()
        self._tried = {self._prompt(self.best)}
        self._rejected: list[str] = []
        self._validated = self._trials.judge(self._prompt(self.best), validation)

    def run(self) -> SearchLog:
        if not any(outcome.status is Status.OK for outcome in self._validated):
            raise CutShort(f"The judge gave no verdict on any validation row. {self._validated[0].reason}")
        original, _ = self._scores(self._validated, self._validated)
        log.info("The original scores %s on %s validation rows.", figure(original), f"{len(self._validation):,}")
        rounds: list[Round] = []
        stopped, idle = f"{PATIENCE} proposals in a row brought no gain.", 0
        while idle < PATIENCE:
            if self._spare_rows() < 0:
                stopped = NO_BUDGET
                break
            if not (mistakes := self._find_mistakes()):
                stopped = self._why_no_mistakes()
                break
            latest, gained = self._round(mistakes)
            rounds.append(latest)
            idle = 0 if gained else idle + 1
            score = "" if latest.score is None else f" ({figure(latest.score)})"
            log.info("Proposal %d, %s%s: %s", len(rounds), latest.fate, score, latest.change)
        return SearchLog(original_score=original, rounds=rounds, stopped=stopped)

    def _why_no_mistakes(self) -> str:
        judged, failed = len(self._judged()), len(self._known) - len(self._judged())
        if not self._known:
            return NO_BUDGET
        if not judged:
            raise CutShort(f"The judge gave no verdict on any training row. {next(iter(self._known.values())).reason}")
        rest = f", and gave no verdict on {failed:,}" if failed else ""
        return f"The judge made no mistake on {counted(judged, 'training row')}{rest}."

    def _round(self, mistakes: list[int]) -> tuple[Round, bool]:
        """The round, and whether it raised the validation score."""
        others = self._least_shown(sorted(set(self._judged()) - set(mistakes)))
        mistakes = self._least_shown(mistakes)
        shown = mistakes[:MISTAKES_SHOWN] + others[:RIGHT_SHOWN]
        try:
            candidate, change = self._propose(shown)
        except ValueError as error:
            return Round(change=f"{error}".rstrip(".") + ".", fate="unusable"), False

        # A row that is quoted with its answer tests nothing.
        fair = [
            [place for place in places if self._train[place] not in candidate.examples] for places in (mistakes, others)
        ]
        places = [*fair[0][: TRIAL_ROWS // 2], *fair[1]][:TRIAL_ROWS]
        cases = [self._train[place] for place in places]
        tried = self._trials.judge(self._prompt(candidate), cases)
        before, after = self._errors(cases, [self._known[at] for at in places], tried)
        fixed_some = bool(np.square(after).sum() < np.square(before).sum())
        if fair[0] and not fixed_some:
            self._rejected.append(change)
            return Round(change=change, fate="no gain on train"), False

        validated = self._trials.judge(self._prompt(candidate), self._validation)
        to_beat, score = self._scores(self._validated, validated)
        gain = round(to_beat - score if self._metric.scale.is_numeric else score - to_beat, 12)
        # A rule for a rare kind of row may meet none of that kind in validation.
        if gain < 0 or (gain == 0 and not fixed_some):
            self._rejected.append(change)
            return Round(change=change, fate="no gain on validation", score=score), False
        self.best, self._validated, self._known = candidate, validated, dict(zip(places, tried, strict=True))
        return Round(change=change, fate="kept", score=score), gain > 0

    def _propose(self, shown: list[int]) -> tuple[Candidate, str]:
        cases = [self._train[place] for place in shown]
        self._times_shown.update(shown)
        self.notes_shown.update(place for place in shown if self._train[place].note)
        pairs = [(case, self._known[place]) for case, place in zip(cases, shown, strict=True)]
        answer = self._trials.propose(proposal_request(self._metric, self.best, pairs, self._rejected[-PATIENCE:]))
        if answer.status is not Status.OK:
            raise ValueError(answer.reason)
        candidate, change = read_proposal(answer.replies[0], self._metric, self.best, cases)
        if self._prompt(candidate) in self._tried:
            raise ValueError("That rubric has been tried already")
        self._tried.add(self._prompt(candidate))
        return candidate, change

    def _find_mistakes(self) -> list[int]:
        """Judge further training rows until there are enough mistakes that the proposer has not seen."""
        while True:
            judged = self._judged()
            (errors,) = self._errors([self._train[at] for at in judged], [self._known[at] for at in judged])
            mistakes = [judged[at] for at in np.argsort(-errors, kind="stable") if errors[at] > 0]
            waiting = self._least_shown([place for place in range(len(self._train)) if place not in self._known])
            places = waiting[: max(min(LOOK_AHEAD_ROWS, self._spare_rows()), 0)]
            if not places or sum(not self._times_shown[place] for place in mistakes) >= MISTAKES_SHOWN:
                return mistakes
            outcomes = self._trials.judge(self._prompt(self.best), [self._train[place] for place in places])
            self._known.update(zip(places, outcomes, strict=True))

    def _spare_rows(self) -> int:
        """How many rows may be judged while keeping enough of the budget for one whole round."""
        trial = min(TRIAL_ROWS, len(self._train))
        return (self._trials.calls_left - 1) // self._trials.seats - trial - len(self._validation)

    def _judged(self) -> list[int]:
        return sorted(place for place, outcome in self._known.items() if outcome.status is Status.OK)

    def _least_shown(self, places: list[int]) -> list[int]:
        """Of rows shown equally often, those with a reviewer's note come first."""
        return sorted(places, key=lambda place: (self._times_shown[place], not self._train[place].note))

    def _prompt(self, candidate: Candidate) -> str:
        return candidate.prompt(self._metric)

    def _graded(self, cases: Sequence[Case], outcomes: Sequence[Outcome]) -> Graded:
        scale = self._metric.scale
        columns = {
            "label": pa.array([case.label for case in cases], scale.arrow_type),
            "value": pa.array([outcome.value for outcome in outcomes], scale.arrow_type),
            "status": pa.array([outcome.status.value for outcome in outcomes], pa.string()),
        }
        return Graded.of(scale, pa.table(columns))

    def _errors(self, cases: Sequence[Case], *rivals: Sequence[Outcome]) -> Floats:
        """Each rival's error on each case. A failure costs them all the same."""
        if not cases:
            return np.zeros((len(rivals), 0))
        graded = [self._graded(cases, outcomes) for outcomes in rivals]
        errors = np.array([row_errors(each, max(map(highest, graded))) for each in graded])
        return np.where(errors > tolerance(self._metric.scale), errors, 0)

    def _scores(self, *rivals: Sequence[Outcome]) -> list[float]:
        """Validation scores over one set of labels, with failed rows counted as wrong."""
        graded = [self._graded(self._validation, outcomes) for outcomes in rivals]
        totals = np.array([tally(each, ceiling=max(map(highest, graded))).totals() for each in graded])
        if self._metric.scale.is_numeric:
            return list(rmse(totals).tolist())
        seen: Flags = labels_seen(totals.sum(axis=0))
        return list(macro_f1(totals, seen).tolist()) if seen.any() else [1.0] * len(rivals)
