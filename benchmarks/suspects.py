"""How well `runs suspects` finds wrong labels: flip some labels, and count the flipped ones at the top of its list.

Usage: python benchmarks/suspects.py DATA_FOLDER

The folder holds nq301.jsonl, whose columns gpt4 and davinci3 are two real judges' recorded verdicts.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from judgeflow.judge.spec import JudgeSpec
from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions
from judgeflow.read.ingest import ingest
from judgeflow.runs.pipeline import record_outcomes
from judgeflow.runs.rescore import GIVEN, given_outcomes
from judgeflow.store import Store
from judgeflow.tune.suspects import find_suspects
from judgeflow.validate.dataset import validate

METRIC = Metric(output="boolean", reference=True, prompt="True if the output answers the input.")
FLIPPED, SEEDS = 50, 5


def flipped_in_list(rows, seed):
    """For one judge, then both: the share of flips in the first 50, the length of the list, and the share found."""
    flipped = np.random.default_rng(seed).choice(len(rows), FLIPPED, replace=False)
    rows = rows.assign(label=rows.label ^ rows.index.isin(flipped))
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        for judge in ("gpt4", "davinci3"):
            snapshot = validate(ingest(rows, METRIC, DatasetOptions(), store, carry={GIVEN: judge}), METRIC, store)
            spec = JudgeSpec(metric=METRIC, voters=(), made_by=judge)
            run = record_outcomes(store, spec, snapshot, given_outcomes(store, snapshot, METRIC.scale), kind="score")
            listed = [row.row_id for row in find_suspects(store, [run.run_id], len(rows)).suspects]
            hits = np.isin(listed, rows.id[flipped])
            yield hits[:FLIPPED].mean(), len(hits), hits.sum() / FLIPPED


if __name__ == "__main__":
    data = pd.read_json(Path(sys.argv[1], "nq301.jsonl"), lines=True, dtype=object)
    means = np.mean([list(flipped_in_list(data.astype({"label": bool}), seed)) for seed in range(SEEDS)], axis=0)
    print(f"{FLIPPED} of {len(data)} labels flipped; means over {SEEDS} seeds")
    for name, (first, length, found) in zip(("gpt4", "gpt4 and davinci3"), means, strict=True):
        print(f"{name:18} flipped in the first 50: {first:.0%}; {length:.0f} listed, holding {found:.0%} of the flips")
