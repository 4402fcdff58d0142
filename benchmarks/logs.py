"""Import a million spans, import them again, then choose units from them.

python benchmarks/logs.py [--spans N] [--layout jsonl|gzip|document] [--convention genai|openinference] [--command]

Each trace is an agent, two model calls and a tool, with text of its own. Each step runs in a new process;
`--command` times `judgeflow logs import`, with its Prefect server, in place of the engine alone.
Peak memory is the sum over the process and all that it starts.
"""

import argparse
import gzip
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import orjson
import psutil

WORDS = [
    f"{a}{b}{c}" for a in ("re", "in", "con", "de", "pro", "") for b in "bcdfglmnprst" for c in ("and", "ect", "ory")
]
PROSE = " ".join(random.Random(0).choices(WORDS, k=1_000_000))
TOOL = {"type": "function", "name": "search", "description": "Search the help pages.", "parameters": {"type": "object"}}
TRACES_A_REQUEST = 25

IMPORT = """
from judgeflow.logs.importing import import_logs
from judgeflow.logs.options import StreamOptions
from judgeflow.store import Store
receipt = import_logs(Store({store!r}), [{file!r}], StreamOptions())
print(f"{{receipt.traces:,}} new traces, {{receipt.skipped}} skipped", end="")
"""
CHOOSE = """
import time, psutil, pandas
from judgeflow.logs.options import Selection
from judgeflow.logs.rows import metric_rows
from judgeflow.metrics.metric import Metric
from judgeflow.store import Store
metric = Metric(output="boolean", prompt="Good?", {metric})
read, began = psutil.Process().io_counters().read_chars, time.process_time()
rows = metric_rows(Store({store!r}), metric, Selection({selection}))
read = psutil.Process().io_counters().read_chars - read
print(f"{{len(rows):,}} rows, {{time.process_time() - began:.2f}} s of CPU after imports, {{read / 1e6:.1f}} MB read")
"""


def as_json(value):
    return orjson.dumps(value).decode()


def passage(rng, length):
    start = rng.randrange(len(PROSE) - length)
    return PROSE[start : start + length]


def call_attributes(convention, sent, said):
    if convention == "genai":
        sent, said = (
            as_json([{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in messages])
            for messages in (sent, said)
        )
        content = {"gen_ai.input.messages": sent, "gen_ai.output.messages": said}
        return {"gen_ai.operation.name": "chat", "gen_ai.tool.definitions": as_json([TOOL]), **content}
    content = {
        f"llm.{side}_messages.{number}.message.{key}": value
        for side, messages in (("input", sent), ("output", said))
        for number, message in enumerate(messages)
        for key, value in zip(("role", "content"), message, strict=True)
    }
    return {"openinference.span.kind": "LLM", "llm.tools.0.tool.json_schema": as_json(TOOL), **content}


def trace_spans(number, convention, rng):
    system, question, result, answer = (passage(rng, length) for length in (300, 110, 380, 300))
    sent = [("system", system), ("user", question)]
    usage = {"gen_ai.request.model": "m", "gen_ai.usage.input_tokens": 120, "gen_ai.usage.output_tokens": 40}
    tool = {"gen_ai.tool.name": "search", "gen_ai.tool.call.arguments": "{}", "gen_ai.tool.call.result": result}
    steps = [
        ("agent", {"gen_ai.operation.name": "invoke_agent", "session.id": f"session-{number // 3}"}),
        ("chat", usage | call_attributes(convention, sent, [("assistant", "I will search.")])),
        ("search", {"gen_ai.operation.name": "execute_tool", **tool}),
        ("chat", usage | call_attributes(convention, [*sent, ("tool", result)], [("assistant", answer)])),
    ]
    trace_id, ids = rng.randbytes(16).hex(), [rng.randbytes(8).hex() for _ in steps]
    for place, (name, attributes) in enumerate(steps):
        start = 1_770_000_000 * 10**9 + number * 10**9 + place * 10**8
        yield {
            "traceId": trace_id,
            "spanId": ids[place],
            "parentSpanId": ids[0] if place else "",
            "name": name,
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(start + (10**7 if place else 10**9)),
            "attributes": [
                {"key": key, "value": {"stringValue" if isinstance(value, str) else "intValue": str(value)}}
                for key, value in attributes.items()
            ],
            "status": {},
        }


def write_log(path, spans, layout, convention):
    rng, is_document = random.Random(0), layout == "document"
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "help-desk"}}]}
    opening = orjson.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": []}]}]})[:-6]
    with gzip.open(path, "wb", compresslevel=1) if layout == "gzip" else open(path, "wb") as file:
        for first in range(0, spans // 4, TRACES_A_REQUEST):
            batch = [span for n in range(first, first + TRACES_A_REQUEST) for span in trace_spans(n, convention, rng)]
            file.write((b"," if is_document and first else opening) + orjson.dumps(batch)[1:-1])
            file.write(b"" if is_document else b"]}]}]}\n")
        file.write(b"]}]}]}" if is_document else b"")


def measure(title, command, spans=None):
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    family, peak, ended = psutil.Process(process.pid), 0, 0
    while not ended:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [family, *family.children(recursive=True)]))
        time.sleep(0.1)
        ended, status, usage = os.wait4(process.pid, os.WNOHANG)
    said, peak = process.stdout.read(), max(peak, usage.ru_maxrss * 1024)
    assert status == 0, said
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    rate = f", {spans / wall:,.0f} spans/s ({spans / cpu:,.0f} by CPU)" if spans else ""
    print(f"{title}: {wall:.1f} s, {cpu:.1f} s of CPU{rate}, peak {peak / 1e6:,.0f} MB; {said.splitlines()[0]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=1_000_000)
    parser.add_argument("--layout", choices=["jsonl", "gzip", "document"], default="jsonl")
    parser.add_argument("--convention", choices=["genai", "openinference"], default="genai")
    parser.add_argument("--command", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file, store = f"{folder}/spans.json{'.gz' if args.layout == 'gzip' else ''}", f"{folder}/store"
        write_log(file, args.spans, args.layout, args.convention)
        engine = [sys.executable, "-c", IMPORT.format(store=store, file=file)]
        command = [Path(sys.executable).with_name("judgeflow"), "logs", "import", file, "--store", store]
        for title in ("import", "import again"):
            measure(title, command if args.command else engine, args.spans)
        stored = sum(path.stat().st_size for path in Path(store).rglob("*.parquet"))
        print(f"{os.path.getsize(file) / 1e6:,.0f} MB of logs are {stored / 1e6:,.0f} MB in the store")
        for title, metric, selection in [
            ("last 5 LLM spans", "", ""),
            ("last 5 sessions", "shape='full_session'", ""),
            ("sample of 100 answers", "shape='rag'", "sample=100"),
            ("last 20,000 traces", "shape='full_trace'", "last=20_000"),
        ]:
            measure(title, [sys.executable, "-c", CHOOSE.format(store=store, metric=metric, selection=selection)])


if __name__ == "__main__":
    main()
