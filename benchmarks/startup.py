"""How long a 5-row `judgeflow test` takes: on a first run, with the embedded server, and with a running one.

    python benchmarks/startup.py [--repeat 5]

CPU time counts the command and its embedded server. The endpoint is the tests' mock, which answers at once.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from judgeflow.flows.server import embedded_server
from tests.mock_endpoint import MockEndpoint

COMMAND = [str(Path(sys.executable).with_name("judgeflow")), "test", "even.yaml", "rows.csv", "--model", "judge"]


def cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(title: str, repeat: int, folder: Path, environment: dict[str, str]) -> None:
    walls, cpus = [], []
    for _ in range(repeat):
        began, used = time.perf_counter(), cpu_of_children()
        subprocess.run(COMMAND, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        walls.append(time.perf_counter() - began)
        cpus.append(cpu_of_children() - used)
    print(f"{title:28} {statistics.median(walls):5.2f} s, {statistics.median(cpus):5.2f} s of CPU", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=5)
    repeat = parser.parse_args().repeat
    with tempfile.TemporaryDirectory() as name, MockEndpoint() as endpoint:
        folder = Path(name)
        (folder / "even.yaml").write_text("output: boolean\nprompt: True if the output is even.\n")
        (folder / "rows.csv").write_text("input,output,label\n" + "".join(f"Q{n},{n},{n % 2 == 0}\n" for n in range(5)))
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("PREFECT", "JUDGEFLOW"))}
        environment |= {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "none"}
        environment |= {"XDG_STATE_HOME": str(folder / "state"), "PREFECT_HOME": str(folder / "prefect")}
        measure("first run on this machine", 1, folder, environment)
        measure("embedded server", repeat, folder, environment)
        with embedded_server(folder / "state" / "judgeflow" / "running") as url:
            measure("running server", repeat, folder, environment | {"PREFECT_API_URL": url})
