"""The chosen units of a stream as rows, which take the same path as a dataset's."""

import tempfile
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from judgeflow.errors import InputError, did_you_mean
from judgeflow.logs.choose import Chooser
from judgeflow.logs.ledger import add_marks
from judgeflow.logs.options import Selection
from judgeflow.logs.span import CARRIED
from judgeflow.logs.stream import find_stream
from judgeflow.logs.times import iso
from judgeflow.logs.units import Unit
from judgeflow.metrics.metric import Metric
from judgeflow.progress import progress
from judgeflow.read.frames import read_parquet
from judgeflow.read.table import Source
from judgeflow.store import Store

UNIT_NAMES = {
    "llm_span": "LLM span",
    "tool_span": "tool span",
    "retriever_span": "retriever span",
    "trace": "trace",
    "session": "session",
}


def table_of(units: Sequence[Unit], fields: Sequence[str]) -> pa.Table:
    places = [(unit.session_id, unit.trace_id, unit.span_id, unit.name, iso(unit.time)) for unit in units]
    columns = {"id": pa.array([unit.id for unit in units], pa.string())}
    for name in fields:
        kind = pa.list_(pa.string()) if name == "documents" else pa.string()
        columns[name] = pa.array([(unit.fields or {})[name] for unit in units], kind)
    for column, name in enumerate(CARRIED):
        columns[name] = pa.array([place[column] or None for place in places], pa.string())
    return pa.table(columns)


class Chosen:
    """The rows to judge, which wait in a file, and the units that the metric does not apply to."""

    def __init__(self, chooser: Chooser, path: Path) -> None:
        self.chooser, self.path = chooser, path
        self.stream, self.metric = chooser.stream, chooser.metric
        self.reasons: Counter[str] = Counter()
        # These four have an item for each row.
        self.marks, self.group_marks, self.arrivals, self.times = array("Q"), array("Q"), array("q"), array("q")
        self._left_out: list[pa.Table] = []
        self._settled: list[tuple[int, int]] = []

    @property
    def rows(self) -> int:
        return len(self.marks)

    @property
    def is_up_to_date(self) -> bool:
        """For `--new`: the metric has judged these logs before, so that having no rows is no mistake."""
        return bool(len(self.chooser.judged)) and not self.rows

    @property
    def source(self) -> Source:
        return read_parquet(self.stream.title, lambda: self.path.open("rb"))

    @property
    def not_applicable(self) -> pa.Table:
        return pa.concat_tables(self._left_out)

    def collect(self, *, applicable_only: bool = False) -> None:
        schema = table_of([], self.metric.fields).schema
        with (
            pq.ParquetWriter(self.path, schema, use_dictionary=False) as writer,
            progress("Reading logs", None) as step,
        ):
            for units in self.chooser.units(applicable_only=applicable_only):
                kept, left_out = [unit for unit in units if unit.fields], [unit for unit in units if unit.reason]
                writer.write_table(table_of(kept, self.metric.fields), row_group_size=2000)
                self.marks.extend(unit.mark for unit in kept)
                self.group_marks.extend(unit.group_mark for unit in kept)
                self.arrivals.extend(unit.arrival for unit in kept)
                self.times.extend(unit.time or 0 for unit in kept)
                reasons = [str(unit.reason) for unit in left_out]
                self.reasons.update(reasons)
                self._left_out.append(table_of(left_out, ()).append_column("reason", pa.array(reasons, pa.string())))
                self._settled += [(unit.mark, unit.group_mark) for unit in left_out]
                step(len(units))

    def settle(self, store: Store, has_verdict: Sequence[bool]) -> None:
        """Record what `--new` may pass over. A row with no verdict stays new."""
        rows = zip(self.marks, self.group_marks, has_verdict, strict=True)
        settled = [*self._settled, *((mark, group) for mark, group, is_done in rows if is_done)]
        done = Counter(group for _, group in settled)
        whole = [group for group, unjudged in self.chooser.unjudged.items() if done[group] == unjudged]
        add_marks(store, self.stream, self.metric, [*(mark for mark, _ in settled), *whole])

    def why_none(self, store: Store) -> str:
        """What to tell a user whose choice left nothing to judge."""
        chooser, unit, where = self.chooser, UNIT_NAMES[self.metric.level], self.stream.title
        selection = chooser.selection
        if self.reasons:
            reasons = "; ".join(f"{reason} ({count:,})" for reason, count in self.reasons.most_common())
            wider = (
                "Look further with --all" if selection.most and not selection.new else "Check what the application logs"
            )
            return (
                f"{self.metric.name} is not applicable to any {unit} chosen from {where}: {reasons}. "
                f"It reads {', '.join(self.metric.fields)}. {wider}, or use a metric of another level or shape."
            )
        if self.is_up_to_date:
            return f"Nothing is new for {self.metric.name} in {where}."
        if not chooser.has_level:
            totals = self.stream.totals(store)
            counts = zip(
                UNIT_NAMES, [*list(dict(totals.spans).values())[:3], totals.traces, totals.sessions], strict=True
            )
            levels = ", ".join(f"{level} ({count:,})" for level, count in counts if count)
            remedy = f"Set the metric's `level` to one that it has: {levels}." if levels else "Import more logs."
            return f"There is no {unit} in {where}, and {self.metric.name} judges {unit}s. {remedy}"
        if selection.since and not chooser.has_times:
            return (
                f"The logs in {where} have no times, so --since chooses none. Use --last N, which goes by file order."
            )
        given = {
            "--since": selection.since,
            "--span-name": selection.span_name,
            "--metadata": " ".join(selection.metadata),
        }
        flags = " ".join(f"{flag} {value}" for flag, value in given.items() if value)
        if not flags:
            return f"No {unit} in {where} has a call to a model or any text. Check what the application logs."
        names = sorted(chooser.maker.names_seen)
        hint = "" if selection.span_name in names else did_you_mean(selection.span_name or "", names)
        known = f" The names include: {', '.join(names[:12])}." if names else ""
        latest = f" The latest is from {self.stream.totals(store).latest}." if selection.since else ""
        return f"No {unit} in {where} matches {flags}.{hint or known}{latest}"


@contextmanager
def choosing(store: Store, metric: Metric, selection: Selection) -> Iterator[Chosen]:
    """Call `collect` on what this yields; its rows last until the block ends."""
    chooser = Chooser(store, find_stream(store, selection), metric, selection)
    with tempfile.TemporaryDirectory() as folder:
        yield Chosen(chooser, Path(folder, "rows.parquet"))


def metric_rows(store: Store, metric: Metric, selection: Selection) -> pa.Table:
    """The units that a metric applies to: `id`, its fields, then the ids of session, trace and span, and the time."""
    with choosing(store, metric, selection) as chosen:
        chosen.collect()
        if not chosen.rows:
            raise InputError(chosen.why_none(store))
        return pq.ParquetFile(chosen.path).read()
