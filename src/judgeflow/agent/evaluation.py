"""The steps of an evaluation: plan, call and judge, write, report. The flow runs them as tasks."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pyarrow.parquet as pq

from judgeflow import loop
from judgeflow.agent.attempt import Agent
from judgeflow.agent.calling import Calling
from judgeflow.agent.cases import note_last_run, write_cases
from judgeflow.agent.checks import plan_checks
from judgeflow.agent.figures import SUMMED_UP, evaluation_figures
from judgeflow.agent.history import ANSWERS, CASES, interrupted_twin, stored_calls, stored_evaluation
from judgeflow.agent.journal import Journal, close_journal
from judgeflow.agent.marking import Marking
from judgeflow.agent.options import AgentOptions
from judgeflow.agent.plan import Plan, choose_cases
from judgeflow.agent.results import case_results, check_names, write_results
from judgeflow.agent.summary import KIND, AgentSummary, as_evaluation
from judgeflow.errors import InputError
from judgeflow.progress import progress
from judgeflow.read.source import Dataset
from judgeflow.report.agent_page import agent_page
from judgeflow.runs.lookup import read_results
from judgeflow.runs.results import RESULTS
from judgeflow.runs.run import Run, new_manifest, start_run
from judgeflow.runs.wording import counted
from judgeflow.store import Store

log = logging.getLogger(__name__)


def plan_evaluation(file: "Dataset | None", options: AgentOptions, store: Store) -> Plan:
    if options.answers:
        plan = _plan_judging_again(file, options, store)
    else:
        cases, source = choose_cases(file, options, store)
        checks = plan_checks(options, store)
        plan = Plan(options, checks, cases, source=source, agent=options.agent_name, repeat=options.repeat)
    check_names(plan.checks)
    if not options.fresh and (twin := interrupted_twin(store, plan.identity)):
        attempts, plan.paid = stored_calls(store, twin)
        if attempts and not options.answers:
            plan.attempts, plan.parent = attempts, twin
            plan.taken = {attempt.position for attempt in attempts.values() if plan.is_final(attempt)}
            log.info("Resuming %s, with its %s. --fresh would start again.", twin, counted(len(attempts), "call"))
    return plan


def _plan_judging_again(file: "Dataset | None", options: AgentOptions, store: Store) -> Plan:
    if file is not None:
        raise InputError("--answers judges an evaluation's own cases, so give no file.")
    manifest, cases, attempts = stored_evaluation(store, str(options.answers))
    was = manifest.details
    named = options.model_copy(update={"name": options.name or manifest.name})
    plan = Plan(
        named, plan_checks(options, store), cases, source=was["source"], agent=was["agent"], repeat=was["repeat"]
    )
    plan.attempts, plan.taken, plan.parent = attempts, set(attempts), manifest.run_id
    # After an interruption, `latest` names the unfinished judging of these same answers.
    plan.identity = ("answers" in was["options"] and was["identity"]) or f"answers of {manifest.run_id}"
    for attempt in attempts.values() if plan.tools else ():
        if attempt.answer and not attempt.answer.tools:
            attempt.answer.tools = plan.tools
            attempts.add(attempt)
    return plan


@contextmanager
def open_evaluation(plan: Plan, store: Store) -> Iterator[tuple[Run, Agent | None]]:
    """The agent starts first, so that one that cannot be imported leaves no run behind."""
    agent = plan.build_agent()
    details = {
        "agent": plan.agent,
        "source": plan.source,
        "cases": len(plan.cases),
        "repeat": plan.repeat,
        "model": plan.model,
        "checks": {
            check.name: {"version": check.spec.metric.version, "rule": str(check.rule)} for check in plan.checks
        },
        "identity": plan.identity,
        "options": plan.options.model_dump(exclude_defaults=True, exclude={"agent_request"}),
    }
    try:
        if agent:
            loop.run(agent.start())
        manifest = new_manifest(KIND, plan.options.name or plan.agent, parent=plan.parent, details=details)
        with start_run(store, manifest) as run:
            write_cases(store, run.key(CASES), plan.cases)
            yield run, agent
    finally:
        if agent:
            loop.run(agent.close())


def call_and_judge(run: Run, plan: Plan, agent: Agent | None) -> Marking:
    journal = Journal(run.store, run.key(ANSWERS), plan.attempts, plan.paid)
    marking = Marking(plan, journal, run.store)
    try:
        with progress("Evaluating", plan.calls if agent else len(plan.taken)) as advance:
            loop.run(Calling(plan, agent, journal, marking).run(advance))
    except BaseException:
        if plan.attempts:
            how = "Repeat the command without --fresh" if plan.options.fresh else "Repeat the command"
            log.info("Run %s keeps its answers and verdicts. %s to continue from them.", run.id, how)
        raise
    return marking


def publish_evaluation(run: Run, plan: Plan, marking: Marking, metric_runs: Mapping[str, str]) -> AgentSummary:
    """Write the results, the report and the summary, which ends the run."""
    store = run.store
    write_results(store, run.key(RESULTS), plan, marking)
    table = read_results(store, run.id, SUMMED_UP)
    summary = as_evaluation(
        run.summary(
            **evaluation_figures(plan, marking, table, metric_runs),
            results=store.address(run.key(RESULTS)),
            report=store.address(run.key("report.html")),
            dataset=plan.source,
            model=plan.model,
            resumed=0 if plan.options.answers else len(plan.taken),
            details={"agent": plan.agent, "metric_runs": dict(metric_runs)},
        )
    )
    for warning in summary.warnings:
        log.warning("%s", warning)
    with store.open(run.key(RESULTS)) as results:
        page = agent_page(summary, pq.ParquetFile(results))
    store.write(run.key("report.html"), page)
    note_last_run(store, run.id, summary.started_at, case_results(table))
    close_journal(store, run.key(ANSWERS), plan.attempts)
    return run.finish(summary)
