"""judgeflow agent"""

import logging
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from judgeflow.agent.options import NO_AGENT, AgentOptions
from judgeflow.cli.common import (
    Common,
    File,
    Flags,
    command_group,
    local_time,
    print_facts,
    print_json,
    print_table,
    say,
)
from judgeflow.errors import InputError
from judgeflow.store import Store

if TYPE_CHECKING:
    from judgeflow.runs.record import RunSummary

STATUSES = {"running": "In progress", "completed": "Completed", "incomplete": "Completed"}
CASES_SHOWN = 5
LINE_CHARACTERS = 200

app = command_group(
    "agent", "Evaluate an agent on test cases.\n\nExample: judgeflow agent run cases.csv --agent bot:answer"
)
log = logging.getLogger(__name__)


@app.command(sort_key=0)
def run(
    cases: File | None = None, /, *, options: Flags[AgentOptions | None] = None, common: Flags[Common] = Common()
) -> int:
    """Run an agent on test cases, and find those that need attention.

    Example: judgeflow agent run cases.csv --agent my_agent:answer --model gpt-5-mini

    Args:
        cases: A file of Prompt,Answer rows. Default: the selected cases (see `judgeflow cases`).
    """
    from judgeflow.agent.summary import gate_failure, judge_failure
    from judgeflow.flows.launch import run_flow

    if options is None:
        raise InputError(NO_AGENT)
    store = common.open_store()
    _refuse_mistakes(cases, options, store)
    summary = run_flow("evaluate_agent", store, cases=cases, options=options)
    if common.as_json:
        print_json(summary)
    else:
        from judgeflow.agent.results import attention_lines

        print_evaluation(summary, attention_lines(store, summary.run_id))
    problems = {1: gate_failure(summary), 3: judge_failure(summary)}
    for problem in filter(None, problems.values()):
        log.error("%s", problem)
    return max((code for code, problem in problems.items() if problem), default=0)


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
def list_evaluations(
    *, limit: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 20, common: Flags[Common] = Common()
) -> None:
    """List the evaluations, newest first.

    Example: judgeflow agent list

    Args:
        limit: The most to list.
    """
    from judgeflow.agent import summary

    evaluations = summary.list_evaluations(common.open_store(), limit)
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
        )


def print_evaluation(stored: "RunSummary", attention: list[str] | None = None) -> None:
    from judgeflow.agent.summary import METRIC_HEADER, as_evaluation, evaluation_facts, metric_lines

    summary = as_evaluation(stored)
    say(f"{summary.name} on {summary.dataset}" if summary.dataset else summary.name, "bold")
    if summary.results:
        print_facts(evaluation_facts(summary))
        say()
        print_table(METRIC_HEADER, metric_lines(summary))
        say()
    if attention:
        say("Needs attention" + (f" (the first {CASES_SHOWN})" if len(attention) > CASES_SHOWN else ""), "bold")
        for line in attention[:CASES_SHOWN]:
            say(f"- {line[:LINE_CHARACTERS]}{'…' if len(line) > LINE_CHARACTERS else ''}")
        say()
    places = {"Run": f"{summary.run_id} ({summary.status})", "Reason": summary.reason}
    places |= {"Results": summary.results, "Report": summary.report}
    print_facts((heading, place) for heading, place in places.items() if place)
