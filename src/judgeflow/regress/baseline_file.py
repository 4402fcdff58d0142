"""A baseline as one Parquet file, for a CI runner whose store starts empty.

It is fit to commit: it holds hashes, labels and verdicts, and no row's text.
"""

import re
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from judgeflow.agent.summary import KIND as AGENT
from judgeflow.compare.changes import StoredRun
from judgeflow.compare.paired import COLUMNS
from judgeflow.errors import InputError
from judgeflow.metrics.metric import Metric
from judgeflow.parquet import parquet_bytes
from judgeflow.read.files import File
from judgeflow.runs.lookup import read_results
from judgeflow.runs.record import RunSummary
from judgeflow.runs.results import RESULTS
from judgeflow.store import Store

METADATA = b"judgeflow.baseline"
REMEDY = "Write it with `judgeflow runs baseline RUN --export FILE`."
SUMMARY_KEPT = {"run_id", "status", "kind", "name", "started_at", "score", "model", "judges", "metric_version"}
SUMMARY_KEPT |= {"rows", "judged", "failed", "served_models", "fingerprints", "reply_modes"}

_RUN = TypeAdapter(StoredRun)


def exported(store: Store, run_id: str) -> bytes:
    manifest, summary = StoredRun.load(store, run_id)
    if manifest.kind == AGENT:
        statuses = (f"{name}_status" for name in manifest.details.get("checks", {}))
        table = read_results(store, run_id, ["row_id", "ok", "flags", *statuses])
    else:
        table = read_results(store, run_id, ["row_id", *COLUMNS])
        numbers = table["group"].combine_chunks().dictionary_encode().indices.cast(pa.string())
        table = table.set_column(table.column_names.index("group"), "group", numbers)
    unnamed: dict[str, Any] = {"started_by": ""}
    if snapshot := manifest.snapshot:
        source = snapshot.source.rpartition("/")[2]
        unnamed["snapshot"] = snapshot.model_copy(update={"source": source, "warnings": []})
    run = StoredRun(
        manifest.model_copy(update=unnamed), RunSummary(**summary.model_dump(include=SUMMARY_KEPT), started_by="")
    )
    return parquet_bytes(table.replace_schema_metadata({METADATA: _RUN.dump_json(run)}))


def read_exported(path: str) -> tuple[StoredRun, pa.Table]:
    if not (file := File(path)).exists():
        raise InputError(f"There is no baseline file {path}. {REMEDY}")
    with file.binary() as stream:
        try:
            table = pq.ParquetFile(stream).read()
            run = _RUN.validate_json((table.schema.metadata or {})[METADATA])
        except (pa.ArrowException, KeyError, ValidationError):
            raise InputError(f"{path} is not an exported baseline. {REMEDY}") from None
    if not re.fullmatch(r"[\w-]+", run.id):
        raise InputError(f"{path} is damaged. {REMEDY}")
    return run, table


def imported(path: str, store: Store) -> StoredRun:
    """Put the file's verdicts where comparisons look for them. It does not become a listed run."""
    run, table = read_exported(path)
    store.create(f"runs/{run.id}/{RESULTS}", parquet_bytes(table))
    return run


def require_same_fields(baseline: StoredRun, metric: Metric) -> None:
    """Without the rows' text, two runs can only be paired by the hash of all that the judge saw."""
    if (spec := baseline.manifest.spec) and spec.metric.fields != metric.fields:
        raise InputError(f"The baseline file is of a metric that read {', '.join(spec.metric.fields)}. {REMEDY}")
