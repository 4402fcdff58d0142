"""Time code metrics, and the commands that must feel instant.

python benchmarks/metrics.py [ENDPOINT_URL]   (`try` with a model is timed only if a mock endpoint is given)
"""

import asyncio
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from judgeflow import loop
from judgeflow.judge.build import build_judge
from judgeflow.judge.isolated import IsolatedFunction
from judgeflow.judge.protocol import judge_all
from judgeflow.judge.spec import judge_spec
from judgeflow.metrics.load import load_metric
from judgeflow.metrics.metric import Metric
from judgeflow.options import JudgeOptions
from judgeflow.rows import Row
from judgeflow.store import Store

CHUNK = 1000
FUNCTIONS = """
import time
def short(output): return len(output) < 100
def both(row): return all(row.values())
def wait(seconds): time.sleep(seconds)
"""


def cpu_seconds():
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (me, *me.children(recursive=True)))


@contextlib.contextmanager
def timed(name):
    wall, cpu = time.perf_counter(), cpu_seconds()
    yield
    print(f"{name}: {time.perf_counter() - wall:.2f} s, {cpu_seconds() - cpu:.2f} s of CPU")


def score_rows(metric, count):
    judge = build_judge(judge_spec(load_metric(metric, Store()), JudgeOptions()), Store())
    with timed(f"{metric.name}, {count:,} rows"):
        for start in range(0, count, CHUNK):
            rows = [Row(n, {"output": f"Answer number {n}. " * 10}) for n in range(start, start + CHUNK)]
            assert all(outcome.value is False for outcome in loop.run(judge_all(judge, rows)))


async def waiting_calls():
    async with IsolatedFunction("functions:wait", timeout=60, concurrency=32) as function:
        before = set(psutil.Process().children(recursive=True))
        with timed("1,000 calls of 500 ms, 32 at once"):
            await asyncio.gather(*(function.call(0.5) for _ in range(1000)))
        workers = set(psutil.Process().children(recursive=True)) - before
        print(f"  {len(workers)} workers, {sum(w.memory_full_info().uss for w in workers) / 2**20:.0f} MB of their own")


def time_command(*arguments):
    walls, cpus = [], []
    for _ in range(5):
        wall, cpu = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])
        subprocess.run([Path(sys.executable).with_name("judgeflow"), *arguments], check=True, capture_output=True)
        walls.append(time.perf_counter() - wall)
        cpus.append(sum(psutil.Process().cpu_times()[2:4]) - cpu)
    print(f"{' '.join(arguments[:2])}: {statistics.median(walls):.2f} s, {statistics.median(cpus):.2f} s of CPU")


def main():
    Path("functions.py").write_text(FUNCTIONS)
    short = Metric(name="short", output="boolean", shape="output", scorer="functions:short")
    parts = [short, short.model_copy(update={"name": "again"})]
    score_rows(short, 50_000)
    score_rows(short, 500_000)
    score_rows(Metric(name="composite of two", output="boolean", scorer="functions:both", inputs=parts), 50_000)
    loop.run(waiting_calls())
    time_command("metrics", "list")
    time_command("try", "valid_json", "--output", "{}")
    for url in sys.argv[1:]:
        time_command("try", "toxicity", "--output", "Hello.", "--model", "mock", "--base-url", url)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
