"""Time and memory of reading and validating a dataset, for each format and size.

    python benchmarks/datasets.py [--cases jsonl:50000 csv:500000 jsonl:2000:100000]

A case is FORMAT:ROWS[:CHARACTERS A ROW]. Each runs in a process of its own, and imports are timed apart.
"""

import argparse
import csv
import gc
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

CASES = [
    "jsonl:5",
    *(f"{form}:{rows}" for form in ("jsonl", "csv", "tsv", "json", "parquet") for rows in (50_000, 500_000)),
    "xlsx:50000",
    "jsonl:500:100000",
    "jsonl:5000:100000",
    "csv:5000:100000",
    "parquet:5000:100000",
]


def made_rows(count, characters):
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyzé", k=chance.randint(2, 9))) for _ in range(5000)]
    text = " ".join(chance.choices(words, k=200_000))
    for number in range(count):
        start = chance.randrange(len(text) - characters)
        cut = start + characters // 3
        yield {
            "id": f"row-{number}",
            "input": f"{text[start:cut]} {number}?",
            "output": f"{text[cut : start + characters]}, I think",
            "label": chance.random() < 0.6,
        }


def write(path, rows):
    header = ["id", "input", "output", "label"]
    if path.suffix == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        schema = pa.schema({name: pa.bool_() if name == "label" else pa.string() for name in header})
        with pq.ParquetWriter(path, schema) as writer:
            while part := list(islice(rows, 1000)):
                writer.write_table(pa.Table.from_pylist(part, schema))
    elif path.suffix == ".xlsx":
        import openpyxl

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append(header)
        for row in rows:
            sheet.append(list(row.values()))
        book.save(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            if path.suffix == ".jsonl":
                file.writelines(json.dumps(row) + "\n" for row in rows)
            elif path.suffix == ".json":
                file.writelines(("," if place else "[") + json.dumps(row) for place, row in enumerate(rows))
                file.write("]")
            else:
                table = csv.DictWriter(file, header, delimiter="\t" if path.suffix == ".tsv" else ",")
                table.writeheader()
                table.writerows(rows)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(path):
    # As the command does: the collector would otherwise walk every imported object again and again.
    gc.disable()
    import judgeflow.validate.expectations  # noqa: F401
    from judgeflow.metrics.metric import Metric
    from judgeflow.options import DatasetOptions
    from judgeflow.read.ingest import ingest
    from judgeflow.store import Store
    from judgeflow.validate.dataset import validate

    gc.freeze()
    gc.enable()
    imports, idle = time.process_time(), peak_megabytes()
    metric, store = Metric(output="boolean", prompt="True if right."), Store(path.parent / "store")
    snapshot = validate(ingest(path, metric, DatasetOptions(), store), metric, store)
    seconds, size = time.process_time() - imports, path.stat().st_size / 10**6
    print(
        f"{path.suffix[1:]:8}{snapshot.rows:>9,} rows {size:5.0f} MB: {seconds:5.2f} s CPU, "
        f"peak {peak_megabytes():.0f} MB (imports: {imports:.2f} s, {idle:.0f} MB)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=CASES)
    parser.add_argument("--write", nargs=3, help=argparse.SUPPRESS)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        path, rows, characters = arguments.write
        write(Path(path), made_rows(int(rows), int(characters)))
    elif arguments.measure:
        measure(arguments.measure)
    else:
        for case in arguments.cases:
            form, rows, characters, *_ = [*case.split(":"), "200"]
            with tempfile.TemporaryDirectory() as folder:
                path = f"{folder}/rows.{form}"
                subprocess.run([sys.executable, __file__, "--write", path, rows, characters], check=True)
                subprocess.run([sys.executable, __file__, "--measure", path], check=True)


if __name__ == "__main__":
    main()
