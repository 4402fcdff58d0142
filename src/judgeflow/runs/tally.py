"""Sum up a run from its results: counts, cost and score."""

import logging
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.judge.protocol import Status, Usage
from judgeflow.judge.served import names_in
from judgeflow.runs.learnt import learnt_rows
from judgeflow.runs.lookup import read_results
from judgeflow.runs.parts import USAGE_COLUMNS
from judgeflow.runs.record import RunSummary
from judgeflow.runs.results import RESULTS
from judgeflow.runs.run import Run
from judgeflow.score.verdicts import score_verdicts

_SCORED = ["value", "label", "status", "group"]
_DESCRIBED = ["served_model", "fingerprint", "reply_mode", "latency_ms", "reused", *USAGE_COLUMNS]

log = logging.getLogger(__name__)


def tally(run: Run) -> RunSummary:
    learnt = learnt_rows(run.store, run.manifest)
    table = read_results(run.store, run.id, _SCORED + _DESCRIBED + (["content_hash"] if len(learnt) else []))
    statuses = Counter({count["values"]: count["counts"] for count in pc.value_counts(table["status"]).to_pylist()})
    judged, not_applicable = statuses.pop(Status.OK, 0), statuses.pop(Status.NOT_APPLICABLE, 0)

    scored, tuned_rows = table, 0
    if len(learnt):
        scored = table.filter(pc.invert(pc.is_in(table["content_hash"], learnt)))
        tuned_rows = pc.count(table["label"]).as_py() - pc.count(scored["label"]).as_py()
    scorecard = score_verdicts(run.spec.metric.scale, scored.select(_SCORED))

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
        usage=Usage(**{name: pc.sum(table[name], skip_nulls=False).as_py() for name in USAGE_COLUMNS}),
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
    if summary.tuned_rows and not summary.score:
        yield "There is no score: the judge has learnt from every labelled row. Test it on rows that it has not seen."
    if not spec.cascade and 0 < len(set(spec.all_voters)) < len(summary.served_models):
        yield f"These verdicts come from several models: {', '.join(summary.served_models)}."


def _first_reason(run: Run, failures: Counter[str]) -> str | None:
    if not failures:
        return None
    table = read_results(run.store, run.id, ["status", "reason"])
    reason: str | None = table["reason"][pc.index(table["status"], failures.most_common(1)[0][0]).as_py()].as_py()
    return reason


def _distinct(column: pa.ChunkedArray) -> list[str]:
    return sorted(names_in(pc.unique(column).to_pylist()))
