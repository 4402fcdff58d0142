"""What an import did, as `--json` prints it."""

from pydantic import BaseModel

from judgeflow.logs.stream import Counts

MOST_LISTED = 100


class Problem(BaseModel):
    """A skipped span or line. A file that could not be read has no line, and its reason names it."""

    file: str | None
    line: int | None
    span: str | None
    reason: str

    def __str__(self) -> str:
        span = f", span {self.span!r}" if self.span else ""
        return f"{self.file}, line {self.line}{span}: {self.reason}." if self.file else self.reason


class Receipt(Counts):
    """`traces`, `sessions` and `spans` count what was added. `read` = `kept` + `skipped`."""

    skipped: int = 0
    read: int = 0
    kept: int = 0
    already_stored: int = 0
    """Of those kept, the ones that the stream held before."""
    reasons: dict[str, int] = {}
    problems: list[Problem] = []
    """The first hundred."""
    project: str
    stream: str | None = None
    experiment: str | None = None
    files: int
    total: Counts = Counts()
    """What the stream holds now."""

    def keep(self, count: int, already_stored: int) -> None:
        self.read += count
        self.kept += count
        self.already_stored += already_stored

    def skip(self, file: str | None, line: int | None, reason: str, span: str = "") -> None:
        # A damaged file may hold half a character.
        reason, span = (text.encode(errors="replace").decode() for text in (reason, span))
        self.read += 1
        self.skipped += 1
        kind = reason if reason in self.reasons or len(self.reasons) < MOST_LISTED else "other reasons"
        self.reasons[kind] = self.reasons.get(kind, 0) + 1
        if len(self.problems) < MOST_LISTED:
            self.problems.append(Problem(file=file, line=line, reason=reason, span=span[:80] or None))
