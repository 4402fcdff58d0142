"""judgeflow tune"""

from judgeflow.cli.common import Common, File, Flags, print_facts, print_json, say
from judgeflow.cli.summary import print_places, result_of
from judgeflow.tune.options import TuneOptions
from judgeflow.tune.record import TuneSummary
from judgeflow.tune.wording import tuning_facts

DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def tune(
    metric: File, dataset: File, /, *, options: Flags[TuneOptions] = TuneOptions(), common: Flags[Common] = Common()
) -> None:
    """Improve a judge's prompt from its mistakes, and check the gain on rows that played no part.

    Example: judgeflow tune grounded.yaml labelled.csv --model gpt-5-mini --feedback grounded-corrections.csv

    Args:
        metric: A metric file, a saved metric or a preset. It is left as it is.
        dataset: A labelled table, as a path or URL, or a saved dataset.
    """
    from judgeflow.metrics.load import load_metric
    from judgeflow.tune.models import tuning_models

    store = common.open_store()
    # A mistake here should not have to wait for Prefect to start.
    tuning_models(load_metric(metric, store), options)
    with result_of("tune", store, metric=metric, dataset=dataset, options=options) as summary:
        print_json(summary) if common.as_json else print_tuning(summary)


def print_tuning(summary: TuneSummary) -> None:
    say(f"Tuning {summary.name} on {summary.dataset}", "bold")
    if summary.diff:
        say()
        for line in summary.diff.splitlines():
            say(line, DIFF_STYLES.get(line[:1]))
        say()
    print_facts(tuning_facts(summary))
    saved = " (saved; give that name wherever a command takes METRIC)" if summary.recommended else ""
    print_places(summary, ("Metric", summary.metric and summary.metric + saved))
