"""The steps of an evaluation: plan, call and judge, write, report. The flow runs them as tasks."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from judgeflow import loop
from judgeflow.agent.attempt import Agent
from judgeflow.agent.calling import Calling, Findings
from judgeflow.agent.cases import note_last_run, write_cases
from judgeflow.agent.checks import plan_checks
from judgeflow.agent.figures import evaluation_figures
from judgeflow.agent.history import ANSWERS, CASES, interrupted_twin, resumed_attempts, stored_evaluation
from judgeflow.agent.journal import Journal, close_journal
from judgeflow.agent.options import AgentOptions
from judgeflow.agent.plan import Plan, choose_cases
from judgeflow.agent.results import case_results, check_names, results_table
from judgeflow.agent.summary import KIND, AgentSummary, as_evaluation
from judgeflow.errors import InputError
from judgeflow.parquet import parquet_bytes
from judgeflow.progress import progress
from judgeflow.read.source import Dataset
from judgeflow.report.agent_page import agent_page
from judgeflow.runs.results import RESULTS
from judgeflow.runs.run import Run, new_manifest, start_run
from judgeflow.store import Store

log = logging.getLogger(__name__)


def plan_evaluation(file: "Dataset | None", options: AgentOptions, store: Store) -> Plan:
    if options.answers:
        plan = _plan_judging_again(file, options, store)
    else:
        cases, source = choose_cases(file, options, store)
        checks = plan_checks(options, store)
        plan = Plan(options, checks, cases, source=source, agent=options.agent_name, repeat=options.repeat)
        if not options.fresh and (twin := interrupted_twin(store, plan.identity)):
            plan.earlier = resumed_attempts(store, twin, options.agent_retries)
            plan.parent = twin if plan.earlier else None
    check_names(plan.checks)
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
    plan.earlier, plan.parent = attempts, manifest.run_id
    for attempt in attempts.values():
        if attempt.answer and not attempt.answer.tools:
            attempt.answer.tools = plan.tools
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
        "identity": plan.identity if agent else None,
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


def call_and_judge(run: Run, plan: Plan, agent: Agent | None) -> Findings:
    calling = Calling(plan, agent, Journal(run.store, run.key(ANSWERS)), run.store)
    try:
        with progress("Evaluating", plan.calls if agent else len(plan.earlier)) as advance:
            loop.run(calling.run(advance))
    except BaseException:
        if agent and any(attempt.answer for attempt in calling.findings.attempts.values()):
            how = "Repeat the command without --fresh" if plan.options.fresh else "Repeat the command"
            log.info("Run %s keeps the agent's answers. %s to continue from them.", run.id, how)
        raise
    close_journal(run.store, run.key(ANSWERS), calling.findings.attempts.values())
    return calling.findings


def publish_evaluation(run: Run, plan: Plan, findings: Findings, metric_runs: Mapping[str, str]) -> AgentSummary:
    """Write the results, the report and the summary, which ends the run."""
    store, table = run.store, results_table(plan, findings)
    store.write(run.key(RESULTS), parquet_bytes(table))
    summary = as_evaluation(
        run.summary(
            **evaluation_figures(plan, findings, table, metric_runs),
            results=store.address(run.key(RESULTS)),
            report=store.address(run.key("report.html")),
            dataset=plan.source,
            model=plan.model,
            resumed=0 if plan.options.answers else len(plan.earlier),
            details={"agent": plan.agent, "metric_runs": dict(metric_runs)},
        )
    )
    for warning in summary.warnings:
        log.warning("%s", warning)
    store.write(run.key("report.html"), agent_page(summary, table))
    note_last_run(store, run.id, summary.started_at, case_results(table))
    return run.finish(summary)
