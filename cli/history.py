"""judgeflow runs history"""

from judgeflow.cli.common import Common, Count, File, Flags, print_facts, print_json, print_table, say
from judgeflow.runs.wording import SCORE_NAMES, figure


def history(
    metric: File,
    /,
    *,
    dataset: File | None = None,
    limit: Count = 100,
    common: Flags[Common] = Common(),
) -> None:
    """Show a metric's score over time, with changes of prompt and model marked.

    Example: judgeflow runs history grounded

    Args:
        metric: The metric's name or file.
        dataset: Only the runs on this file or saved dataset.
        limit: The most runs to show, counting back from the latest.
    """
    from judgeflow.compare.history import history_of
    from judgeflow.compare.wording import change_text

    found = history_of(metric, store=common.open_store(), dataset=dataset, limit=limit)
    if common.as_json:
        print_json(found)
        return
    say(found.metric, "bold")
    print_table(
        ["Run", SCORE_NAMES[found.runs[-1].score.name], "95% interval", "Rows", "Failed", "Judge", "What changed"],
        (
            [
                run.run_id,
                figure(run.score.value),
                f"{figure(run.score.low)} to {figure(run.score.high)}",
                f"{run.score.rows:,}",
                f"{run.failed:,}",
                run.model,
                "; ".join(map(change_text, run.changes)),
            ]
            for run in found.runs
        ),
        spare=["Failed", "Rows", "Judge"],
    )
    if any(run.failed for run in found.runs):
        say("Failed rows count as wrong.")
    if found.report:
        say()
        print_facts([("Report", found.report)])
