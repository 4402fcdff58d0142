"""Try a metric on one example from a form: judge → show."""

from prefect import flow

from judgeflow.errors import CutShort
from judgeflow.judge.by_hand import Trial, try_example
from judgeflow.judge.example import Example
from judgeflow.markdown import markdown_table
from judgeflow.metrics.load import load_metric
from judgeflow.options import JudgeOptions
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.artifacts import attach_markdown
from judgeflow.tasks.naming import artifact_key, run_name


@flow(name="try-metric", flow_run_name=run_name("try {metric}"), persist_result=False)
def try_metric(
    metric: str, example: Example, options: JudgeOptions = JudgeOptions(), store: str = DEFAULT_STORE
) -> Trial:
    """Judge one example. The value and the explanation appear as an artifact.

    Args:
        metric: A metric file, a saved metric or a preset.
        example: The fields that the metric reads.
        options: Who judges.
        store: Where saved metrics are kept.
    """
    kept = Store(store)
    found = load_metric(metric, kept)
    trial = try_example(found, example, options, kept)
    table = markdown_table(["Metric", found.name], trial.facts(found.scale))
    attach_markdown(artifact_key(found.name, "try"), table, "One example")
    if trial.failed:
        raise CutShort(f"No verdict ({trial.status}): {trial.reason}")
    return trial
