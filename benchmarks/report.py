"""Time and memory of the run report, on generated results.

Usage: python benchmarks/report.py
"""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from judgeflow.judge.spec import JudgeSpec
from judgeflow.metrics.metric import Metric
from judgeflow.report.run_page import run_page
from judgeflow.runs.record import Manifest, RunSummary
from judgeflow.store import Store

LABELS = [f"intent_{index}" for index in range(48)]
CASES = [
    ("boolean", 1_000, 100),
    ("boolean", 50_000, 100),
    ("boolean", 500_000, 100),
    ("categorical", 500_000, 100),
    ("multi_label", 500_000, 100),
    ("percentage", 500_000, 100),
    ("boolean", 2_000, 100_000),
]


def values(output, rows, rng):
    if output == "multi_label":
        first = rng.integers(0, 47, rows)
        return pa.ListArray.from_arrays(np.arange(rows + 1) * 2, pa.array(LABELS).take(np.c_[first, first + 1].ravel()))
    if output == "categorical":
        return pa.array(LABELS).take(rng.integers(0, 48, rows))
    return pa.array(rng.random(rows) if output == "percentage" else rng.random(rows) < 0.5)


def write_results(folder, output, rows, chars):
    from judgeflow.score.verdicts import score_verdicts

    rng = np.random.default_rng(0)
    metric = Metric(output=output, labels=None if output in ("boolean", "percentage") else LABELS, prompt="Is it?")
    both = values(output, 2 * rows, rng)
    verdicts = both.take(np.arange(rows) + rows * (rng.random(rows) < 0.2))
    table = pa.table({"value": verdicts, "label": both[:rows], "status": pa.repeat("ok", rows)})
    step, writer = min(1000, 8 * 2**20 // chars), None
    for start in range(0, rows, step):
        part = table.slice(start, step)
        for name, size in (("row_id", 8), ("input", chars), ("output", 100), ("explanation", 100)):
            part = part.append_column(name, pa.array([rng.bytes(size // 2).hex() for _ in range(len(part))]))
        writer = writer or pq.ParquetWriter(f"{folder}/results.parquet", part.schema)
        writer.write_table(part)
    writer.close()
    run = {"run_id": "run", "kind": "test", "name": "m", "started_at": datetime.now(UTC), "started_by": "benchmark"}
    card = score_verdicts(metric.scale, table)
    summary = RunSummary(**run, status="completed", rows=rows, judged=rows, scorecard=card)
    return Manifest(**run, spec=JudgeSpec(metric=metric, voters=())), summary


def measure(folder, manifest, summary):
    import pandas  # noqa: F401  (a run has loaded it by now, and Arrow would load it inside the timing)

    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    size = len(run_page(Store(folder), manifest, summary, "results.parquet"))
    return time.process_time() - started, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024, size


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    print("output         rows   input chars   CPU s   added MB   page MB")
    for output, rows, chars in CASES:
        with tempfile.TemporaryDirectory() as folder:
            run = in_new_process(write_results, folder, output, rows, chars)
            seconds, memory, size = in_new_process(measure, folder, *run)
        print(f"{output:11} {rows:7,} {chars:13,} {seconds:7.2f} {memory:10.0f} {size / 2**20:9.1f}", flush=True)
