"""A run's result as a Prefect artifact: the score, the confusion matrix and the worst rows."""

import logging

import numpy as np
import pyarrow.parquet as pq
from prefect.artifacts import create_markdown_artifact

from judgeflow.markdown import as_text, markdown_table
from judgeflow.runs.lookup import read_results
from judgeflow.runs.record import RunSummary
from judgeflow.runs.results import RESULTS
from judgeflow.runs.run import Run
from judgeflow.runs.wording import facts
from judgeflow.score.agreement import disagreement
from judgeflow.tasks.naming import artifact_key

WORST_ROWS = 10

log = logging.getLogger(__name__)


def attach_artifacts(run: Run, summary: RunSummary) -> None:
    sections = [f"# {as_text(summary.name)}", markdown_table(["Run", summary.run_id], facts(summary))]
    if summary.scorecard and (confusion := summary.scorecard.confusion):
        rows = ([label, *counts] for label, counts in zip(confusion.labels, confusion.counts, strict=True))
        sections += ["## Confusion matrix", markdown_table(["label ↓ verdict →", *confusion.labels], rows)]
    if summary.scorecard and (worst := _worst_rows(run)):
        sections += ["## Worst rows", markdown_table(["Row", "Label", "Verdict", "Explanation"], worst)]
    attach_markdown(artifact_key(summary.name, "score"), "\n\n".join(sections), f"Run {summary.run_id}")


def attach_markdown(key: str, markdown: str, description: str) -> None:
    try:
        create_markdown_artifact(markdown, key=key, description=description)
    # The work is done and stored, so a server's trouble must not fail it.
    except Exception as error:
        log.warning("The Prefect server did not take the artifact %s: %s", key, error)


def _worst_rows(run: Run) -> list[list[str]]:
    scale = run.spec.metric.scale
    table = read_results(run.store, run.id, ["row_id", "label", "value", "status"])
    distance = np.nan_to_num(disagreement(scale, table))
    worst = [index for index in np.argsort(-distance, kind="stable")[:WORST_ROWS].tolist() if distance[index] > 0]
    if not worst:
        return []
    said = _explanations(run, worst)
    return [
        [row["row_id"], scale.format(row["label"]), scale.format(row["value"]) or row["status"], said[position]]
        for row, position in zip(table.take(worst).to_pylist(), worst, strict=True)
    ]


def _explanations(run: Run, positions: list[int]) -> dict[int, str]:
    """A row group at a time, since all of a large run's explanations may not fit in memory."""
    found, first = dict[int, str](), 0
    with run.store.open(run.key(RESULTS)) as file:
        results = pq.ParquetFile(file)
        for index in range(results.num_row_groups):
            after = first + results.metadata.row_group(index).num_rows
            if inside := [position for position in positions if first <= position < after]:
                column = results.read_row_group(index, ["explanation"])["explanation"]
                found |= {position: column[position - first].as_py() or "" for position in inside}
            first = after
    return found
