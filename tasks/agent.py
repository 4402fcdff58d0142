"""The steps of an agent evaluation, as tasks."""

from judgeflow.agent.attempt import Agent
from judgeflow.agent.evaluation import call_and_judge, plan_evaluation, publish_evaluation
from judgeflow.agent.marking import Marking
from judgeflow.agent.metric_runs import record_metric
from judgeflow.agent.options import AgentOptions
from judgeflow.agent.plan import Plan
from judgeflow.agent.results import attention_lines
from judgeflow.agent.summary import METRIC_HEADER, AgentSummary, evaluation_facts, metric_lines
from judgeflow.markdown import as_text, markdown_table
from judgeflow.runs.run import Run
from judgeflow.store import Store
from judgeflow.tasks.artifacts import WORST_ROWS, attach_markdown
from judgeflow.tasks.naming import artifact_key
from judgeflow.tasks.steps import step


@step
def snapshot_cases_task(cases: str | None, options: AgentOptions, store: Store) -> Plan:
    return plan_evaluation(cases, options, store)


@step
def call_and_judge_task(run: Run, plan: Plan, agent: Agent | None) -> Marking:
    return call_and_judge(run, plan, agent)


@step
def record_metrics_task(run: Run, plan: Plan, marking: Marking) -> dict[str, str]:
    return {check.name: run_id for check in plan.checks if (run_id := record_metric(run, plan, marking, check))}


@step
def report_evaluation_task(run: Run, plan: Plan, marking: Marking, metric_runs: dict[str, str]) -> AgentSummary:
    summary = publish_evaluation(run, plan, marking, metric_runs)
    sections = [
        f"# {as_text(summary.name)}",
        markdown_table(["Run", run.id], evaluation_facts(summary)),
        markdown_table(METRIC_HEADER, metric_lines(summary)),
    ]
    if lines := attention_lines(run.store, run.id)[:WORST_ROWS]:
        sections.append(markdown_table(["Needs attention"], [[line] for line in lines]))
    attach_markdown(artifact_key(summary.name, "evaluation"), "\n\n".join(sections), f"Run {run.id}")
    return summary
