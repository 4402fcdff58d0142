"""Gather what is wrong with a table into one message, by column and row."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from judgeflow.errors import InputError
from judgeflow.read.columns import listed
from judgeflow.read.table import Source

ROWS_SHOWN = 12
KINDS_SHOWN = 20


class Problems:
    """Rows with the same fault share a line. Past `KINDS_SHOWN` lines for a column, the rest are counted."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.missing: list[str] = []
        self.fatal: InputError | None = None
        self._rows: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        self._counts: Counter[tuple[str, str | None]] = Counter()

    def __bool__(self) -> bool:
        return bool(self.missing or self._counts or self.fatal)

    def add(self, column: str, number: int, fault: str) -> None:
        kinds = self._rows[column]
        if fault not in kinds and len(kinds) >= KINDS_SHOWN:
            self._counts[column, None] += 1
            return
        self._counts[column, fault] += 1
        if len(numbers := kinds.setdefault(fault, [])) < ROWS_SHOWN:
            numbers.append(number)

    def raise_any(self) -> None:
        if not self:
            return
        if self.fatal and not (self.missing or self._counts):
            raise self.fatal
        lines, source = list(self.missing), self.source
        for column, kinds in self._rows.items():
            for fault, numbers in kinds.items():
                lines.append(
                    f"Column {column!r}, {rows_in_words(source, numbers, self._counts[column, fault])}: {fault}"
                )
            if more := self._counts[column, None]:
                lines.append(f"Column {column!r}: {more:,} more like these.")
        total = len(self.missing) + self._counts.total() + bool(self.fatal)
        lines = [f"- {line}" for line in (*lines, self.fatal) if line]
        if self.missing:
            lines.append(f"Its columns are {listed(source.columns)}.")
            if source.header_is_guessed:
                lines.append("If that row is data, name the columns by place: column1, column2 and so on.")
        raise InputError("\n".join([f"{source.name} has {total:,} problem{'s' * (total > 1)}:", *lines]))


def rows_in_words(source: Source, numbers: Sequence[int], total: int) -> str:
    more = f" and {total - len(numbers):,} more" if total > len(numbers) else ""
    return f"{source.unit}{'s' * (total > 1)} {', '.join(map(str, numbers))}{more}"
