"""Read and validate the rows of a distillation, which need not have labels."""

from judgeflow.errors import InputError
from judgeflow.logs.options import Selection
from judgeflow.logs.rows import choosing
from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions
from judgeflow.read.columns import listed
from judgeflow.read.ingest import ingest
from judgeflow.read.labels import likely_label_columns
from judgeflow.store import Store
from judgeflow.validate.dataset import validate
from judgeflow.validate.snapshot import Snapshot


def dataset_rows(dataset: str, metric: Metric, options: DatasetOptions, store: Store) -> Snapshot:
    staged = ingest(dataset, metric, options, store, labels_expected=False)
    unlabelled = not (staged.label or options.label)
    if unlabelled and (likely := likely_label_columns(staged.source, metric.scale, staged.columns)):
        staged.warn(f"{staged.source.name} has no `label` column. If {listed(likely, 3)} is one, name it with --label.")
    return validate(staged, metric, store)


def log_rows(selection: Selection, metric: Metric, options: DatasetOptions, store: Store) -> Snapshot:
    with choosing(store, metric, selection) as chosen:
        chosen.collect(applicable_only=True)
        if not chosen.rows:
            raise InputError(chosen.why_none(store))
        staged = ingest(chosen.source, metric, DatasetOptions(limit=options.limit), store, labels_expected=False)
        return validate(staged, metric, store)
