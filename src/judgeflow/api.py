"""The Python API. It works the same in a script and in a notebook, and needs no Prefect server."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from judgeflow import loop
from judgeflow.errors import unless_short
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import Outcome, judge_all
from judgeflow.judge.spec import JudgeSpec, judge_spec
from judgeflow.metrics.load import load_metric
from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions, DatasetTestOptions, JudgeOptions
from judgeflow.read.ingest import ingest
from judgeflow.read.source import Dataset
from judgeflow.rows import Row
from judgeflow.runs.gate import check_gate, shortfalls
from judgeflow.runs.lookup import find_run, load_summary, read_results
from judgeflow.runs.pipeline import judge_snapshot, record_outcomes
from judgeflow.runs.record import RunSummary
from judgeflow.runs.rescore import GIVEN, given_outcomes
from judgeflow.runs.wording import facts
from judgeflow.score.scorecard import Score
from judgeflow.store import Store
from judgeflow.validate.dataset import validate
from judgeflow.validate.fields import parse_fields
from judgeflow.yaml_files import checked

if TYPE_CHECKING:
    import pandas as pd

Place = str | os.PathLike[str] | None


class JudgeKeywords(TypedDict, total=False):
    """The command's flags, as keywords."""

    model: str
    provider: str
    base_url: str
    judges: int
    panel: list[str]
    cascade: str
    agreement: float
    audit: float
    temperature: float
    reasoning_effort: str
    max_tokens: int
    concurrency: int
    rpm: float
    timeout: float


class DatasetKeywords(TypedDict, total=False):
    label: str
    map: dict[str, str]
    group: str
    limit: int
    sheet: str


class TestKeywords(JudgeKeywords, DatasetKeywords, total=False):
    batch: bool
    max_cost: float
    reuse: bool
    fresh: bool
    dry_run: bool
    max_failed: float
    min_score: float
    max_score: float


@dataclass(frozen=True)
class Result:
    """A run in the store."""

    summary: RunSummary
    store: Store

    @property
    def run_id(self) -> str:
        return self.summary.run_id

    @property
    def score(self) -> Score | None:
        """Macro F1 or RMSE with its interval; None without labels."""
        return self.summary.score

    @cached_property
    def rows(self) -> "pd.DataFrame":
        """One row for each input row, in input order. A missing verdict is `pd.NA`."""
        import pandas as pd

        frame: pd.DataFrame = read_results(self.store, self.run_id).to_pandas(types_mapper=pd.ArrowDtype)
        return frame

    def __repr__(self) -> str:
        lines = [*facts(self.summary), *([("Report", self.summary.report)] if self.summary.report else [])]
        return "\n".join(f"{heading:10}{text}" for heading, text in lines)


def test(
    metric: Metric | str | os.PathLike[str], dataset: Dataset, *, store: Place = None, **options: Unpack[TestKeywords]
) -> Result:
    """Judge a DataFrame, a file or a saved dataset, and score the judge against its labels."""
    kept, chosen = Store(store), checked(DatasetTestOptions, options, "judgeflow.test")
    spec = judge_spec(_metric(metric, kept), chosen)
    snapshot = validate(ingest(dataset, spec.metric, chosen, kept), spec.metric, kept)
    check_gate(chosen, spec.metric, snapshot)
    result = Result(judge_snapshot(kept, spec, snapshot, chosen, details={"reading": chosen.reading()}), kept)
    max_failed = chosen.max_failed if "max_failed" in options else 1
    return unless_short(result, shortfalls([result.summary], max_failed, chosen))


def score_values(
    metric: Metric | str | os.PathLike[str],
    dataset: Dataset,
    values: str,
    *,
    store: Place = None,
    **options: Unpack[DatasetKeywords],
) -> Result:
    """Score the verdicts in the column `values`, with no calls."""
    kept, chosen = Store(store), checked(DatasetOptions, options, "judgeflow.score_values")
    spec = JudgeSpec(metric=_metric(metric, kept), voters=(), made_by=values)
    staged = ingest(dataset, spec.metric, chosen, kept, carry={GIVEN: values}, fields_required=False)
    snapshot = validate(staged, spec.metric, kept)
    outcomes = given_outcomes(kept, snapshot, spec.metric.scale)
    details = {"values": values, "reading": chosen.reading()}
    return Result(record_outcomes(kept, spec, snapshot, outcomes, kind="score", details=details), kept)


def judge_one(
    metric: Metric | str | os.PathLike[str],
    fields: dict[str, Any],
    *,
    store: Place = None,
    **options: Unpack[JudgeKeywords],
) -> Outcome:
    """Judge one example, such as `{"input": …, "output": …}`, and store nothing."""
    kept = Store(store)
    spec = judge_spec(_metric(metric, kept), checked(JudgeOptions, options, "judgeflow.judge_one"))
    return loop.run(judge_all(build_judge(spec.pinned(kept), kept), [Row(0, parse_fields(spec.metric, fields))]))[0]


def open_run(run: str = "latest", *, store: Place = None) -> Result:
    """An earlier run, by its id, a unique start or end of one, or `latest`."""
    kept = Store(store)
    return Result(load_summary(kept, find_run(kept, run)), kept)


def _metric(metric: Metric | str | os.PathLike[str], store: Store) -> Metric:
    return load_metric(metric if isinstance(metric, Metric) else os.fspath(metric), store)


# pytest would otherwise collect these from a user's test module that imports them.
test.__test__ = TestKeywords.__test__ = False  # type: ignore[attr-defined]
