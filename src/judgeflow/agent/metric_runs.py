"""Keep each metric's verdicts as an ordinary run, which can be reviewed, labelled and compared like any other."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count

import pyarrow as pa

from judgeflow.agent.checks import Check
from judgeflow.agent.fields import fields_for
from judgeflow.agent.marking import Marking
from judgeflow.agent.plan import Plan
from judgeflow.agent.summary import METRIC_KIND
from judgeflow.judge.protocol import Status
from judgeflow.read.stored import store_tables
from judgeflow.rows import content_hash
from judgeflow.runs.pipeline import record_outcomes
from judgeflow.runs.run import Run
from judgeflow.validate.snapshot import Snapshot, snapshot_key


def record_metric(run: Run, plan: Plan, marking: Marking, check: Check) -> str | None:
    """The run's id, or None if the metric applied to no answer."""
    outcomes = marking.outcomes[check.name]
    applied = {position for position, outcome in outcomes.items() if outcome.status is not Status.NOT_APPLICABLE}
    if not applied:
        return None
    batches = list(plan.batches(applied))
    positions, tables = chain.from_iterable(batches), _rows(plan, check, batches)
    content = store_tables(run.store, tables, snapshot_key, ("position", *check.spec.metric.fields))
    source = f"{plan.agent} on {plan.source}"
    snapshot = Snapshot(source=source, hash=content, rows=len(applied), labelled=0, grouped_by="case")
    renumbered = (replace(outcomes[position], position=place) for place, position in enumerate(positions))
    return record_outcomes(run.store, check.spec, snapshot, renumbered, kind=METRIC_KIND, parent=run.id).run_id


def _rows(plan: Plan, check: Check, batches: list[list[int]]) -> Iterator[pa.Table]:
    """The snapshot's rows. Their fields were parsed as a dataset's are before the judge saw them."""
    metric = check.spec.metric
    types = {field: pa.list_(pa.string()) if field == "documents" else pa.string() for field in metric.fields}
    after = {"label": metric.scale.arrow_type, "content_hash": pa.string(), "group": pa.string()}
    schema = pa.schema({"position": pa.int64(), "row_id": pa.string(), **types, **after})
    places = count()
    for positions in batches:
        rows = []
        for position, place in zip(positions, places, strict=False):
            case, answer = plan.case_at(position), plan.attempts[position].answer
            assert answer
            fields = fields_for(metric, case, answer)
            row_id = f"{case.id}-{plan.attempt_at(position)}" if plan.repeat > 1 else case.id
            rows.append(
                {"position": place, "row_id": row_id, **fields, "content_hash": content_hash(fields), "group": case.id}
            )
        yield pa.Table.from_pylist(rows, schema)
