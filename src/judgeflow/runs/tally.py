"""Sum up a run from its results: counts, cost and score."""

import logging
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.judge.protocol import Status
from judgeflow.judge.spec import STUDENT
from judgeflow.judge.voting import SEPARATOR
from judgeflow.runs.lookup import read_results
from judgeflow.runs.parts import USAGE_COLUMNS
from judgeflow.runs.record import RunSummary, Spend
from judgeflow.runs.results import RESULTS
from judgeflow.runs.run import Run
from judgeflow.score.verdicts import score_verdicts

_SCORED = ["value", "label", "status", "group"]
_DESCRIBED = ["served_model", "fingerprint", "reply_mode", "latency_ms", "reused", *USAGE_COLUMNS]

log = logging.getLogger(__name__)


def tally(run: Run) -> RunSummary:
    metric = run.spec.metric
    table = read_results(run.store, run.id, _SCORED + _DESCRIBED + (["content_hash"] if metric.tuned_on else []))
    statuses = Counter({count["values"]: count["counts"] for count in pc.value_counts(table["status"]).to_pylist()})
    judged, not_applicable = statuses.pop(Status.OK, 0), statuses.pop(Status.NOT_APPLICABLE, 0)

    scored, tuned_rows = table, 0
    if metric.tuned_on:
        scored = table.filter(pc.invert(pc.is_in(table["content_hash"], pa.array(metric.tuned_on))))
        tuned_rows = pc.count(table["label"]).as_py() - pc.count(scored["label"]).as_py()
    scorecard = score_verdicts(metric.scale, scored.select(_SCORED))

    summary = run.summary(
        status="incomplete" if statuses else "completed",
        judged=judged,
        failed=statuses.total(),
        not_applicable=not_applicable,
        failures=dict(statuses.most_common()),
        failure_example=_first_reason(run, statuses),
        score=scorecard and scorecard.score,
        scorecard=scorecard,
        tuned_rows=tuned_rows,
        reused=pc.sum(table["reused"]).as_py(),
        served_models=_distinct(table["served_model"]),
        fingerprints=_distinct(table["fingerprint"]),
        reply_modes=_distinct(table["reply_mode"]),
        usage=Spend(**{name: pc.sum(table[name], skip_nulls=False).as_py() for name in USAGE_COLUMNS}),
        median_latency_ms=pc.approximate_median(table["latency_ms"]).as_py(),
        results=run.store.address(run.key(RESULTS)),
    )
    for warning in _cautions(run, summary):
        log.warning("%s", warning)
        summary.warnings.append(warning)
    return summary


def _cautions(run: Run, summary: RunSummary) -> Iterator[str]:
    spec = run.spec
    if spec.cascade:
        from judgeflow.student.cascade import cascade_details

        summary.details["cascade"], drift = cascade_details(run.store, spec, run.key(RESULTS))
        yield from drift
    if spec.cascade or any(voter.model.startswith(STUDENT) for voter in spec.voters):
        from judgeflow.student.seen_rows import seen_row_warnings

        yield from seen_row_warnings(run.store, spec, run.key(RESULTS))
    elif spec.voters and len(summary.served_models) > len(set(spec.voters)):
        yield f"These verdicts come from several models: {', '.join(summary.served_models)}."


def _first_reason(run: Run, failures: Counter[str]) -> str | None:
    if not failures:
        return None
    table = read_results(run.store, run.id, ["status", "reason"])
    reason: str | None = table["reason"][pc.index(table["status"], failures.most_common(1)[0][0]).as_py()].as_py()
    return reason


def _distinct(column: pa.ChunkedArray) -> list[str]:
    return sorted({name for names in pc.unique(column).drop_null().to_pylist() for name in names.split(SEPARATOR)})
