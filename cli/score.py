"""judgeflow score"""

from judgeflow.cli.common import Common, File, Flags
from judgeflow.cli.summary import result_of, show_runs
from judgeflow.errors import InputError
from judgeflow.options import ScoreOptions


def score(
    metric_or_run: File,
    dataset: File | None = None,
    /,
    *,
    values: str | None = None,
    options: Flags[ScoreOptions] = ScoreOptions(),
    common: Flags[Common] = Common(),
) -> None:
    """Score verdicts made elsewhere, or rescore a run against corrected labels. It makes no calls.

    Example: judgeflow score grounded.yaml labelled.csv --values gpt4

    Example: judgeflow score latest corrections.csv

    Args:
        metric_or_run: A metric, with --values; otherwise a run.
        dataset: The table. For a run, its corrected labels; its own dataset is read again if this is left out.
        values: The column that holds the verdicts.
    """
    from judgeflow.runs.lookup import find_run

    store = common.open_store()
    if values and not dataset:
        raise InputError("--values needs a table: judgeflow score METRIC DATASET --values COLUMN.")
    if values:
        flow, parameters = "score_verdicts", {"metric": metric_or_run, "dataset": dataset, "values": values}
    else:
        try:
            flow, parameters = "rescore_run", {"run": find_run(store, metric_or_run), "labels": dataset}
        except InputError as error:
            raise InputError(f"{error} To score a column of verdicts by a metric, name it with --values.") from None
    with result_of(flow, store, options=options, **parameters) as summary:
        show_runs([summary], common)
