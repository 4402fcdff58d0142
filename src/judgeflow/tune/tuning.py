"""A tuning run, from its plan to its summary: search, compare on the held-out rows, keep the result."""

import difflib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.compare.comparison import ALPHA, Comparison
from judgeflow.compare.paired import COLUMNS, compare_tables
from judgeflow.endpoint.allowance import Allowance
from judgeflow.errors import CutShort, StoreError
from judgeflow.judge.protocol import Status, Usage
from judgeflow.judge.spec import JudgeSpec
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.saved import save_metric
from judgeflow.metrics.text import metric_yaml
from judgeflow.progress import progress
from judgeflow.report.tune_page import tune_page
from judgeflow.runs.lookup import read_results
from judgeflow.runs.plan import interrupted_twin
from judgeflow.runs.record import RunSummary
from judgeflow.runs.run import Run, new_manifest, start_run, take_over
from judgeflow.tune.parts import held_out_snapshot
from judgeflow.tune.plan import Plan
from judgeflow.tune.record import SearchLog, TuneSummary
from judgeflow.tune.search import Search
from judgeflow.tune.trials import STEPS, Trials, with_prompt

METRIC_FILE = "metric.yaml"
FLIPS_LISTED = 20
# Half the usual level: people try tuning more than once, and a recommended prompt becomes the name's latest version.
RECOMMEND_AT = ALPHA / 2
OUTAGE = "The tuned prompt wins only because requests failed while the original was judging. Tune again."

log = logging.getLogger(__name__)


class Found:
    """What a search gave. `tuned` is None if no proposal won on validation."""

    def __init__(self, tuned: JudgeSpec | None, search: SearchLog, usage: Usage, notes_shown: int) -> None:
        self.tuned, self.search, self.usage, self.notes_shown = tuned, search, usage, notes_shown


def open_tuning(plan: Plan) -> Run:
    """A new run, or the interrupted one that it repeats."""
    name = plan.spec.metric.name
    wanted = new_manifest("tune", name, plan.spec, plan.snapshot)
    earlier = None if plan.options.fresh else interrupted_twin(plan.store, wanted)
    if earlier and (run := take_over(plan.store, earlier)):
        log.info("Resuming run %s.", run.id)
        return run
    return start_run(plan.store, wanted)


def search_prompts(run: Run, plan: Plan) -> Found:
    metric, options = plan.spec.metric, plan.options
    row_cost = (plan.most_spent().cost or 0) / options.budget * len(plan.spec.voters) if options.max_cost else 0
    log.info("Rows: %s to train on, %s to validate on, %s held out.", *(f"{rows:,}" for rows in plan.split.values()))
    with progress("Tuning", plan.search_calls) as advance:
        trials = Trials(
            run, plan.spec, plan.proposer, plan.search_calls, Allowance(options.max_cost, row_cost), advance
        )
        try:
            trials.forget_other_models(plan.parts.train[0])
            search = Search(metric, plan.parts.train, plan.parts.validation, trials)
            search_log = search.run()
        except BaseException:
            if trials.usage.requests:
                log.info("Run %s keeps the answers so far. Repeat the command to resume it.", run.id)
            raise
    tuned = None
    if any(proposal.fate == "kept" for proposal in search_log.rounds):
        tuned_on = plan.parts.tuned_on(metric.tuned_on, sorted(trials.positions_used))
        tuned = with_prompt(plan.spec, search.best.prompt(metric), tuned_on=tuned_on)
    return Found(tuned, search_log, trials.usage, len(search.notes_shown))


def judge_held_out(run: Run, plan: Plan, found: Found, judge: Callable[..., RunSummary]) -> list[RunSummary]:
    """An ordinary run of the original, then one of the winner. `judge` is `judge_snapshot` or its flow's twin."""
    if not found.tuned:
        return []
    snapshot, runs = held_out_snapshot(plan.store, plan.snapshot, plan.parts), list[RunSummary]()
    for spec in (plan.spec, found.tuned):
        spent = Usage.total([found.usage, *(each.usage for each in runs)])
        options = plan.options.after_spending(spent.cost or 0)
        runs.append(judge(plan.store, spec, snapshot, options, kind="held_out", details={"tuning": run.id}))
    if not all(summary.judged for summary in runs):
        raise CutShort(f"No held-out row got a verdict. {runs[0].failure_example or runs[1].failure_example}")
    return runs


def conclude_tuning(run: Run, plan: Plan, found: Found, held_out: list[RunSummary]) -> TuneSummary:
    store, original = plan.store, plan.spec.metric
    summary = TuneSummary(
        **dict(
            run.summary(
                rows=0, usage=Usage.total([found.usage, *(each.usage for each in held_out)]), warnings=plan.warnings
            )
        ),
        advice=_no_winner(found.search),
        split=plan.split,
        notes_given=plan.notes,
        notes_shown=found.notes_shown,
        proposer=plan.proposer.model,
        budget=plan.options.budget,
        search=found.search,
    )
    if found.tuned:
        tables = [read_results(store, each.run_id, ["row_id", *COLUMNS]) for each in held_out]
        summary.comparison = compare_tables(original.scale, *tables, listed=FLIPS_LISTED)
        summary.recommended, summary.advice = _advice(summary.comparison, held_out)
        if summary.recommended and not _wins_where_original_answered(original, *tables):
            summary.recommended, summary.advice = False, OUTAGE
        summary.held_out_runs = [each.run_id for each in held_out]
        summary.diff = _diff(original, found.tuned.metric)
        summary.metric = _keep(run, plan, found.tuned.metric, summary)
        for name in ("status", "rows", "judged", "failed", "failures", "failure_example", "score", "served_models"):
            setattr(summary, name, getattr(held_out[1], name))
    summary.report = store.address(run.key("report.html"))
    store.write(run.key("report.html"), tune_page(store, original, summary, held_out))
    run.finish(summary)
    with suppress(StoreError):
        store.delete(run.key(STEPS))
    return summary


def dry_run(plan: Plan) -> TuneSummary:
    manifest = new_manifest("tune", plan.spec.metric.name, plan.spec, plan.snapshot)
    summary = manifest.summary(run_id="", status="dry_run", usage=plan.most_spent(), warnings=plan.warnings)
    return TuneSummary(**dict(summary), split=plan.split, budget=plan.options.budget, notes_given=plan.notes)


def _no_winner(search: SearchLog) -> str:
    if search.rounds and all(proposal.fate == "unusable" for proposal in search.rounds):
        return "The proposer gave no usable edit, so the prompt stays. Name a stronger model with --proposer."
    return f"No edit beat the original, so the prompt stays and the held-out rows are unused. {search.stopped}"


def _advice(comparison: Comparison, held_out: list[RunSummary]) -> tuple[bool, str]:
    before, after = (set(run.served_models) for run in held_out)
    if before - after and after - before:
        return False, "Another model answered for each prompt, so the comparison says nothing of the edit. Tune again."
    if comparison.verdict == "better" and comparison.p_better > RECOMMEND_AT:
        return False, "The tuned prompt looks better, but not clearly enough. Label more rows, and test both on those."
    return comparison.verdict == "better", {
        "better": "The tuned prompt is better on the held-out rows.",
        "worse": "The tuned prompt is worse on the held-out rows. Keep the original.",
        "inconclusive": "The held-out rows do not show that the tuned prompt is better. Keep the original.",
    }[comparison.verdict]


def _wins_where_original_answered(metric: Metric, original: pa.Table, tuned: pa.Table) -> bool:
    """Failed rows count as wrong, but no edit deserves the credit for an endpoint that has recovered."""
    answered = pc.invert(pc.is_in(original["status"], pa.array([Status.ERROR.value, Status.TIMEOUT.value])))
    if pc.all(answered).as_py():
        return True
    return compare_tables(metric.scale, original.filter(answered), tuned.filter(answered)).p_better <= RECOMMEND_AT


def _diff(original: Metric, tuned: Metric) -> str:
    """By sentence, since a rubric is often one long line."""
    before, after = (re.split(r"\n|(?<=[^\d\s][.!?]) +", (metric.prompt or "").strip()) for metric in (original, tuned))
    return "\n".join(difflib.unified_diff(before, after, "original", "tuned", lineterm=""))


def _keep(run: Run, plan: Plan, tuned: Metric, summary: TuneSummary) -> str:
    """A bare name stands for its latest saved version, so only a recommended prompt is saved as one."""
    text = f"# From judgeflow tune, run {run.id}. {summary.advice}\n{metric_yaml(tuned)}"
    run.store.write(run.key(METRIC_FILE), text.encode())
    place = run.store.address(run.key(METRIC_FILE))
    if plan.options.out:
        try:
            with Path(plan.options.out).expanduser().open("x", encoding="utf-8") as file:
                file.write(text)
            place = plan.options.out
        except OSError as error:
            log.warning("Cannot write %s: %s. The tuned metric is at %s.", plan.options.out, error.strerror, place)
    if not summary.recommended:
        return place
    save_metric(run.store, plan.spec.metric)
    return f"{tuned.name}@{save_metric(run.store, tuned)}"
