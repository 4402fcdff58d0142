"""judgeflow test"""

from typing import Annotated

from cyclopts import Parameter

from judgeflow.cli.common import Common, File, Flags
from judgeflow.cli.summary import exit_code, show_runs
from judgeflow.options import DatasetTestOptions


def test(
    metric: File,
    dataset: File,
    /,
    *,
    also: Annotated[list[str] | None, Parameter(name="--metric")] = None,
    options: Flags[DatasetTestOptions] = DatasetTestOptions(),
    common: Flags[Common] = Common(),
) -> int:
    """Judge a dataset, and score the judge against its labels.

    Example: judgeflow test grounded.yaml labelled.csv --model gpt-5-mini

    Args:
        metric: A metric file, a saved metric or a preset.
        dataset: A CSV, TSV, JSON, JSONL, Parquet or xlsx file, as a path or URL, or a saved dataset.
        also: Another metric to test on the same rows; repeat it for more.
    """
    from judgeflow.flows.launch import run_flow
    from judgeflow.judge.spec import judge_spec
    from judgeflow.metrics.load import load_metric

    store, metrics = common.open_store(), [metric, *(also or [])]
    # A mistake here should not have to wait for Prefect to start.
    for name in metrics:
        judge_spec(load_metric(name, store), options).pinned(store)
    if also:
        summaries = run_flow("dataset_tests", store, metrics=metrics, dataset=dataset, options=options)
    else:
        summaries = [run_flow("dataset_test", store, metric=metric, dataset=dataset, options=options)]
    show_runs(summaries, common)
    return exit_code(summaries, options.max_failed, options)
