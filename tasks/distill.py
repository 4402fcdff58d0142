"""The steps of a distillation, as tasks."""

from functools import partial

from judgeflow.errors import CutShort
from judgeflow.judge.spec import STUDENT, JudgeSpec, Voter
from judgeflow.logs.options import Selection
from judgeflow.markdown import as_text, markdown_table
from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions
from judgeflow.runs.gate import too_many_failed
from judgeflow.runs.lookup import read_results
from judgeflow.runs.pipeline import record_outcomes
from judgeflow.runs.record import RunSummary
from judgeflow.store import Store
from judgeflow.student.distillation import Student
from judgeflow.student.encoder import Encoder
from judgeflow.student.encoder_download import fetch_encoder
from judgeflow.student.sets import Sets
from judgeflow.student.sources import dataset_rows, log_rows
from judgeflow.tasks.artifacts import attach_markdown
from judgeflow.tasks.naming import artifact_key
from judgeflow.tasks.steps import step
from judgeflow.validate.snapshot import Snapshot


@step
def fetch_encoder_task(name: str) -> Encoder:
    return fetch_encoder(name)


@step
def validate_dataset_task(dataset: str, metric: Metric, options: DatasetOptions, store: Store) -> Snapshot:
    return dataset_rows(dataset, metric, options, store)


@step
def validate_logs_task(selection: Selection, metric: Metric, options: DatasetOptions, store: Store) -> Snapshot:
    return log_rows(selection, metric, options, store)


@step
def separate_task(
    store: Store, metric: Metric, train: Snapshot, test: Snapshot | None, teacher: JudgeSpec | None, seed: int
) -> Sets:
    sets = Sets(store, metric, train, test, seed)
    sets.settle(teacher.model if teacher else None)
    return sets


@step
def take_labels_task(store: Store, sets: Sets, taught: RunSummary, max_failed: float) -> None:
    if problem := too_many_failed(taught, max_failed):
        raise CutShort(
            f"The teacher fell short in run {taught.run_id}: {problem} {taught.failure_example} "
            "Repeat the command with --reuse to ask again for those rows alone."
        )
    sets.learn_from(read_results(store, taught.run_id, ["value"])["value"])


@step
def train_task(sets: Sets, encoder: Encoder) -> Student:
    sets.advise()
    return Student(sets, encoder)


@step
def report_student_task(
    store: Store, student: Student, name: str, encoder: str, taught: RunSummary | None
) -> RunSummary:
    sets = student.sets
    summary = record_outcomes(
        store,
        JudgeSpec(metric=sets.metric, voters=(Voter(model=STUDENT + name),)),
        sets.snapshot(store, sets.test, sets.test_origin.source),
        student.outcomes(),
        kind="distill",
        parent=taught.run_id if taught else None,
        extend=partial(student.keep, name=name, encoder_name=encoder, taught=taught),
    )
    card = summary.details["student"]
    tables = markdown_table(card["header"], card["table"]), markdown_table(["Run", summary.run_id], card["facts"])
    verdict = as_text(card["refusal"] or "It can be registered.")
    attach_markdown(artifact_key(name, "student"), "\n\n".join([*tables, verdict]), f"Run {summary.run_id}")
    return summary
