"""Test metrics on logs: choose units → validate → judge → write Parquet → rates and roll-ups → report."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

from prefect import flow

from judgeflow.errors import InputError, JudgeflowError, unless_short
from judgeflow.flows.judging import judge_and_report
from judgeflow.flows.scheduled import is_deployed
from judgeflow.judge.spec import judge_spec
from judgeflow.logs.conclude import Conclusion
from judgeflow.logs.options import LogsTestOptions, Selection
from judgeflow.logs.rows import choosing
from judgeflow.logs.stopped import conclude_stopped
from judgeflow.metrics.load import load_metric
from judgeflow.metrics.metric import Metric
from judgeflow.runs.gate import shortfalls
from judgeflow.runs.record import RunSummary
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.logs import choose_units_task, stream_run_name
from judgeflow.tasks.steps import validate_task

log = logging.getLogger(__name__)


@flow(name="test-logs", flow_run_name=stream_run_name("on"), persist_result=False)
def logs_test(
    metrics: list[str], options: LogsTestOptions = LogsTestOptions(), store: str = DEFAULT_STORE
) -> list[RunSummary]:
    """Judge the spans, traces or sessions of imported logs. Each metric that has something new to judge gets a run.

    Args:
        metrics: Metric files, saved metrics or presets.
        options: Which logs, and who judges them.
        store: Where runs and logs are kept.
    """
    kept = Store(store)
    summaries = judge_all_logs([load_metric(metric, kept) for metric in metrics], options, kept)
    return unless_short(summaries, shortfalls(summaries, options.max_failed))


def judge_logs(metric: Metric, options: LogsTestOptions, store: Store) -> RunSummary | None:
    """For use inside a flow. None if `new` leaves nothing to judge."""
    return next(iter(judge_all_logs([metric], options, store)), None)


def judge_all_logs(metrics: Sequence[Metric], options: LogsTestOptions, store: Store) -> list[RunSummary]:
    """Every metric's rows are chosen and checked before any is judged."""
    if len(metrics) > 1 and (options.labels or options.calibration):
        raise InputError("--labels and --calibration belong to one metric. Test that metric by itself.")
    details = {"selection": options.model_dump(include=set(Selection.model_fields), exclude_defaults=True)}
    with ExitStack() as rows_kept:
        ready, inapplicable = [], []
        for spec in [judge_spec(metric, options).pinned(store) for metric in metrics]:
            chosen = rows_kept.enter_context(choosing(store, spec.metric, options))
            conclusion = Conclusion(store, chosen, spec, options)
            staged = choose_units_task(chosen, store)
            if chosen.rows:
                ready.append((spec, validate_task(staged, spec.metric, store), conclusion))
            elif not chosen.is_up_to_date:
                raise InputError(chosen.why_none(store))
            elif chosen.reasons:
                inapplicable.append(chosen.why_none(store))
            else:
                log.info("%s", chosen.why_none(store))
        # An application that stops logging its text must not look like one with no traffic.
        if inapplicable and not ready:
            raise InputError("\n".join(inapplicable))
        for reason in inapplicable:
            log.warning("%s", reason)
        summaries: list[RunSummary] = []
        for spec, snapshot, conclusion in ready:
            left = options.after_spending(sum(summary.usage.cost or 0 for summary in summaries))
            try:
                summary = judge_and_report(store, spec, snapshot, left, kind="logs", details=details, extend=conclusion)
            except JudgeflowError as stop:
                # A batch that is still at the provider is fetched by resuming, which a deployment never does.
                may_end = options.new and (is_deployed() or not options.batch)
                if may_end and (kept := conclude_stopped(store, stop, conclusion)):
                    log.info("Its %s verdicts are in %s, and the other units are still new.", kept.judged, kept.report)
                raise
            summaries.append(summary)
    return summaries
