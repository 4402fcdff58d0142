"""How long scoring and comparing take, and the whole `judgeflow compare` command on two stored runs.

python benchmarks/scoring_speed.py [ROWS...]
"""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.simulated_judges import CASES, as_table
from judgeflow.compare.paired import compare_tables
from judgeflow.judge.protocol import Outcome, Status
from judgeflow.judge.spec import JudgeSpec
from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions
from judgeflow.read.ingest import ingest
from judgeflow.runs.pipeline import record_outcomes
from judgeflow.score.verdicts import score_verdicts
from judgeflow.store import Store
from judgeflow.validate.dataset import validate

NAMES = ["even, 85% right", "20 classes, long tail, 70% right", "48 labels, 60% found", "noise 0.2"]
COMMAND_ROWS = 100_000


def two_runs(case, rows, rng):
    base = case.sample(rows, rng)
    verdicts = base.verdicts.copy()
    changed = rng.random(rows) < 0.1
    verdicts[changed] = rng.permutation(verdicts[changed])
    return as_table(base), as_table(replace(base, verdicts=verdicts))


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def time_command(tables, folder):
    store, metric = Store(folder), Metric(output="boolean", prompt="Is it right?")
    texts = pa.array(f"Question {row}. " + "word " * 40 for row in range(COMMAND_ROWS))
    rows = pa.table({"input": texts, "output": texts, "label": tables[0]["label"]})
    snapshot, spec = (
        validate(ingest(rows, metric, DatasetOptions(), store), metric, store),
        JudgeSpec(metric=metric, voters=()),
    )
    runs = []
    for table in tables:
        outcomes = (Outcome(row, Status.OK, value, "Because.") for row, value in enumerate(table["value"].to_pylist()))
        runs.append(record_outcomes(store, spec, snapshot, outcomes, kind="score").run_id)
    start = time.perf_counter()
    ended = subprocess.run(["judgeflow", "compare", *runs, "--store", folder], capture_output=True, text=True)
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"judgeflow compare, {COMMAND_ROWS:,} rows: {seconds:.2f} s, {usage.ru_utime + usage.ru_stime:.2f} s of CPU")
    print((ended.stdout or ended.stderr).splitlines()[0])


def main():
    rng, cases = np.random.default_rng(0), [case for case in CASES if case.name in NAMES]
    for case in cases:
        score_verdicts(case.scale, as_table(case.sample(30, rng)))
        for rows in map(int, sys.argv[1:] or [50_000, 500_000]):
            tables = two_runs(case, rows, rng)
            print(
                f"{case.scale.output:12}{rows:>8,} rows, CPU seconds:",
                f"score {cpu_seconds(score_verdicts, case.scale, tables[0]):.2f},",
                f"compare {cpu_seconds(compare_tables, case.scale, *tables):.2f}",
                flush=True,
            )
    with tempfile.TemporaryDirectory() as folder:
        time_command(two_runs(cases[0], COMMAND_ROWS, rng), folder)


if __name__ == "__main__":
    main()
