"""Choose a stream's units, reading only the traces that can hold them.

The index gives each trace or session an upper bound on the rank of its units: their time for `--last`, a seeded
hash for `--sample`. Traces are read from the highest bound down, until no unread one could beat a chosen unit.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from judgeflow.logs.index import CODES, Keys, greatest, key_of, keys_of, mixed, places_in, read_index, trace_sessions
from judgeflow.logs.ledger import read_marks
from judgeflow.logs.options import Selection
from judgeflow.logs.parquet import read_spans
from judgeflow.logs.span import Span
from judgeflow.logs.stream import Stream
from judgeflow.logs.trace import Order, Trace
from judgeflow.logs.units import SPAN_KINDS, Unit, UnitMaker
from judgeflow.metrics.metric import Metric
from judgeflow.store import Store

RECORDS_AT_ONCE = 20_000

Places = NDArray[np.intp]
_Candidate = tuple[Unit, list[Trace], int | None]


class Chooser:
    """A group is what must be read whole: a trace, or for a session metric a session."""

    def __init__(self, store: Store, stream: Stream, metric: Metric, selection: Selection) -> None:
        self.store, self.stream, self.metric, self.selection = store, stream, metric, selection
        self.maker = UnitMaker(metric, selection)
        self.judged: Keys = read_marks(store, stream, metric) if selection.new else np.zeros(0, np.uint64)
        self.unjudged: dict[int, int] = {}
        """For each group read, by its mark: how many of its units have no verdict."""
        self._salt = key_of(f"seed {selection.seed}")
        self._parts = stream.parts(store)
        self._read_index()

    def _read_index(self) -> None:
        by_session, kind = self.metric.level == "session", SPAN_KINDS.get(self.metric.level)
        extra = ["session"] if by_session else ["span"] if kind and self.selection.sample else []
        index = read_index(self.store, self.stream, self._parts, ["trace", "kind", "start", "arrival", *extra])
        self.horizon = int(index["arrival"].max())
        self.has_times = bool(index["start"].any())
        self._part_starts = np.searchsorted(index["part"], np.arange(len(self._parts) + 1))
        keys, owners = np.unique(index["trace"], return_inverse=True)
        starts, arrivals = (greatest(index[name], owners, len(keys)) for name in ("start", "arrival"))
        times = np.where(starts > 0, starts, arrivals)
        if by_session:
            keys, session_of = np.unique(trace_sessions(index, owners, len(keys)), return_inverse=True)
            starts, arrivals, times = (greatest(each, session_of, len(keys)) for each in (starts, arrivals, times))
            owners = session_of[owners]
        # A trace with no call and no text, such as a health check, is no unit.
        codes = [CODES[name] for name in CODES if name == kind or (kind, name) == ("llm", "event")]
        is_wanted = np.isin(index["kind"], codes) if kind else index["kind"] != CODES["other"]
        eligible = greatest(is_wanted, owners, len(keys)) & (keys > 0)
        self.has_level = bool(eligible.any())
        self._owners, self._sizes = owners, np.bincount(owners, minlength=len(keys))
        scope = f"{self.selection.span_name!r} {sorted(self.selection.metadata)}"
        self._marks = mixed(mixed(keys, key_of(scope)), self._sizes.astype(np.uint64))
        eligible &= (starts >= (self.maker.since or 0)) & (places_in(self.judged, self._marks) < 0)
        self._bounds = times, arrivals
        if self.selection.sample:
            ranks = mixed(index["span"] if kind else keys, self._salt)
            self._bounds = greatest(ranks * is_wanted, owners, len(keys)) if kind else ranks, np.zeros_like(arrivals)
        groups = np.flatnonzero(eligible)
        self._rising = groups[np.lexsort((self._bounds[1][groups], self._bounds[0][groups]))]

    def units(self, *, applicable_only: bool = False) -> Iterator[list[Unit]]:
        """The chosen units in batches: oldest first, or a sample in the random order of its drawing."""
        if self.selection.most is None:
            for groups in self._batches(self._rising, len(self._rising)):
                units = [each[0] for each in self._candidates(groups) if self._accepts(each, applicable_only)]
                yield sorted(units, key=lambda unit: unit.order)
        else:
            best = self._best(self.selection.most, applicable_only)
            yield best if self.selection.sample else best[::-1]

    def _best(self, most: int, applicable_only: bool) -> list[Unit]:
        best: list[tuple[Order, Unit]] = []
        for groups in self._batches(self._rising[::-1], most):
            if len(best) == most and best[-1][0] > (int(self._bounds[0][groups[0]]), int(self._bounds[1][groups[0]])):
                break
            candidates, taken = self._candidates(groups), []
            ranked = zip(self._ranks([unit for unit, _, _ in candidates]), candidates, strict=True)
            for rank, candidate in sorted(ranked, key=lambda pair: pair[0], reverse=True):
                if self._accepts(candidate, applicable_only):
                    taken.append((rank, candidate[0]))
                    if len(taken) == most:
                        break
            best = sorted([*best, *taken], key=lambda pair: pair[0], reverse=True)[:most]
        return [unit for _, unit in best]

    def _ranks(self, units: list[Unit]) -> list[Order]:
        if not self.selection.sample:
            return [unit.order for unit in units]
        keys = keys_of(unit.trace_id or unit.session_id for unit in units)
        if self.metric.level in SPAN_KINDS:
            keys = mixed(keys_of(unit.span_id for unit in units), keys)
        return [(rank, 0) for rank in mixed(keys, self._salt).tolist()]

    def _batches(self, groups: Places, size: int) -> Iterator[Places]:
        """Runs of groups that double in length, up to what fits in memory."""
        while len(groups):
            fitting = np.searchsorted(np.cumsum(self._sizes[groups[: min(size, RECORDS_AT_ONCE)]]), RECORDS_AT_ONCE)
            count = max(int(fitting), 1)
            yield groups[:count]
            groups, size = groups[count:], 2 * count

    def _accepts(self, candidate: _Candidate, applicable_only: bool) -> bool:
        unit = candidate[0]
        self.maker.fill(*candidate)
        if len(self.judged):
            mark = np.uint64(unit.mark)
            if self.judged[self.judged.searchsorted(mark) % len(self.judged)] == mark:
                self.unjudged[unit.group_mark] -= 1
                return False
        return not (applicable_only and unit.reason)

    def _candidates(self, groups: Places) -> list[_Candidate]:
        candidates: list[_Candidate] = []
        for group, traces in self._read_groups(groups):
            found, mark = list(self.maker.units(traces)), int(self._marks[group])
            self.unjudged[mark] = len(found)
            for unit, place in found:
                unit.group_mark = mark
                if self.maker.is_recent(unit):
                    candidates.append((unit, traces, place))
        return candidates

    def _read_groups(self, groups: Places) -> Iterator[tuple[int, list[Trace]]]:
        is_read = np.zeros(len(self._sizes), bool)
        is_read[groups] = True
        rows = np.flatnonzero(is_read[self._owners])
        cuts = np.searchsorted(rows, self._part_starts)
        spans: list[Span] = []
        for part in np.flatnonzero(np.diff(cuts)).tolist():
            wanted = rows[cuts[part] : cuts[part + 1]] - self._part_starts[part]
            spans += read_spans(self.store, self.stream, self._parts[part], wanted)
        owned = sorted(
            zip(self._owners[rows].tolist(), spans, strict=True),
            key=lambda pair: (pair[0], pair[1].trace_id, pair[1].arrival),
        )
        for group, pairs in groupby(owned, key=lambda pair: pair[0]):
            records = groupby((span for _, span in pairs), key=lambda span: span.trace_id)
            yield group, sorted((Trace(list(same)) for _, same in records), key=lambda trace: trace.order)
