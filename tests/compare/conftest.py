import json
from pathlib import Path

import pytest

from judgeflow.judge.protocol import Outcome, Status
from judgeflow.judge.spec import JudgeSpec, Voter
from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions
from judgeflow.read.ingest import ingest
from judgeflow.runs.pipeline import record_outcomes
from judgeflow.validate.dataset import validate

ROWS = [
    {"id": f"r{row}", "input": f"question {row}", "output": "<b>x</b>", "reference": "y", "label": row % 2 == 0}
    for row in range(60)
]


@pytest.fixture
def rows():
    return [dict(row) for row in ROWS]


@pytest.fixture
def make_run(store):
    """Stores a run whose judge is right except on the rows `wrong` and `failed`, and returns its id."""

    def make(wrong=(), failed=(), *, rows=ROWS, model="judge", served="v1", fingerprint=None, judges=1, **metric):
        metric = Metric(**{"name": "fine", "output": "boolean", "prompt": "Is it fine?", **metric})
        Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        snapshot = validate(ingest("rows.jsonl", metric, DatasetOptions(), store), metric, store)
        answered = {"served_model": served, "fingerprint": fingerprint}
        outcomes = [
            Outcome(place, Status.ERROR, reason="It broke.")
            if place in failed
            else Outcome(
                place,
                Status.OK,
                metric.scale.parse(int(bool(row.get("label")) ^ (place in wrong))),
                f"{model} on {row['id']}",
                **answered,
            )
            for place, row in enumerate(rows)
        ]
        spec = JudgeSpec(metric=metric, voters=(Voter(model=model),) * judges)
        return record_outcomes(store, spec, snapshot, outcomes, kind="test").run_id

    return make
