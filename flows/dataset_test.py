"""Test a metric on a dataset: ingest → validate → judge → write Parquet → score → report."""

from prefect import flow

from judgeflow.errors import unless_short
from judgeflow.flows.judging import judge_and_report
from judgeflow.judge.spec import judge_spec
from judgeflow.metrics.load import load_metric
from judgeflow.options import DatasetTestOptions
from judgeflow.runs.gate import check_gate, shortfalls
from judgeflow.runs.record import RunSummary
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.naming import run_name
from judgeflow.tasks.steps import snapshot_of


@flow(name="test-metric", flow_run_name=run_name("{metric} on {dataset}"), persist_result=False)
def dataset_test(
    metric: str, dataset: str, options: DatasetTestOptions = DatasetTestOptions(), store: str = DEFAULT_STORE
) -> RunSummary:
    """Judge a dataset's rows, and score the judge against their labels.

    Args:
        metric: A metric file, a saved metric or a preset.
        dataset: A table, as a path or URL, or a saved dataset.
        options: Who judges, and how the table is read.
        store: Where runs are kept.
    """
    kept = Store(store)
    spec = judge_spec(load_metric(metric, kept), options)
    snapshot = snapshot_of(dataset, spec.metric, options, kept)
    check_gate(options, spec.metric, snapshot)
    summary = judge_and_report(kept, spec, snapshot, options, details={"reading": options.reading()})
    return unless_short(summary, shortfalls([summary], options.max_failed, options))


@flow(name="test-metrics", flow_run_name=run_name("metrics on {dataset}"), persist_result=False)
def dataset_tests(
    metrics: list[str], dataset: str, options: DatasetTestOptions = DatasetTestOptions(), store: str = DEFAULT_STORE
) -> list[RunSummary]:
    """Test several metrics on one dataset. All are validated before any is judged.

    Args:
        metrics: Metric files, saved metrics or presets.
        dataset: A table, as a path or URL, or a saved dataset.
        options: Who judges, and how the table is read.
        store: Where runs are kept.
    """
    kept = Store(store)
    specs = [judge_spec(load_metric(metric, kept), options) for metric in metrics]
    snapshots = [snapshot_of(dataset, spec.metric, options, kept) for spec in specs]
    for spec, snapshot in zip(specs, snapshots, strict=True):
        check_gate(options, spec.metric, snapshot)
    summaries: list[RunSummary] = []
    for spec, snapshot in zip(specs, snapshots, strict=True):
        left = options.after_spending(sum(summary.usage.cost or 0 for summary in summaries))
        summaries.append(judge_and_report(kept, spec, snapshot, left, details={"reading": options.reading()}))
    return unless_short(summaries, shortfalls(summaries, options.max_failed, options))
