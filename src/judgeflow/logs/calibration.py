"""Correct a rate with the error rates that a dataset test measured, by Rogan-Gladen."""

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.errors import InputError
from judgeflow.judge.spec import JudgeSpec
from judgeflow.logs.findings import Correction
from judgeflow.logs.outcomes import Numbers, as_numbers
from judgeflow.runs.learnt import learnt_rows
from judgeflow.runs.lookup import find_run, load_manifest, load_summary, read_results
from judgeflow.runs.record import RunSummary
from judgeflow.score.rates import rogan_gladen_estimate
from judgeflow.store import Store


def find_calibration(store: Store, name: str, spec: JudgeSpec) -> RunSummary:
    """The named run, if it measured this very judge."""
    run_id = find_run(store, name)
    test, tested = load_summary(store, run_id), load_manifest(store, run_id).spec
    remedy = "Run `judgeflow test` with this metric and model on labelled rows, and name that run with --calibration."
    if tested is None or test.scorecard is None:
        raise InputError(f"The run {run_id} has no score, so it says nothing of the judge's errors. {remedy}")
    if test.metric_version != spec.metric.version:
        raise InputError(
            f"The run {run_id} tested {test.name} at version {test.metric_version}, and this is {spec.metric.name} at "
            f"version {spec.metric.version}. {remedy}"
        )
    if _judge_in_words(tested) != _judge_in_words(spec):
        raise InputError(
            f"The run {run_id} was judged by {_judge_in_words(tested)}, not {_judge_in_words(spec)}. {remedy}"
        )
    return test


def _judge_in_words(spec: JudgeSpec) -> str:
    settings = {
        "judges": len(spec.voters) if len(spec.voters) > 1 else None,
        "temperature": spec.temperature,
        "reasoning effort": spec.reasoning_effort,
        "cascade": spec.cascade and spec.cascade.student,
    }
    words = [spec.model or "another tool", *map(_judge_in_words, spec.parts)]
    return ", ".join([*words, *(f"{name} {value}" for name, value in settings.items() if value is not None)])


def rogan_gladen_correction(
    store: Store, test: RunSummary, spec: JudgeSpec, run: RunSummary, groups: pa.ChunkedArray, verdicts: Numbers
) -> Correction:
    metric, scale = spec.metric, spec.metric.scale
    if scale.is_numeric or (scale.output == "categorical" and len(scale.labels) > 2):
        return _declined(
            f"It corrects a choice between two outcomes, and {metric.name} has more. Label a sample instead."
        )
    if test.served_models and run.served_models and set(test.served_models) != set(run.served_models):
        then, now = ", ".join(test.served_models), ", ".join(run.served_models)
        return _declined(f"The endpoint served {then} in the test and {now} now. Test the judge again.")
    rows = read_results(store, test.run_id, ["value", "label", "group", "content_hash"])
    learnt = learnt_rows(store, load_manifest(store, test.run_id))
    rows = rows.filter(pc.invert(pc.is_in(rows["content_hash"], learnt)))
    truth, said = as_numbers(scale, rows["label"]), as_numbers(scale, rows["value"])
    rates = {
        name: rogan_gladen_estimate(
            values, groups, test_labels=truth[name], test_verdicts=said[name], test_groups=rows["group"]
        )
        for name, values in verdicts.items()
    }
    if all(rate.value is None for rate in rates.values()):
        return _declined(str(next(iter(rates.values())).reason))
    note = f"From the error rates that run {test.run_id} measured on {test.dataset}, assumed to transfer to these logs."
    declined = [f" For {name}: {rate.reason}" for name, rate in rates.items() if rate.value is None]
    return Correction(method="rogan_gladen", note=note + "".join(declined), rates=rates)


def _declined(reason: str) -> Correction:
    return Correction(method="rogan_gladen", note=reason)
