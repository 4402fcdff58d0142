"""The steps of tuning, as tasks."""

from judgeflow.judge.spec import JudgeSpec, Voter
from judgeflow.markdown import as_text, markdown_table
from judgeflow.runs.record import RunSummary
from judgeflow.runs.run import Run
from judgeflow.store import Store
from judgeflow.tasks.artifacts import attach_markdown
from judgeflow.tasks.naming import artifact_key
from judgeflow.tasks.steps import step
from judgeflow.tune.options import TuneOptions
from judgeflow.tune.plan import Plan
from judgeflow.tune.record import TuneSummary
from judgeflow.tune.tuning import Found, conclude_tuning, search_prompts
from judgeflow.tune.wording import tuning_facts
from judgeflow.validate.snapshot import Snapshot


@step
def split_task(store: Store, spec: JudgeSpec, proposer: Voter, snapshot: Snapshot, options: TuneOptions) -> Plan:
    return Plan(store, spec, proposer, snapshot, options)


@step
def search_prompts_task(run: Run, plan: Plan) -> Found:
    return search_prompts(run, plan)


@step
def compare_and_keep_task(run: Run, plan: Plan, found: Found, held_out: list[RunSummary]) -> TuneSummary:
    summary = conclude_tuning(run, plan, found, held_out)
    sections = [f"# Tuning {as_text(summary.name)}", markdown_table(["Run", run.id], tuning_facts(summary))]
    # An indented block, which no text in the diff can close.
    sections.append("\n".join(f"    {line}" for line in summary.diff.splitlines()))
    attach_markdown(artifact_key(summary.name, "tuning"), "\n\n".join(sections), f"Run {run.id}")
    return summary
