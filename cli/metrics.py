"""judgeflow metrics"""

import json
import logging
import shlex
from typing import Annotated, Any

from cyclopts import Parameter

from judgeflow.cli.common import (
    Common,
    File,
    Flags,
    command_group,
    print_facts,
    print_json,
    print_table,
    say,
    shortened,
)
from judgeflow.metrics.catalogue import Entry, list_metrics
from judgeflow.metrics.check import prompt_warnings
from judgeflow.metrics.draft import Draft, write_draft
from judgeflow.metrics.load import load_metric, locate, read_metric
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.saved import save_metric, saved_versions
from judgeflow.schemas import FileKind, json_schema
from judgeflow.student.trainable import why_not_trainable

GROUPS = {"preset": "Presets", "file": "Project files", "saved": "Saved in the store"}
LONGEST_SUMMARY = 90

app = command_group("metrics", "List, show, create and save metrics.\n\nExample: judgeflow metrics list tool")
log = logging.getLogger(__name__)


@app.command(name="list", sort_key=0)
def list_(search: str = "", /, *, trainable: bool = False, common: Flags[Common] = Common()) -> None:
    """List the presets, the project's metric files and the saved metrics.

    Example: judgeflow metrics list documents

    Args:
        search: Words to look for in names, types and prompts.
        trainable: Only the metrics that a student can learn.
    """
    entries = list_metrics(common.open_store(), search)
    if trainable:
        entries = [entry for entry in entries if entry.metric and not why_not_trainable(entry.metric)]
    if common.as_json:
        print_json([_as_json(entry) for entry in entries])
        return
    for index, (group, title) in enumerate(GROUPS.items()):
        rows = [_as_row(entry) for entry in entries if entry.place.group == group]
        say("\n" * bool(index) + title + ("" if rows else ": none"), "bold")
        if rows:
            print_table(["Metric", "Output", "Shape", "Level", "Asks"], rows, spare=["Level", "Shape"])


@app.command(sort_key=1)
def show(metric: File, /, *, common: Flags[Common] = Common()) -> None:
    """Show a metric's definition and its past scores.

    Example: judgeflow metrics show faithfulness

    Args:
        metric: A metric file, a saved metric or a preset.
    """
    from judgeflow.cli.summary import score_cells
    from judgeflow.metrics.past import past_scores

    store = common.open_store()
    place = locate(metric, store)
    found = read_metric(place, store)
    runs, versions = past_scores(store, found.name), saved_versions(store, found.name)
    if common.as_json:
        more = {"saved_versions": versions, "warnings": prompt_warnings(found), "runs": runs}
        print_json({**found.model_dump(), **_as_json(Entry(place, found)), **more})
        return
    say(found.name, "bold")
    saved = ", ".join(f"{found.name}@{number}" for number in versions[-10:])
    print_facts(fact for fact in [*_facts(found), ("From", place.reference), ("Saved as", saved)] if fact[1])
    if found.prompt:
        say(f"\n{found.prompt.strip()}")
    if isinstance(found.labels, dict):
        say()
        print_facts((label, meaning or "") for label, meaning in found.labels.items())
    say("\nPast scores" + ("" if runs else ": none"), "bold")
    if runs:
        print_table(
            ["Run", "Version", "Dataset", "Judge", "Rows", "Failed", "Score", "95% interval"],
            (
                [
                    *(run.run_id, "this" if run.metric_version == found.version else run.metric_version),
                    *(run.dataset, run.model, f"{run.rows:,}", f"{run.failed:,}", *score_cells(run.score)),
                ]
                for run in runs
            ),
            spare=["Failed", "Rows", "Dataset", "95% interval"],
        )
    _warn(found)


@app.command(sort_key=2)
def new(
    name: str | None = None,
    /,
    *,
    start: Annotated[str | None, Parameter(name="--from")] = None,
    draft: Flags[Draft] = Draft(),
    common: Flags[Common] = Common(),
) -> None:
    """Write a metric file, from flags or from another metric.

    Example: judgeflow metrics new polite --shape output --prompt "True if the output is courteous."

    Args:
        name: The metric's name, or its file's path; made up when left out.
        start: A preset, a saved metric or a file to copy; other flags change the copy.
    """
    metric, path = write_draft(name, draft, start, common.open_store())
    warnings = _warn(metric)
    if common.as_json:
        print_json({"name": metric.name, "path": str(path), "warnings": warnings})
        return
    flags = [*(f"--{field} …" for field in metric.fields), *([] if metric.scorer or metric.model else ["--model …"])]
    say(f"Wrote {path}. Try it with: judgeflow try {shlex.quote(str(path))} {' '.join(flags)}")


@app.command(sort_key=3)
def save(metric: File, /, *, name: str | None = None, common: Flags[Common] = Common()) -> None:
    """Keep a metric in the store, as the next version of its name.

    Example: judgeflow metrics save polite.yaml

    Args:
        metric: A metric file, a saved metric or a preset.
        name: Another name to keep it under.
    """
    from judgeflow.yaml_files import checked

    store = common.open_store()
    # By its bare name, an edited file would lose to the version saved before.
    found = load_metric(locate(metric, store, files_first=True).reference, store)
    if name is not None:
        found = checked(Metric, {**dict(found), "name": name}, "--name")
    before, number = saved_versions(store, found.name), save_metric(store, found)
    reference, warnings = f"{found.name}@{number}", _warn(found)
    saved = {"name": found.name, "number": number, "reference": reference, "warnings": warnings}
    common.tell(saved, f"{reference} already holds this." if number in before else f"Saved as {reference}.")


@app.command(sort_key=4)
def check(metric: File, /, *, strict: bool = False, common: Flags[Common] = Common()) -> int:
    """Check that a metric loads, and look for weaknesses in its prompt.

    Example: judgeflow metrics check polite.yaml

    Args:
        metric: A metric file, a saved metric or a preset.
        strict: Exit with 1 if there is a warning.
    """
    found = load_metric(metric, common.open_store())
    warnings = prompt_warnings(found)
    text = "\n".join(warnings) or f"{found.name} loads, and the check has no warnings."
    common.tell({"name": found.name, "warnings": warnings}, text)
    return int(strict and bool(warnings))


@app.command(sort_key=5)
def schema(kind: FileKind = "metric", /, *, common: Flags[Common] = Common()) -> None:
    """Print the JSON Schema of metric files, suites or judgeflow.yaml, for an editor.

    Example: judgeflow metrics schema suite > suite.schema.json

    Args:
        kind: The kind of file.
    """
    say(json.dumps(json_schema(kind), indent=2))


def _warn(metric: Metric) -> list[str]:
    warnings = prompt_warnings(metric)
    for warning in warnings:
        log.warning("%s", warning)
    return warnings


def _facts(metric: Metric) -> list[tuple[str, str | None]]:
    refusal = why_not_trainable(metric)
    return [
        ("Asks", metric.description),
        ("Output", f"{metric.output}: {metric.scale.allowed}"),
        ("Level", metric.level),
        ("Shape", f"{metric.shape}: {', '.join(metric.fields)}"),
        ("Scorer", metric.scorer),
        ("Inputs", ", ".join(part.name for part in metric.inputs)),
        ("Model", metric.model),
        ("Judges", str(metric.judges) if metric.judges > 1 else None),
        ("Trainable", f"No. {refusal}" if refusal else "Yes"),
        ("Version", metric.version),
    ]


def _as_row(entry: Entry) -> list[str]:
    name = entry.place.name if entry.place.group == "preset" else entry.place.reference
    if not (metric := entry.metric):
        return [name, "", "", "", f"Does not load: {str(entry.problem).removeprefix(name).lstrip(':, ')}"]
    asks = " ".join((metric.description or metric.prompt or str(metric.scorer)).split())
    asks = shortened(asks, LONGEST_SUMMARY)
    return [name, metric.output, metric.shape, metric.level, f"Code. {asks}" if metric.scorer else asks]


def _as_json(entry: Entry) -> dict[str, Any]:
    place, metric = entry.place, entry.metric
    listed = {"name": place.name, "group": place.group, "metric": place.reference, "problem": entry.problem}
    if not metric:
        return listed
    keys = metric.model_dump(include={"name", "description", "output", "level", "shape", "scorer"})
    return {**listed, **keys, "version": metric.version, "trainable": not why_not_trainable(metric)}
