"""judgeflow agent"""

import logging

from judgeflow.agent.options import NO_AGENT, AgentOptions
from judgeflow.agent.summary import (
    METRIC_HEADER,
    as_evaluation,
    evaluation_facts,
    list_evaluations,
    metric_lines,
)
from judgeflow.cli.common import (
    Common,
    Count,
    File,
    Flags,
    command_group,
    local_time,
    print_facts,
    print_json,
    print_table,
    say,
    shortened,
)
from judgeflow.cli.summary import print_places, print_title, result_of
from judgeflow.errors import InputError
from judgeflow.runs.record import RunSummary
from judgeflow.store import Store

STATUSES = {"running": "In progress", "completed": "Completed", "incomplete": "Completed"}
CASES_SHOWN = 5
LINE_CHARACTERS = 200

app = command_group(
    "agent", "Evaluate an agent on test cases.\n\nExample: judgeflow agent run cases.csv --agent bot:answer"
)


@app.command(sort_key=0)
def run(
    cases: File | None = None, /, *, options: Flags[AgentOptions | None] = None, common: Flags[Common] = Common()
) -> None:
    """Run an agent on test cases, and find those that need attention.

    Example: judgeflow agent run cases.csv --agent my_agent:answer --model gpt-5-mini

    Args:
        cases: A file of Prompt,Answer rows. Default: the selected cases (see `judgeflow cases`).
    """

    if options is None:
        raise InputError(NO_AGENT)
    store = common.open_store()
    _refuse_mistakes(cases, options, store)
    with result_of("evaluate_agent", store, cases=cases, options=options) as summary:
        print_json(summary) if common.as_json else print_evaluation(summary, store)


def _refuse_mistakes(cases: str | None, options: AgentOptions, store: Store) -> None:
    """A mistake should not have to wait for Prefect to start. The flow reads all this again, and gives the warnings."""
    from judgeflow.agent.checks import plan_checks
    from judgeflow.agent.plan import choose_cases

    logging.disable(logging.WARNING)
    try:
        if not options.answers:
            choose_cases(cases, options, store)
        plan_checks(options, store)
    finally:
        logging.disable(logging.NOTSET)


@app.command(name="list", sort_key=1)
def list_(*, limit: Count = 20, common: Flags[Common] = Common()) -> None:
    """List the evaluations, newest first.

    Example: judgeflow agent list

    Args:
        limit: The most to list.
    """
    evaluations = list_evaluations(common.open_store(), limit)
    if common.as_json:
        print_json(evaluations)
    elif not evaluations:
        say("No evaluations yet. Start one with `judgeflow agent run`.")
    else:
        print_table(
            ["Run", "Date", "Status", "Tests", "Needs attention", "Run by", "Name"],
            (
                [
                    each.run_id,
                    local_time(each.started_at),
                    STATUSES.get(each.status, "Error"),
                    f"{each.cases:,}",
                    f"{each.needs_attention:,}" if each.results else "",
                    each.started_by,
                    each.name,
                ]
                for each in evaluations
            ),
            spare=["Name", "Run by"],
        )


def print_evaluation(stored: RunSummary, store: Store) -> None:
    from judgeflow.agent.results import attention_lines

    summary = as_evaluation(stored)
    print_title(summary)
    print_facts(evaluation_facts(summary))
    say()
    print_table(METRIC_HEADER, metric_lines(summary), spare=["N/A", "Answers"])
    if attention := attention_lines(store, summary.run_id):
        say("\nNeeds attention" + (f" (the first {CASES_SHOWN})" if len(attention) > CASES_SHOWN else ""), "bold")
        for line in attention[:CASES_SHOWN]:
            say(f"- {shortened(line, LINE_CHARACTERS)}")
    print_places(summary, ("Reason", summary.reason))
