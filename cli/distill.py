"""judgeflow distill"""

import shlex
from typing import Any

from judgeflow.cli.common import Common, File, Flags, print_facts, print_table, say
from judgeflow.cli.summary import print_places, show_runs
from judgeflow.student.options import DistillOptions


def distill(
    metric: File,
    /,
    *,
    name: str,
    train: File | None = None,
    test: File | None = None,
    options: Flags[DistillOptions] = DistillOptions(),
    common: Flags[Common] = Common(),
) -> int:
    """Train a small student of a judge on the CPU, and score it on rows that it has not seen.

    Example: judgeflow distill topic.yaml --train train.csv --test test.csv --name topic

    With a judge model, that model is the teacher: it labels the rows that have no label, and is scored too.

    Args:
        metric: A metric file, a saved metric or a preset.
        name: What to call the student.
        train: The training rows: a table or a saved dataset. Or use --logs.
        test: The test rows; a fifth of the training rows when left out.
    """
    from judgeflow.flows.launch import run_flow
    from judgeflow.metrics.load import load_metric
    from judgeflow.student.teacher import plan_teacher

    store = common.open_store()
    # A mistake here should not have to wait for Prefect to start.
    plan_teacher(load_metric(metric, store), name, train, options)
    given = {"metric": metric, "name": name, "train": train, "test": test, "options": options}
    summary = run_flow("distill", store, **given)
    if common.as_json or options.dry_run:
        show_runs([summary], common)
        return 0
    card = summary.details["student"]
    print_card(card)
    print_places(summary)
    say()
    if card["refusal"]:
        say(f"It cannot be registered. {card['refusal']}", "yellow")
    else:
        where = ["--store", store.url] if common.store else []
        say(f"To use it: {shlex.join(['judgeflow', 'register', name, *where])}")
    return 0


def print_card(card: dict[str, Any]) -> None:
    """`card` is what `Card.described` gives."""
    print_table(card["header"], card["table"], spare=["Rows a second", "Calibration error", "AUC"])
    say()
    print_facts(card["facts"])
