"""Rank a sweep's runs, and name the cheapest that is shown to be about as good as the best."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from judgeflow.compare.changes import StoredRun
from judgeflow.compare.comparison import Comparison
from judgeflow.compare.judge_runs import compare_judge_runs
from judgeflow.compare.sweep_options import Candidate, SweepOptions
from judgeflow.compare.sweep_result import Setup, SweepSummary
from judgeflow.compare.sweep_resume import PLAN
from judgeflow.errors import CutShort, JudgeflowError
from judgeflow.judge.protocol import Usage
from judgeflow.report.page import render
from judgeflow.runs.gate import too_many_failed
from judgeflow.runs.lookup import load_summary
from judgeflow.runs.record import RunSummary
from judgeflow.runs.run import new_manifest, start_run
from judgeflow.store import Store

KIND = "sweep"
F1_MARGIN = 0.02
RMSE_MARGIN_OF_BASELINE = 0.05

Attempt = tuple[Candidate, RunSummary | JudgeflowError]


def conclude_sweep(store: Store, attempts: Sequence[Attempt], options: SweepOptions, plan: str) -> SweepSummary:
    """Record the sweep as a run of its own, with its report. At least one attempt must have a run."""
    setups = [_setup(store, number, *attempt, options) for number, attempt in enumerate(attempts, 1)]
    runs = [run for _, run in attempts if isinstance(run, RunSummary)]
    facts = {
        "dataset": runs[0].dataset,
        "rows": runs[0].rows,
        "usage": Usage.total(setup.usage for setup in setups),
        "warnings": runs[0].warnings,
    }
    if options.dry_run:
        planned = new_manifest(KIND, runs[0].name).summary(run_id="", status="dry_run", **facts)
        return SweepSummary(**dict(planned), setups=setups, conclusion="No calls were made; the costs are estimates.")
    margin = options.margin or _default_margin(runs)
    names = {number: f"#{number} ({each.described})" for number, (each, _) in enumerate(attempts, 1)}
    choice = _choose(store, [setup for setup in setups if not setup.problem], margin, names)
    errors = (error for _, error in attempts if isinstance(error, JudgeflowError))
    is_cut_short = any(isinstance(error, CutShort) or error.run_id for error in errors)
    with start_run(store, new_manifest(KIND, runs[0].name, details={} if is_cut_short else {PLAN: plan})) as run:
        status = "incomplete" if any(setup.problem for setup in setups) else "completed"
        seconds, key = sum(each.seconds or 0 for each in runs), run.key("report.html")
        counts = {"judged": min(each.judged for each in runs), "failed": max(each.failed for each in runs)}
        common = run.summary(status=status, seconds=seconds, report=store.address(key), **facts, **counts)
        summary = SweepSummary(**dict(common), setups=setups, margin=margin, **choice)
        store.write(key, render("sweep.html", sweep=summary))
        return run.finish(summary)


def usage_of(store: Store, outcome: RunSummary | JudgeflowError) -> Usage:
    """A run that was stopped has been paid for too."""
    if isinstance(outcome, RunSummary):
        return outcome.usage
    return Usage(cost=(load_summary(store, outcome.run_id).usage.cost if outcome.run_id else None) or 0.0)


def _setup(
    store: Store, number: int, candidate: Candidate, run: RunSummary | JudgeflowError, options: SweepOptions
) -> Setup:
    spec, usage = candidate.spec, usage_of(store, run)
    judges = max(len(spec.voters), 1)
    setup = Setup(number=number, prompt=candidate.prompt, model=spec.model, judges=judges, usage=usage)
    if isinstance(run, JudgeflowError):
        setup.problem, setup.exit_code = str(run), run.exit_code
        return setup
    setup.run_id, setup.failed, setup.median_latency_ms = run.run_id or None, run.failed, run.median_latency_ms
    if run.scorecard and run.scorecard.ranked.value is not None:
        setup.score = run.scorecard.ranked
    if problem := too_many_failed(run, options.max_failed):
        setup.problem, setup.exit_code = problem, CutShort.exit_code
    elif not setup.score and not options.dry_run:
        setup.problem = "It has no score."
    return setup


def _default_margin(runs: list[RunSummary]) -> float:
    spreads = [card.baseline for run in runs if (card := run.scorecard) and card.score.name == "rmse" and card.baseline]
    return float(f"{RMSE_MARGIN_OF_BASELINE * spreads[0]:.2g}") if spreads else F1_MARGIN


def _choose(store: Store, ranked: list[Setup], margin: float, names: dict[int, str]) -> dict[str, Any]:
    """Fills in how each set-up stands against the best."""
    if not ranked:
        return {"conclusion": "No set-up could be ranked."}
    runs = {setup.number: StoredRun.load(store, str(setup.run_id)) for setup in ranked}

    @cache
    def versus(base: int, new: int) -> Comparison:
        return compare_judge_runs(store, runs[base], runs[new], listed=0)

    best, *rivals = sorted(ranked, key=_merit, reverse=True)
    # A run's own score cannot know that a rival's wrong answers cost more than any verdict that it holds itself.
    for rival in rivals:
        if best.failed and (found := versus(best.number, rival.number)).new != found.base:
            best = rival if (found.new < found.base) == (found.name == "rmse") else best
    best.within_margin = True
    for setup in ranked:
        if setup is not best:
            found = versus(best.number, setup.number)
            setup.versus_best = found.difference
            setup.within_margin = (found.difference.high if found.name == "rmse" else -found.difference.low) <= margin
    good = [setup for setup in ranked if setup.within_margin]
    chosen = min(good, key=lambda setup: (_expense(setup), -_merit(setup)))
    text = f"Set-up {names[chosen.number]} is the cheapest that is shown to be within {margin:g} of the best"
    text += ", and is itself the best." if chosen is best else f", {names[best.number]}."
    if unpriced := dict.fromkeys(str(setup.model) for setup in good if setup.usage.cost is None):
        basis = "tokens stand in for cost" if chosen.usage.cost is None else "they could be cheaper still"
        text += f" No price is known for {', '.join(unpriced)}, so {basis}; add `prices` to judgeflow.yaml."
    near = [setup for setup in ranked if _merit(best) - _merit(setup) <= margin and _expense(setup) < _expense(chosen)]
    if near:
        numbers = ", ".join(f"#{setup.number}" for setup in near)
        text += f" Cheaper and close, but it takes more labelled rows to show it: {numbers}."
    return {"best": best.number, "recommended": chosen.number, "conclusion": text}


def _merit(setup: Setup) -> float:
    assert setup.score and setup.score.value is not None
    return -setup.score.value if setup.score.name == "rmse" else setup.score.value


def _expense(setup: Setup) -> tuple[bool, float]:
    """Known prices come first; the rest go by their tokens."""
    usage = setup.usage
    return (True, usage.input_tokens + usage.output_tokens) if usage.cost is None else (False, round(usage.cost, 9))
