"""judgeflow tune"""

from judgeflow.cli.common import Common, File, Flags, print_facts, print_json, say
from judgeflow.cli.summary import exit_code, print_places
from judgeflow.runs.lookup import load_summary
from judgeflow.tune.options import TuneOptions
from judgeflow.tune.record import TuneSummary
from judgeflow.tune.wording import tuning_facts

DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def tune(
    metric: File, dataset: File, /, *, options: Flags[TuneOptions] = TuneOptions(), common: Flags[Common] = Common()
) -> int:
    """Improve a judge's prompt from its mistakes, and check the gain on rows that played no part.

    Example: judgeflow tune grounded.yaml labelled.csv --model gpt-5-mini --feedback grounded-corrections.csv

    Args:
        metric: A metric file, a saved metric or a preset. It is left as it is.
        dataset: A labelled table, as a path or URL, or a saved dataset.
    """
    from judgeflow.flows.launch import run_flow
    from judgeflow.metrics.load import load_metric
    from judgeflow.tune.models import tuning_models

    store = common.open_store()
    # A mistake here should not have to wait for Prefect to start.
    tuning_models(load_metric(metric, store), options)
    summary: TuneSummary = run_flow("tune", store, metric=metric, dataset=dataset, options=options)
    if common.as_json:
        print_json(summary)
    else:
        print_tuning(summary)
    return exit_code([load_summary(store, run_id) for run_id in summary.held_out_runs], options.max_failed)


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
