"""Small tables, and short ways to read and validate them."""

import csv
import io
import json
from pathlib import Path

from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions
from judgeflow.read.ingest import ingest
from judgeflow.read.source import open_source
from judgeflow.store import Store
from judgeflow.validate.dataset import validate


def metric(output="boolean", **keys):
    return Metric(**{"name": "right", "prompt": "Judge it.", "output": output, **keys})


def file(name, content):
    path = Path(name)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def cells(dataset, **keys):
    return [row for _, row in open_source(dataset, Store(), **keys).records()]


def snapshot(dataset, of=None, *, carry=(), fields_required=True, **options):
    of, store = of or metric(), Store()
    staged = ingest(dataset, of, DatasetOptions(**options), store, carry=carry, fields_required=fields_required)
    return validate(staged, of, store)


def column(found, name):
    return found.read(Store(), [name])[name].to_pylist()
