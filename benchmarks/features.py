"""Each feature's time through each interface, and its peak memory: python benchmarks/features.py KIT [PART ...]

KIT is the folder of benchmarks/peers.py. Inputs are generated, and the endpoint answers at once.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from peers import Bench, Timed, mock_endpoint

from judgeflow.flows.find_server import served_url
from judgeflow.flows.launch import run_flow
from judgeflow.flows.registry import load_flow
from judgeflow.runs.run import new_manifest, start_run
from judgeflow.store import Store

JUDGEFLOW = str(Path(sys.executable).with_name("judgeflow"))
LABELS = [f"intent_{number}" for number in range(48)]
WORDS = [f"{first}{second}" for first in ("sun", "rain", "book", "ship", "gold") for second in ("day", "er", "s", "y")]
FIRST_CALL = "from judgeflow.flows.launch import run_flow; run_flow({!r}, store='first', **{!r})"


@dataclass
class Job:
    """Without a flow, only the command is timed. Each interface has a store of its own."""

    feature: str
    size: str
    command: str
    flow: str | None = None
    parameters: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    wrong: float = 0
    """The share of the endpoint's verdicts that are wrong."""


def write_rows(name: str, rows: Iterable[dict]) -> str:
    with open(name, "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return name


def pairs(count: int, words: int = 20) -> Iterator[dict]:
    """Rows with the mock's truth, a word that gives it away to a student, and two judges' verdicts."""
    rng = random.Random(count)
    for number in range(count):
        marker = f"[row-{number:06d}]"
        label = zlib.crc32(marker.encode()) % 3 != 0
        question, answer = (" ".join(rng.choices(WORDS, k=words)) for _ in range(2))
        verdicts = {name: label ^ (rng.random() < 0.1) for name in ("old", "new")}
        yield {"input": question, "output": f"{'Yes' if label else 'No'} {answer} {marker}", "label": label, **verdicts}


def sizes(small: int, large: int, flow: str) -> list[tuple[int, str | None]]:
    """Ten times the large size goes through the command alone."""
    return [(small, flow), (large, flow), (10 * large, None)]


def quick() -> Iterator[Job]:
    yield Job("`--help`", "", "--help")
    yield Job("`metrics list`", "the presets", "metrics list")
    example = {"metric": "m.yaml", "example": {"input": "a", "output": "b"}}
    yield Job("`try`", "1 row", "try m.yaml --input a --output b", "try_metric", example)
    store = Store("many")
    for _ in range(10_000):
        with start_run(store, new_manifest("test", "m")) as run:
            run.finish(run.summary())
    yield Job("`runs list`", "10,000 runs", "runs list --store many")


def test() -> Iterator[Job]:
    given = {"metric": "m.yaml", "dataset": "rows.jsonl"}
    for count, flow in sizes(100, 10_000, "dataset_test"):
        write_rows("rows.jsonl", pairs(count))
        yield Job("`test`", f"{count:,} rows", "test m.yaml rows.jsonl", flow, given)
    write_rows("rows.jsonl", pairs(100))
    yield Job("`test`", "100 rows; 10,000 runs stored", "test m.yaml rows.jsonl --store many")
    Path("many.yaml").write_text(f"output: multi_label\nlabels: {LABELS}\nprompt: Which intents?\n")
    write_rows("rows.jsonl", (row | {"label": random.Random(row["output"]).sample(LABELS, 2)} for row in pairs(10_000)))
    yield Job("`test`", "10,000 rows, 48 labels", "test many.yaml rows.jsonl")
    write_rows("rows.jsonl", pairs(2000, 7500))
    yield Job("`test`", "2,000 rows of 100 KB", "test m.yaml rows.jsonl")


def score() -> Iterator[Job]:
    given = {"metric": "m.yaml", "dataset": "rows.jsonl", "values": "old"}
    for count, flow in sizes(100, 50_000, "score_verdicts"):
        write_rows("rows.jsonl", pairs(count))
        base = json.loads(untimed("score m.yaml rows.jsonl --values new --json"))["run_id"]
        yield Job("`score`, with its report", f"{count:,} rows", "score m.yaml rows.jsonl --values old", flow, given)
        yield Job("`compare`", f"{count:,} rows", f"compare {base} latest")
        yield Job("`runs export`", f"{count:,} rows", f"runs export {base} {count}.csv")


def logs() -> Iterator[Job]:
    for count, flow in sizes(100, 10_000, "logs_import"):
        turns = ((("user", row["input"]), ("assistant", row["output"])) for row in pairs(count))
        write_rows("chats.jsonl", ({"messages": [{"role": r, "content": c} for r, c in chat]} for chat in turns))
        size, stream = f"{count:,} chats", {"stream": f"s{count}"}
        command = f"logs import chats.jsonl --stream s{count}"
        yield Job("`logs import`", size, command, flow, {"files": ["chats.jsonl"]}, stream)
        command, given = f"logs test m.yaml --all --stream s{count}", {"metrics": ["m.yaml"]}
        yield Job("`logs test --all`", size, command, flow and "logs_test", given, stream | {"all": True})


def suites() -> Iterator[Job]:
    for count, flow in sizes(100, 2000, "regress"):
        write_rows("rows.jsonl", pairs(count))
        write_suite(f"t{count}")
        for store in (".judgeflow", "first", "later", "deployed") if flow else (".judgeflow",):
            untimed(f"regress suite.yaml --store {store}")
        size, given = f"{count:,} rows", {"metric": "m.yaml", "dataset": "rows.jsonl"}
        yield Job("`regress`, against a baseline", size, "regress suite.yaml", flow, {"suite": "suite.yaml"})
        command = "sweep m.yaml rows.jsonl --model a,b"
        yield Job("`sweep`, 2 models", size, command, flow and "sweep", given, {"model": ["a", "b"]})


def agent() -> Iterator[Job]:
    Path("echo.py").write_text("def answer(prompt):\n    return prompt\n")
    for count, flow in sizes(100, 1000, "evaluate_agent"):
        Path("cases.csv").write_text("Prompt,Answer\n" + "".join(f"Say {n},{n}\n" for n in range(count)))
        options = {"agent": "echo:answer", "max_attention": 1}
        command = "agent run cases.csv --agent echo:answer"
        yield Job("`agent run`", f"{count:,} cases", command, flow, {"cases": "cases.csv"}, options)


def improve() -> Iterator[Job]:
    for count, flow in sizes(300, 3000, "tune"):
        write_rows("rows.jsonl", pairs(count, 8))
        size, given = f"{count:,} rows", {"metric": "m.yaml", "dataset": "rows.jsonl"}
        yield Job("`tune`", size, "tune m.yaml rows.jsonl", flow, given, wrong=0.2)
        given = {"metric": "m.yaml", "train": "rows.jsonl", "name": "small"}
        yield Job("`distill`", size, "distill m.yaml --train rows.jsonl --name small", flow and "distill", given)


PARTS = {part.__name__: part for part in (quick, test, score, logs, suites, agent, improve)}


def write_suite(test_name: str) -> None:
    entry = f"{{name: {test_name}, metric: m.yaml, dataset: rows.jsonl}}"
    Path("suite.yaml").write_text(f"name: nightly\nwatch_seconds: 86400\ntests:\n  - {entry}\n")


def untimed(command: str) -> str:
    return subprocess.run([JUDGEFLOW, *command.split()], capture_output=True, text=True, check=True).stdout


def seconds(timed: Timed) -> str:
    return f"{timed.seconds:.1f} s" + ("" if timed.code in (0, 1) else f" (exit {timed.code})")


def later_call(job: Job) -> str:
    began = time.perf_counter()
    run_flow(job.flow, store="later", **job.parameters, **job.options)
    return f"{time.perf_counter() - began:.1f} s"


def deployment(job: Job) -> str:
    from prefect.deployments import run_deployment
    from prefect.settings import PREFECT_API_URL, temporary_settings

    flow = load_flow(job.flow).name
    name, parameters = "nightly" if flow == "regress" else flow, job.parameters
    with temporary_settings({PREFECT_API_URL: served_url(Store("deployed"))}):
        began = time.perf_counter()
        parameters = parameters | {"options": job.options} if job.options else parameters
        ended = run_deployment(f"{flow}/{name}", parameters=parameters, poll_interval=0.25)
    assert ended.state.is_completed(), ended.state
    return f"{time.perf_counter() - began:.1f} s"


def measure(bench: Bench, job: Job) -> list[str]:
    command = bench.time([JUDGEFLOW, *job.command.split()], wrong=job.wrong)
    cells = [job.feature, job.size, f"{command.largest_mib:.0f} MiB", seconds(command)]
    if not job.flow:
        return [*cells, "", "", ""]
    script = FIRST_CALL.format(job.flow, job.parameters | job.options)
    first = bench.time([sys.executable, "-c", script], wrong=job.wrong)
    assert first.code == 0, script
    return [*cells, seconds(first), later_call(job), deployment(job)]


@contextmanager
def serving() -> Iterator[None]:
    command = [JUDGEFLOW, "serve", "suite.yaml", "--store", "deployed", "--port", "4277", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as serve:
        try:
            assert serve.stdout.readline(), "judgeflow serve did not start"
            yield
        finally:
            serve.terminate()


def main(kit: Path, parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, mock_endpoint(kit) as url:
        os.chdir(folder)
        os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="mock", XDG_STATE_HOME=folder)
        Path("judgeflow.yaml").write_text("model: mock-judge\n")
        bench = Bench(kit, Path(folder), url)
        write_rows("rows.jsonl", pairs(5))
        write_suite("first")
        with serving():
            # A store's first run creates its Prefect database.
            for store in (".judgeflow", "first", "many"):
                untimed(f"test m.yaml rows.jsonl --store {store}")
            run_flow("dataset_test", store="later", metric="m.yaml", dataset="rows.jsonl")
            print("| Feature | Size | Peak memory | Command | Python, first call | Later call | Deployment |")
            print("|---|---|--:|--:|--:|--:|--:|")
            for part in parts or PARTS:
                for job in PARTS[part]():
                    print(f"| {' | '.join(measure(bench, job))} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(f"{__doc__}\nParts: {', '.join(PARTS)}")
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
