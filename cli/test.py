"""judgeflow test"""

from typing import Annotated

from cyclopts import Parameter

from judgeflow.cli.common import Common, File, Flags
from judgeflow.cli.summary import result_of, show_runs
from judgeflow.options import DatasetTestOptions


def test(
    metric: File,
    dataset: File,
    /,
    *,
    also: Annotated[list[str] | None, Parameter(name="--metric")] = None,
    options: Flags[DatasetTestOptions] = DatasetTestOptions(),
    common: Flags[Common] = Common(),
) -> None:
    """Judge a dataset, and score the judge against its labels.

    Example: judgeflow test grounded.yaml labelled.csv --model gpt-5-mini

    Args:
        metric: A metric file, a saved metric or a preset.
        dataset: A CSV, TSV, JSON, JSONL, Parquet or xlsx file, as a path or URL, or a saved dataset.
        also: Another metric to test on the same rows; repeat it for more.
    """
    from judgeflow.judge.spec import judge_spec
    from judgeflow.metrics.load import load_metric

    store, metrics = common.open_store(), [metric, *(also or [])]
    # A mistake here should not have to wait for Prefect to start.
    for name in metrics:
        judge_spec(load_metric(name, store), options).pinned(store)
    flow, named = ("dataset_tests", {"metrics": metrics}) if also else ("dataset_test", {"metric": metric})
    with result_of(flow, store, dataset=dataset, options=options, **named) as result:
        show_runs(result if also else [result], common)
