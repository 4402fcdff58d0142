"""Add to a finished run what is particular to logs: rates, their corrections, roll-ups and the units left out."""

from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.judge.spec import JudgeSpec
from judgeflow.logs.calibration import find_calibration, rogan_gladen_correction
from judgeflow.logs.findings import DETAILS_KEY, Findings
from judgeflow.logs.labelled import find_labels, ppi_correction
from judgeflow.logs.options import LogsTestOptions
from judgeflow.logs.outcomes import Numbers, as_numbers, bounds_of
from judgeflow.logs.roll_up import roll_up
from judgeflow.logs.rows import UNIT_NAMES, Chosen
from judgeflow.parquet import parquet_bytes
from judgeflow.runs.learnt import learnt_rows
from judgeflow.runs.lookup import read_results
from judgeflow.runs.record import RunSummary
from judgeflow.runs.run import Run
from judgeflow.score.rates import mean_estimate
from judgeflow.store import Store

_ABOVE: dict[str, tuple[Literal["trace", "session"], ...]] = {"trace": ("session",), "session": ()}


class Conclusion:
    """A run's `extend`. It is made before any judging, so that a wrong sheet or calibration costs nothing."""

    def __init__(self, store: Store, chosen: Chosen, spec: JudgeSpec, options: LogsTestOptions) -> None:
        self.store, self.chosen, self.metric = store, chosen, spec.metric
        self.labelled = find_labels(store, chosen.stream, spec.metric, options)
        self.test = find_calibration(store, options.calibration, spec) if options.calibration else None

    def __call__(self, run: Run, summary: RunSummary) -> RunSummary:
        scale, chosen = self.metric.scale, self.chosen
        results = read_results(self.store, summary.run_id, ["row_id", "value", "status", "trace_id", "session_id"])
        # However few the sessions or traces are, the units of one are not independent.
        results = results.append_column("group", pc.coalesce(results["session_id"], results["trace_id"]))
        verdicts = as_numbers(scale, results["value"])
        findings = Findings(
            unit=UNIT_NAMES[self.metric.level],
            is_share=not scale.is_numeric,
            rates={
                name: mean_estimate(said, results["group"], bounds=bounds_of(scale)) for name, said in verdicts.items()
            },
            not_applicable=dict(chosen.reasons.most_common()),
        )
        if self.labelled:
            findings.corrections.append(
                ppi_correction(self.labelled, chosen, results, verdicts, learnt_rows(self.store, run.manifest))
            )
        if self.test:
            correction = rogan_gladen_correction(self.store, self.test, run.spec, summary, results["group"], verdicts)
            findings.corrections.append(correction)
        self._roll_up(run, results, verdicts, findings)
        if left_out := chosen.reasons.total():
            findings.not_applicable_units = self._write(run.key("not_applicable.parquet"), chosen.not_applicable)
        chosen.settle(self.store, pc.is_in(results["status"], pa.array(["ok", "not_applicable"])).to_pylist())
        changes = {
            "rows": summary.rows + left_out,
            "not_applicable": summary.not_applicable + left_out,
            "details": {**summary.details, DETAILS_KEY: findings.model_dump()},
        }
        return summary.model_copy(update=changes)

    def _roll_up(self, run: Run, results: pa.Table, verdicts: Numbers, findings: Findings) -> None:
        for level in _ABOVE.get(self.metric.level, ("trace", "session")):
            key = run.key(f"{level}s.parquet")
            ids, address = results[f"{level}_id"], self.store.address(key)
            if rolled := roll_up(level, ids, verdicts, is_share=findings.is_share, address=address):
                findings.roll_ups.append(rolled[0])
                self._write(key, rolled[1])

    def _write(self, key: str, table: pa.Table) -> str:
        self.store.write(key, parquet_bytes(table))
        return self.store.address(key)
