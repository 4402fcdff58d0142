"""Whole commands, start-up included, beside the peers: python benchmarks/peers.py KIT [CASE ...]

KIT is the folder with mock_server.py, make_rows.py and peers/. The peers run through uv, in environments of their own.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

PEER_CONCURRENCY = "64"
FAULTS = {"latency_ms": 50, "errors": 0.05, "garbage": 0.05, "rps": 100}
CALM = {"latency_ms": 0, "errors": 0, "garbage": 0, "rps": 0, "noise": 0}


@dataclass
class Timed:
    code: int
    seconds: float
    largest_mib: float
    all_mib: float
    result: dict
    stats: dict
    busy_seconds: float
    """From the first request to the last."""


class Bench:
    def __init__(self, kit: Path, folder: Path, url: str) -> None:
        self.kit, self.folder, self.url = kit, folder, url
        (folder / "m.yaml").write_text("output: boolean\nprompt: The output answers the input correctly.\n")

    def mock(self, path: str, body: dict | None = None) -> dict:
        with urllib.request.urlopen(f"{self.url}/{path}", body and json.dumps(body).encode()) as reply:
            return json.load(reply)

    def rows(self, count: int) -> str:
        if not (path := self.folder / f"{count}.jsonl").exists():
            with path.open("w") as file:
                subprocess.run([sys.executable, self.kit / "make_rows.py", str(count)], stdout=file, check=True)
        return str(path)

    def judgeflow(self, count: int, *flags: str) -> list[str]:
        command = [str(Path(sys.executable).with_name("judgeflow")), "test", "m.yaml", self.rows(count)]
        return [*command, "--model", "mock-judge", "--base-url", self.url, "--json", *flags]

    def peer(self, name: str, count: int) -> list[str]:
        script = str(self.kit / "peers" / f"run_{name}.py")
        subprocess.run(["uv", "sync", "--quiet", "--compile-bytecode", "--script", script], check=True)
        python = subprocess.check_output(["uv", "python", "find", "--script", script], text=True).strip()
        return [python, script, self.rows(count), self.url, PEER_CONCURRENCY]

    def time(self, command: list[str], kill_at: int | None = None, **conditions: float) -> Timed:
        self.mock("control", {"reset": True, **CALM, **conditions})
        largest = everything = requests = 0
        changes: list[float] = []
        with tempfile.TemporaryFile("w+") as out:
            began = time.perf_counter()
            process = psutil.Popen(command, cwd=self.folder, stdout=out, stderr=subprocess.DEVNULL)
            ended = threading.Thread(target=process.communicate)
            ended.start()
            while ended.join(0.2) or ended.is_alive():
                with suppress(psutil.Error):
                    sizes = [each.memory_info().rss for each in (process, *process.children(recursive=True))]
                    largest, everything = max(largest, *sizes), max(everything, sum(sizes))
                if (now := self.mock("stats")["requests"]) != requests:
                    requests = now
                    changes.append(time.perf_counter())
                if kill_at and requests >= kill_at:
                    process.kill()
            seconds = time.perf_counter() - began
            out.seek(0)
            result = next((json.loads(line) for line in out if line.startswith("{")), {})
        # Each end is seen up to one look late, so one look is added to err on the slow side.
        busy = changes[-1] - changes[0] + 0.2 if changes else 0
        return Timed(process.returncode, seconds, largest / 2**20, everything / 2**20, result, self.mock("stats"), busy)

    def median(self, command: list[str], runs: int = 5) -> float:
        return statistics.median(self.time(command).seconds for _ in range(runs))


def right_and_invented(timed: Timed) -> tuple[int, int]:
    judged = pd.read_parquet(timed.result["results"], columns=["value", "label"]).dropna()
    right = int((judged.value == judged.label).sum())
    return right, len(judged) - right


def throughput(bench: Bench) -> Iterator[str]:
    ragas = bench.time(bench.peer("ragas", 50_000))
    yield f"50,000 rows, Ragas: {ragas.seconds:.1f} s, {ragas.result['correct']:,} right"
    for name, flags in {"one process": [], "--workers 2": ["--workers", "2"]}.items():
        ours = bench.time(bench.judgeflow(50_000, *flags))
        ratio, right = ragas.seconds / ours.seconds, right_and_invented(ours)[0]
        yield f"50,000 rows, {name}: {ours.seconds:.1f} s, {ratio:.2f}x Ragas, {right:,} right"


def faults(bench: Bench) -> Iterator[str]:
    ours = bench.time(bench.judgeflow(2000), **FAULTS)
    phoenix = bench.time(bench.peer("phoenix", 2000), **FAULTS)
    right, invented = right_and_invented(ours)
    refused = ours.stats["rate_limited"] / ours.stats["requests"]
    yield f"Faults, Phoenix: {phoenix.seconds:.1f} s, {phoenix.result['correct']:,} right"
    yield (
        f"Faults: {ours.seconds:.1f} s, {phoenix.seconds / ours.seconds:.2f}x Phoenix, "
        f"{right:,} right, {invented} invented, {refused:.1%} refused"
    )


def limit(bench: Bench) -> Iterator[str]:
    ours = bench.time(bench.judgeflow(10_000), latency_ms=500, rps=200)
    share = ours.stats["ok"] / ours.busy_seconds / 200
    yield f"200 a second allowed: {share:.1%} of the limit, {ours.stats['rate_limited']} refused"


def start(bench: Bench) -> Iterator[str]:
    from judgeflow.flows.server import ServerProcess

    ragas, alone = bench.median(bench.peer("ragas", 5)), bench.median(bench.judgeflow(5))
    server = ServerProcess(bench.folder / "server")
    server.wait_until_ready()
    served = bench.median(["env", f"PREFECT_API_URL={server.api_url}", *bench.judgeflow(5)])
    server.stop()
    yield f"5 rows, Ragas: {ragas:.2f} s"
    yield f"5 rows, no Prefect server: {alone:.2f} s, {alone / ragas:.2f}x Ragas's time"
    yield f"5 rows, a server running: {served:.2f} s, {served / ragas:.2f}x Ragas's time"


def votes(bench: Bench) -> Iterator[str]:
    ours = bench.time(bench.judgeflow(2000, "--judges", "3"), noise=0.05)
    yield f"3 judges: {ours.stats['requests'] / 2000:.3f} requests a row"


def kill(bench: Bench) -> Iterator[str]:
    command, conditions = bench.judgeflow(2001), {"latency_ms": 100, "rps": 200}
    first, second = bench.time(command, kill_at=1000, **conditions), bench.time(command, **conditions)
    ids = pd.read_parquet(second.result["results"], columns=["row_id"]).row_id
    repeated = first.stats["ok"] + second.stats["ok"] - 2001
    yield f"kill -9 at 200 a second: {ids.nunique():,} of {len(ids):,} rows once, {repeated} requests repeated"


def tenfold(bench: Bench) -> Iterator[str]:
    small, large = bench.time(bench.judgeflow(50_000)), bench.time(bench.judgeflow(500_000))
    for rows, timed in (("50,000", small), ("500,000", large)):
        yield (
            f"{rows} rows: {timed.seconds:.1f} s ({timed.seconds / small.seconds:.1f}x), "
            f"peak {timed.largest_mib:.0f} MiB, {timed.all_mib:.0f} MiB with the Prefect server"
        )


CASES = {case.__name__: case for case in (start, throughput, faults, limit, votes, kill, tenfold)}


@contextmanager
def mock_endpoint(kit: Path) -> Iterator[str]:
    command = [sys.executable, kit / "mock_server.py", "--lifetime", "3600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def main(kit: str, *names: str) -> None:
    with tempfile.TemporaryDirectory() as folder, mock_endpoint(Path(kit)) as url:
        os.environ["XDG_STATE_HOME"] = folder
        bench = Bench(Path(kit).resolve(), Path(folder), url)
        # The first run creates Prefect's database.
        bench.time(bench.judgeflow(5))
        for name in names or CASES:
            for line in CASES[name](bench):
                print(line, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(CASES):
        sys.exit(f"{__doc__}\nCases: {', '.join(CASES)}")
    main(*sys.argv[1:])
