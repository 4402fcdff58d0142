"""Get a run from its flow, and print it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from judgeflow.cli.common import Common, print_facts, print_json, print_table, say
from judgeflow.errors import FellShort
from judgeflow.runs.record import RunSummary
from judgeflow.runs.wording import facts, figure
from judgeflow.score.scorecard import Score, Scorecard
from judgeflow.store import Store

MOST_LABELS = 12


def print_summary(summary: RunSummary, more: Sequence[tuple[str, str | None]] = ()) -> None:
    """`more` holds the job's own facts."""
    print_title(summary)
    print_facts([*facts(summary), *more])
    if summary.scorecard and summary.scorecard.per_label:
        say()
        _print_labels(summary.scorecard)
    print_places(summary)


def print_title(summary: RunSummary) -> None:
    say(f"{summary.name} on {summary.dataset}" if summary.dataset else summary.name, "bold")


def print_places(summary: RunSummary, *more: tuple[str, str | None]) -> None:
    """What every run ends with. A dry run has none of it."""
    if summary.run_id:
        say()
        run = ("Run", f"{summary.run_id} ({summary.status})")
        print_facts([run, *more, ("Results", summary.results), ("Report", summary.report)])


def show_runs(summaries: Sequence[RunSummary], common: Common) -> None:
    """With --json, one run is an object and several are a list."""
    if common.as_json:
        print_json(summaries[0] if len(summaries) == 1 else summaries)
        return
    for index, summary in enumerate(summaries):
        if index:
            say()
        print_summary(summary)


@contextmanager
def result_of(flow: str, store: Store, **parameters: Any) -> Iterator[Any]:
    """Run a flow. One that fell short still has a result to show, before it ends the command."""
    from judgeflow.flows.launch import run_flow

    try:
        result = run_flow(flow, store, **parameters)
    except FellShort as short:
        yield short.result
        raise
    yield result


def score_cells(score: Score | None) -> tuple[str, str]:
    """A score and its interval, as short as a list of runs needs them."""
    if not score:
        return "", ""
    interval = "" if score.low is None else f"{figure(score.low)} to {figure(score.high)}"
    return f"{'RMSE' if score.name == 'rmse' else 'F1'} {figure(score.value)}", interval


def _print_labels(card: Scorecard) -> None:
    """Each label's figures and, where they fit, how its rows were judged."""
    shown, confusion = card.per_label, card.confusion
    if len(shown) > MOST_LABELS:
        shown = sorted(shown, key=lambda label: label.f1 or 0)[:MOST_LABELS]
    verdicts = confusion.labels if confusion and len(confusion.labels) <= 5 else []
    counts = dict(zip(verdicts, confusion.counts, strict=True)) if confusion and verdicts else {}
    print_table(
        ["Label", "Precision", "Recall", "F1", "Rows", *(f"→ {verdict}" for verdict in verdicts)],
        (
            [row.label, figure(row.precision), figure(row.recall), figure(row.f1), f"{row.support:,}"]
            + [f"{count:,}" for count in counts.get(row.label, [0] * len(verdicts))]
            for row in shown
        ),
    )
    if len(shown) < len(card.per_label):
        say(f"These are the weakest of {len(card.per_label)} labels; the report has them all.")
