"""Distil a judge: validate both sets → keep them apart → the teacher labels → train → test → report."""

from prefect import flow

from judgeflow.flows.judging import judge_and_report
from judgeflow.judge.spec import JudgeSpec
from judgeflow.metrics.load import load_metric
from judgeflow.runs.pipeline import dry_run
from judgeflow.runs.record import RunSummary
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.student.options import DistillOptions
from judgeflow.student.teacher import plan_teacher
from judgeflow.tasks.distill import (
    fetch_encoder_task,
    report_student_task,
    separate_task,
    take_labels_task,
    train_task,
    validate_dataset_task,
    validate_logs_task,
)
from judgeflow.tasks.naming import run_name


@flow(name="distill", flow_run_name=run_name("{name} from {metric}"), persist_result=False)
def distill(
    metric: str,
    name: str,
    train: str | None = None,
    test: str | None = None,
    options: DistillOptions = DistillOptions(),
    store: str = DEFAULT_STORE,
) -> RunSummary:
    """Train a small student of a judge, and score it on rows that it has not seen.

    Args:
        metric: A metric file, a saved metric or a preset.
        name: What to call the student.
        train: The training rows; the teacher labels those that have no label. Leave it out to train on logs.
        test: The test rows; a fifth of the training rows when left out.
        options: Who teaches, and how the rows are read.
        store: Where runs and students are kept.
    """
    kept = Store(store)
    loaded = load_metric(metric, kept)
    teacher = plan_teacher(loaded, name, train, options)
    if selection := options.selection:
        training = validate_logs_task(selection, loaded, options, kept)
    else:
        training = validate_dataset_task(str(train), loaded, options, kept)
    testing = validate_dataset_task(test, loaded, options, kept) if test else None
    sets = separate_task(kept, loaded, training, testing, teacher, options.seed)
    if options.dry_run:
        rows = sets.for_teacher(kept) if teacher else training
        return dry_run(kept, teacher or JudgeSpec(metric=loaded, voters=()), rows, options, "distill")
    # Before the teacher, so that no call is paid for if the encoder cannot be had.
    encoder = fetch_encoder_task(options.encoder)
    taught = None
    if teacher:
        taught = judge_and_report(kept, teacher, sets.for_teacher(kept), options, kind="teach")
        take_labels_task(kept, sets, taught, options.max_failed)
    return report_student_task(kept, train_task(sets, encoder), name, options.encoder, taught)
