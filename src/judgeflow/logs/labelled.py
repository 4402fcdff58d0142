"""Correct a rate with the labels of a recorded random sample, by PPI++."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.errors import InputError
from judgeflow.logs.findings import Correction
from judgeflow.logs.options import LogsTestOptions
from judgeflow.logs.outcomes import Numbers, as_numbers, bounds_of
from judgeflow.logs.rows import Chosen
from judgeflow.logs.samples import Sample, read_samples
from judgeflow.logs.stream import Stream
from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions
from judgeflow.read.ingest import ingest
from judgeflow.runs.lookup import list_runs, load_manifest
from judgeflow.score.rates import FEWEST_LABELS, ppi_estimate
from judgeflow.store import Store
from judgeflow.validate.dataset import validate
from judgeflow.validate.snapshot import Snapshot

RUNS_SEARCHED = 20


@dataclass(frozen=True)
class Labelled:
    """`rows` has row_id, label and content_hash. Without a `sample`, `fault` says why they cannot correct a rate."""

    source: str
    rows: pa.Table
    sample: Sample | None
    fault: str = ""


def find_labels(store: Store, stream: Stream, metric: Metric, options: LogsTestOptions) -> Labelled | None:
    """The sheet that `--labels` names, else the latest one that a dataset test of this metric used."""
    samples = read_samples(store, stream)
    if options.labels:
        staged = ingest(options.labels, metric, DatasetOptions(), store, fields_required=False)
        found = _matched(store, validate(staged, metric, store), samples, metric, options)
        if found is None:
            raise InputError(
                f"{options.labels} holds no labels for a sample of {stream.title}. Write a sheet with "
                "`judgeflow logs export`, fill in its `label` column, and leave its `id` column as it is."
            )
        return found
    for run in list_runs(store, kind="test", name=metric.name, limit=RUNS_SEARCHED) if samples else ():
        manifest = load_manifest(store, run.run_id)
        is_comparable = manifest.snapshot and manifest.spec and manifest.spec.metric.scale == metric.scale
        if (
            manifest.snapshot
            and is_comparable
            and (found := _matched(store, manifest.snapshot, samples, metric, options))
        ):
            return found
    return None


def _matched(
    store: Store, snapshot: Snapshot, samples: list[Sample], metric: Metric, options: LogsTestOptions
) -> Labelled | None:
    rows = snapshot.read(store, ["row_id", "label", "content_hash"])
    rows = rows.filter(pc.is_valid(rows["label"]))
    ids = set(rows["row_id"].to_pylist())
    drawn = [sample for sample in samples if ids and ids <= set(sample.ids)]
    if not drawn:
        return None
    random = [sample for sample in drawn if sample.is_still_random(ids)]
    fitting = next((sample for sample in random if sample.stands_for(metric, options)), None)
    fault = (
        "was drawn for another level, shape or filter. Export a sample with this metric and these filters."
        if random
        else "has labels here and there, which are no random sample. Label it from the top down, leaving no gaps."
    )
    return Labelled(snapshot.source, rows, fitting, "" if fitting else fault)


def ppi_correction(
    labelled: Labelled, chosen: Chosen, results: pa.Table, verdicts: Numbers, learnt: pa.Array
) -> Correction:
    sample, metric = labelled.sample, chosen.metric
    if sample is None:
        return Correction(method="ppi", note=f"{labelled.source} {labelled.fault}")
    # The sample says nothing of what was imported after it, or is older than its own --since.
    covered = (np.asarray(chosen.arrivals) <= sample.horizon) & (np.asarray(chosen.times) >= (sample.since or 0))
    # The judge does too well on the rows that it was tuned or trained on.
    unseen = labelled.rows.filter(pc.invert(pc.is_in(labelled.rows["content_hash"], learnt)))
    labels = unseen["label"].take(pc.index_in(results["row_id"], unseen["row_id"].combine_chunks())).filter(covered)
    if (count := len(labels) - labels.null_count) < FEWEST_LABELS:
        remedy = (
            "Judge them too, with --all"
            if len(unseen) >= FEWEST_LABELS and covered.all()
            else "Label a larger or newer sample"
        )
        return Correction(
            method="ppi",
            note=f"It takes {FEWEST_LABELS} labels, and {labelled.source} has {count} for the units judged. {remedy}.",
        )
    groups, bounds = results["group"].filter(covered), bounds_of(metric.scale)
    rates = {
        name: ppi_estimate(verdicts[name][covered], truth, groups, bounds=bounds)
        for name, truth in as_numbers(metric.scale, labels).items()
    }
    note = f"From {count:,} labels in {labelled.source}, a random sample of these logs."
    if not covered.all():
        note += f" It covers the {covered.sum():,} of these {len(covered):,} units that the sample was drawn from."
    return Correction(method="ppi", note=note, rates=rates)
