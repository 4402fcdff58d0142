"""judgeflow sweep"""

from judgeflow.cli.common import Common, File, Flags, print_facts, print_json, print_table, say
from judgeflow.cli.summary import print_places, print_title, result_of
from judgeflow.compare.sweep_options import SweepOptions, candidates
from judgeflow.compare.sweep_result import SweepSummary
from judgeflow.runs.wording import spend_text


def sweep(
    metric: File, dataset: File, /, *, options: Flags[SweepOptions] = SweepOptions(), common: Flags[Common] = Common()
) -> None:
    """Try several models, prompts and numbers of judges, and name the cheapest that is about as good as the best.

    Example: judgeflow sweep grounded.yaml labelled.csv --model gpt-5-mini --model gpt-5 --judges 1,3

    Args:
        metric: A metric file, a saved metric or a preset.
        dataset: A labelled table, as a path or URL, or a saved dataset.
    """

    store = common.open_store()
    # A mistake here should not have to wait for Prefect to start.
    candidates(metric, options, store)
    with result_of("sweep", store, metric=metric, dataset=dataset, options=options) as summary:
        print_json(summary) if common.as_json else print_sweep(summary)


def print_sweep(summary: SweepSummary) -> None:
    print_title(summary)
    same = ["Prompt"] if len({setup.prompt for setup in summary.setups}) == 1 else []
    print_table(*summary.table(), spare=[*same, "Against best", "Latency", "Failed", "95% interval"])
    say()
    say(summary.conclusion)
    print_facts([("Cost", spend_text(summary.usage))])
    print_places(summary)
