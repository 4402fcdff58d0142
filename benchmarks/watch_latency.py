"""How long `judgeflow serve` takes from a change of model to its notification.

python benchmarks/watch_latency.py [--watch-seconds 15]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from judgeflow.runs.lookup import list_runs
from judgeflow.store import Store
from tests.mock_endpoint import MockEndpoint
from tests.regress.made_suite import Webhook, judge, write_project

PATIENCE = 900


def seconds_until(condition: Callable[[], object]) -> float:
    began = time.monotonic()
    while not condition():
        if time.monotonic() - began > PATIENCE:
            raise SystemExit("It did not happen.")
        time.sleep(0.2)
    return time.monotonic() - began


def measure(folder: Path, endpoint: MockEndpoint, hook: Webhook) -> None:
    store = Store(folder / ".judgeflow")
    seconds_until(lambda: store.names("baselines"))
    for title, model, wrong in ("new version", "mock-v2", 45), ("same version, other verdicts", "mock-v2", 120):
        runs, told = len(list_runs(store)), len(hook.received)
        endpoint.model, endpoint.reply = model, judge(wrong=range(wrong))
        waited = seconds_until(lambda told=told: len(hook.received) > told)
        print(f"{title}: notified after {waited:.0f} s, by {len(list_runs(store)) - runs} runs with the confirming one")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--watch-seconds", type=int, default=15)
    every = parser.parse_args().watch_seconds
    with tempfile.TemporaryDirectory() as name, MockEndpoint() as endpoint, Webhook() as hook:
        endpoint.reply = judge()
        entry = "{metric: even.yaml, dataset: rows.csv, model: judge}"
        write_project(name, f"watch_seconds: {every}\nnotify: {hook.url}\ntests: [{entry}]", rows=300)
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("PREFECT", "JUDGEFLOW"))}
        environment |= {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "none"}
        environment |= {"XDG_STATE_HOME": f"{name}/state", "PREFECT_HOME": f"{name}/prefect"}
        command = [str(Path(sys.executable).with_name("judgeflow")), "serve", "suite.yaml", "--port", "0"]
        with subprocess.Popen(command, cwd=name, env=environment) as serve:
            try:
                measure(Path(name), endpoint, hook)
            finally:
                serve.terminate()
