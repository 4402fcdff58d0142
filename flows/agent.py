"""Evaluate an agent: snapshot the cases → call the agent and judge its answers → record each metric → report."""

from prefect import flow
from prefect.runtime import flow_run

from judgeflow.agent.evaluation import open_evaluation
from judgeflow.agent.options import AgentOptions
from judgeflow.agent.summary import AgentSummary, gate_failure, judge_failure
from judgeflow.errors import GATE_MISSED, CutShort, unless_short
from judgeflow.flows.scheduled import is_deployed
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.agent import call_and_judge_task, record_metrics_task, report_evaluation_task, snapshot_cases_task


def _run_name() -> str:
    options = AgentOptions.model_validate(flow_run.parameters["options"])
    return options.name or options.agent_name or f"answers of {options.answers}"


@flow(name="evaluate-agent", flow_run_name=_run_name, persist_result=False)
def evaluate_agent(options: AgentOptions, cases: str | None = None, store: str = DEFAULT_STORE) -> AgentSummary:
    """Run an agent on test cases, and find those that need attention.

    Args:
        options: The agent, the judge and the thresholds.
        cases: A file of Prompt,Answer rows; the selected cases when unset.
        store: Where cases and runs are kept.
    """
    kept = Store(store)
    if is_deployed():
        options = options.model_copy(update={"fresh": True})
    plan = snapshot_cases_task(cases, options, kept)
    with open_evaluation(plan, kept) as (run, agent):
        marking = call_and_judge_task(run, plan, agent)
        summary = report_evaluation_task(run, plan, marking, record_metrics_task(run, plan, marking))
    return unless_short(summary, [(GATE_MISSED, gate_failure(summary)), (CutShort.exit_code, judge_failure(summary))])
