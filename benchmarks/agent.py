"""Agent evaluations through the command: planted faults, schema faults, a spreadsheet's file, speed and scale.

python benchmarks/agent.py DATA_FOLDER [--only planted,schema,speed,scale] [--keep FOLDER]

DATA_FOLDER holds agent_cases.csv and bfcl_calls.jsonl. The agents are the functions below; the judge is a mock.
"""

import argparse
import asyncio
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from contextlib import chdir
from functools import cache
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.agent.planted import MALFORMED, SEARCH, act

LATENCY = 0.5
FAILURES = {"raises": "error", "hangs": "timeout", "exits": "error", "nothing": "bad_answer"}
# Each planted fault, and the flag that it must get.
PLANTED = {**FAILURES, **dict.fromkeys(MALFORMED, "tool_accuracy"), "wrong answer": "correctness"}
BFCL_KINDS = {"unknown_function": "unknown tool", "missing_required": "missing parameter"}


def fault_in(prompt):
    faults = [*PLANTED, *[None] * 19]
    return faults[zlib.crc32(" ".join(prompt.split()).encode()) % len(faults)]


@cache
def known():
    return json.loads(Path("known.json").read_text())


def planted_agent(prompt):
    if (fault := fault_in(prompt)) in FAILURES:
        return act(fault)
    right = known()[" ".join(prompt.split())]
    name, arguments = MALFORMED.get(fault, ("search", {"query": prompt}))
    return {
        "output": "Nobody knows." if fault == "wrong answer" else right,
        "documents": [f"The answer is {right}."],
        "tools": [SEARCH],
        "tool_calls": [{"name": name, "arguments": arguments}],
    }


def replaying_agent(prompt):
    row = known()[prompt]
    return {"output": "Done.", "tools": row["tools"], "tool_calls": [json.loads(row["output"])]}


def quick_agent(prompt):
    call = {"name": "search", "arguments": {"query": prompt}, "result": "A result."}
    return {"output": f"About {prompt}", "documents": ["A page. " * 50], "tools": [SEARCH], "tool_calls": [call]}


def slow_agent(prompt):
    time.sleep(LATENCY)
    return quick_agent(prompt)


def write_cases(name, rows, header=("Prompt", "Answer"), encoding="utf-8", **dialect):
    with open(name, "w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([header, *rows])


def evaluate(file, agent, *flags):
    """The summary, the results' rows, and what the command took."""
    import pyarrow.parquet as pq

    command = [Path(sys.executable).with_name("judgeflow"), "agent", "run", file, "--json", *flags]
    began = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--agent", f"agent:{agent}", "--agent-folder", Path(__file__).parent],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    printed, said = process.communicate()
    wall = time.perf_counter() - began
    assert process.returncode in (0, 1), said.decode()
    summary = json.loads(printed)
    return summary, pq.read_table(summary["results"]).to_pylist(), wall


def planted(data, judge):
    from tests.mock_endpoint import verdict

    with open(data / "agent_cases.csv", newline="", encoding="utf-8") as file:
        cases = list(csv.reader(file))[1:]
    Path("known.json").write_text(json.dumps(dict(cases)))
    judge.reply = lambda call: verdict(float(call.field("reference") in (None, call.field("output"))))
    flags = "--model", "judge", "--agent-timeout", "5"
    summary, rows, _ = evaluate(data / "agent_cases.csv", "planted_agent", *flags)
    faults = [fault_in(row["input"]) for row in rows]
    right = Counter(
        fault
        for fault, row in zip(faults, rows, strict=True)
        if row["flags"] == PLANTED.get(fault) and (fault not in MALFORMED or fault.replace("_", " ") in row["reasons"])
    )
    print({key: summary[key] for key in ("cases", "passed", "failed", "needs_attention")})
    for fault, count in Counter(faults).most_common():
        print(f"  {fault or 'good':22}{right[fault]} of {count} in the right group")

    broken = [(prompt.replace(" ", "\r\n", 1), answer) for prompt, answer in cases]
    spaced = [row for place, case in enumerate(broken) for row in ([case] if place % 10 else [case, ("", ""), ()])]
    write_cases("sheet.csv", spaced, ("prompt", "answer"), "utf-8-sig", delimiter=";")
    again = evaluate("sheet.csv", "planted_agent", *flags)[1]
    columns = "reference", "output", "result", "flags", "reasons", "correctness", "tool_accuracy"
    same = sum(all(old[name] == new[name] for name in columns) for old, new in zip(rows, again, strict=True))
    print(f"Saved as a spreadsheet does: {same} of {len(rows)} cases have the same result")


def schema(data, judge):
    lines = (data / "bfcl_calls.jsonl").read_text("utf-8").splitlines()
    calls = {f"{place}. {row['input']}".strip(): row for place, row in enumerate(map(json.loads, lines))}
    Path("known.json").write_text(json.dumps(calls))
    write_cases("calls.csv", [(prompt, "") for prompt in calls])
    total, flagged, by_kind = Counter(), Counter(), Counter()
    for call, row in zip(calls.values(), evaluate("calls.csv", "replaying_agent", "--no-judge")[1], strict=True):
        fault = call["fault"] or "right"
        total[fault] += 1
        flagged[fault] += row["needs_attention"]
        by_kind[fault] += BFCL_KINDS.get(fault, fault.replace("_", " ")) in (row["reasons"] or "")
    for fault, count in total.most_common():
        print(f"  {fault:20}{flagged[fault]} of {count} flagged, {by_kind[fault]} with that kind named")


def speed(data, judge):
    from tests.mock_endpoint import verdict

    judge.reply = lambda call: asyncio.sleep(LATENCY, verdict(1))
    write_cases("many.csv", [(f"Question {number}?", "An answer.") for number in range(1000)])
    summary, _, wall = evaluate("many.csv", "slow_agent", "--model", "judge")
    print(f"1,000 cases, agent and judge at {LATENCY} s: {wall:.1f} s, {summary['usage']['requests']:,} judge requests")


def scale(data, judge):
    import resource

    from tests.mock_endpoint import verdict

    judge.reply = lambda call: verdict(1)
    for count in (5, 1000, 10_000):
        write_cases("many.csv", [(f"Question {number}?", "An answer.") for number in range(count)])
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        wall = evaluate("many.csv", "quick_agent", "--model", "judge")[2]
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{count:,} instant cases: {wall:.1f} s, {cpu:.1f} s of CPU, peak {after.ru_maxrss / 1024:.0f} MB")
        judge.calls.clear()


def main():
    from tests.mock_endpoint import MockEndpoint

    parts = {part.__name__: part for part in (planted, schema, speed, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda folder: Path(folder).absolute())
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--keep", help="work in this folder, and leave the reports there")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chdir(given.keep or scratch), MockEndpoint() as judge:
        os.environ.update(OPENAI_BASE_URL=judge.url, OPENAI_API_KEY="none", JUDGEFLOW_STORE=".judgeflow")
        for name in given.only.split(","):
            parts[name](given.data, judge)


if __name__ == "__main__":
    main()
