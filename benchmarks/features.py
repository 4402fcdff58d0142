"""Each feature's time and peak memory, small and large: python benchmarks/features.py KIT [PART ...]

KIT is the folder of benchmarks/peers.py. Inputs are generated, the endpoint answers at once, and each figure is one
whole process, start-up included.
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
from pathlib import Path

from peers import Bench, mock_endpoint

JUDGEFLOW = str(Path(sys.executable).with_name("judgeflow"))
LABELS = [f"intent_{number}" for number in range(48)]
WORDS = [f"{first}{second}" for first in ("sun", "rain", "book", "ship", "gold") for second in ("day", "er", "s", "y")]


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


class Features:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench

    def time(self, feature: str, size: str, *command: object, **conditions: float) -> dict:
        words = [str(word) for word in command]
        timed = self.bench.time(words if words[0] == sys.executable else [JUDGEFLOW, *words], **conditions)
        failed = "" if timed.code in (0, 1) else f" (exit {timed.code})"
        print(f"| {feature} | {size} | {timed.seconds:.1f} s{failed} | {timed.largest_mib:.0f} MiB |", flush=True)
        return timed.result

    def quick(self) -> None:
        from judgeflow.runs.run import new_manifest, start_run
        from judgeflow.store import Store

        self.time("`--help`", "", "--help")
        self.time("`metrics list`", "the presets", "metrics", "list")
        self.time("`try`", "1 row", "try", "m.yaml", "--input", "a", "--output", "b")
        store, made = Store("many"), 0
        for count in (10, 10_000):
            while made < count:
                with start_run(store, new_manifest("test", "m")) as run:
                    made += bool(run.finish(run.summary()))
            self.time("`runs list`", f"{count:,} runs", "runs", "list", "--store", "many")

    def test(self) -> None:
        for count in (100, 10_000):
            rows = write_rows("t.jsonl", pairs(count))
            self.time("`test`", f"{count:,} rows", "test", "m.yaml", rows)
            script = f"import judgeflow, pandas; judgeflow.test('m.yaml', pandas.read_json('{rows}', lines=True))"
            self.time("`judgeflow.test`, in Python", f"{count:,} rows", sys.executable, "-c", script)
        Path("many.yaml").write_text(f"output: multi_label\nlabels: {LABELS}\nprompt: Which intents?\n")
        labelled = (row | {"label": random.Random(row["output"]).sample(LABELS, 2)} for row in pairs(10_000))
        self.time("`test`", "10,000 rows, 48 labels", "test", "many.yaml", write_rows("t.jsonl", labelled))
        self.time("`test`", "2,000 rows of 100 KB", "test", "m.yaml", write_rows("t.jsonl", pairs(2000, 7500)))

    def score(self) -> None:
        for count in (100, 100_000):
            score = ["score", "m.yaml", write_rows("s.jsonl", pairs(count)), "--json", "--values"]
            old = self.time("`score`, with its report", f"{count:,} rows", *score, "old")
            new = self.bench.time([JUDGEFLOW, *score, "new"]).result
            self.time("`compare`", f"{count:,} rows", "compare", old["run_id"], new["run_id"])
            self.time("`runs export`", f"{count:,} rows", "runs", "export", "latest", "out.csv")
        rows = write_rows("s.jsonl", pairs(500_000))
        self.time("`score`, with its report", "500,000 rows", "score", "m.yaml", rows, "--values", "old")

    def logs(self) -> None:
        for count in (100, 10_000):
            chats = (
                {
                    "messages": [
                        {"role": "user", "content": row["input"]},
                        {"role": "assistant", "content": row["output"]},
                    ]
                }
                for row in pairs(count)
            )
            stream, size = ["--stream", f"s{count}"], f"{count:,} chats"
            self.time("`logs import`", size, "logs", "import", write_rows("chats.jsonl", chats), *stream)
            self.time("`logs test --all`", size, "logs", "test", "m.yaml", "--all", *stream)

    def suites(self) -> None:
        for count in (100, 10_000):
            rows, size = write_rows(f"r{count}.jsonl", pairs(count)), f"{count:,} rows"
            Path("suite.yaml").write_text(f"name: s\ntests:\n  - {{name: t{count}, metric: m.yaml, dataset: {rows}}}\n")
            self.bench.time([JUDGEFLOW, "regress", "suite.yaml"])
            self.time("`regress`, against a baseline", size, "regress", "suite.yaml")
            self.time("`sweep`, 2 models", size, "sweep", "m.yaml", rows, "--model", "a,b")

    def agent(self) -> None:
        Path("echo.py").write_text("def answer(prompt):\n    return prompt\n")
        for count in (100, 1000):
            Path("cases.csv").write_text("Prompt,Answer\n" + "".join(f"Say {n},{n}\n" for n in range(count)))
            self.time("`agent run`", f"{count:,} cases", "agent", "run", "cases.csv", "--agent", "echo:answer")

    def improve(self) -> None:
        for count in (300, 3000):
            rows, size = write_rows("i.jsonl", pairs(count, 8)), f"{count:,} rows"
            self.time("`tune`", size, "tune", "m.yaml", rows, wrong=0.2)
            self.time("`distill`", size, "distill", "m.yaml", "--train", rows, "--name", "small")

    def deployment(self) -> None:
        from prefect.deployments import run_deployment
        from prefect.settings import PREFECT_API_URL, temporary_settings

        command = [JUDGEFLOW, "serve", "--port", "4277", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as serve:
            try:
                serve.stdout.readline()
                with temporary_settings({PREFECT_API_URL: "http://127.0.0.1:4277/api"}):
                    for count in (100, 10_000):
                        parameters, began = {"dataset": write_rows("d.jsonl", pairs(count))}, time.perf_counter()
                        ended = run_deployment("test-metric/m", parameters=parameters, poll_interval=0.25)
                        assert ended.state.is_completed(), ended.state
                        print(f"| `test`, as a deployment | {count:,} rows | {time.perf_counter() - began:.1f} s | |")
            finally:
                serve.terminate()


PARTS = ["quick", "test", "deployment", "score", "logs", "suites", "agent", "improve"]


def main(kit: Path, parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, mock_endpoint(kit) as url:
        os.chdir(folder)
        os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="mock", XDG_STATE_HOME=folder)
        Path("judgeflow.yaml").write_text("model: mock-judge\n")
        bench = Bench(kit, Path(folder), url)
        # The first run creates Prefect's database.
        bench.time(bench.judgeflow(5))
        print("| Feature | Size | Time | Peak memory |\n|---|---|--:|--:|")
        for part in parts or PARTS:
            getattr(Features(bench), part)()


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(f"{__doc__}\nParts: {', '.join(PARTS)}")
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
