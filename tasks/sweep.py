"""The last step of a sweep, as a task."""

from collections.abc import Sequence

from judgeflow.compare.sweep import Attempt, conclude_sweep
from judgeflow.compare.sweep_options import SweepOptions
from judgeflow.compare.sweep_result import SweepSummary
from judgeflow.markdown import as_text, markdown_table
from judgeflow.store import Store
from judgeflow.tasks.artifacts import attach_markdown
from judgeflow.tasks.naming import artifact_key
from judgeflow.tasks.steps import step


@step
def rank_task(store: Store, attempts: Sequence[Attempt], options: SweepOptions, plan: str) -> SweepSummary:
    summary = conclude_sweep(store, attempts, options, plan)
    if summary.run_id:
        sections = [f"# {as_text(summary.name)}", as_text(summary.conclusion), markdown_table(*summary.table())]
        attach_markdown(artifact_key(summary.name, "sweep"), "\n\n".join(sections), f"Run {summary.run_id}")
    return summary
