"""Import log files into a stream, and account for every span that they hold."""

import gc
import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager

import numpy as np

from judgeflow.errors import CutShort, InputError, StoreError
from judgeflow.logs.crew import Crew, collect_rarely
from judgeflow.logs.files import find_files, read_file
from judgeflow.logs.index import CODES, COUNTED, count, read_index
from judgeflow.logs.options import StreamOptions
from judgeflow.logs.parquet import GROUP_BYTES, GROUP_ROWS, Packed, PartWriter, pack
from judgeflow.logs.receipt import Receipt
from judgeflow.logs.span import Span
from judgeflow.logs.stream import Stream, Totals
from judgeflow.logs.times import iso
from judgeflow.progress import progress
from judgeflow.read.files import File
from judgeflow.store import Store

log = logging.getLogger(__name__)

REUSED_ID = "its custom_id belongs to another Batch job here; import each job with its own --experiment"


def import_logs(store: Store, files: Sequence[str], options: StreamOptions) -> Receipt:
    """Add what the stream does not hold yet. Raises `InputError` if no file could be read at all."""
    if not files:
        raise InputError("Name at least one log file, folder or s3:// URL.")
    found, stream = find_files(files, store), Stream.named(options)
    receipt = Receipt.model_validate({**stream.place, "files": len(found)})
    try:
        with (
            closing(PartWriter(store, stream)) as writer,
            progress("Reading spans", None) as advance,
            _reading_crew() as crew,
        ):
            batch = _Batch(writer, receipt, advance)
            unread = [fault for file in found if (fault := _read(file, store, crew, batch))]
            batch.flush()
            writer.publish()
    except BrokenExecutor as error:
        raise CutShort("A process that read the logs was stopped, perhaps for lack of memory. Import again.") from error
    except OSError as error:
        raise StoreError(
            f"Cannot write in {tempfile.gettempdir()}: {error}. Free some space, or set TMPDIR."
        ) from error
    if not (receipt.read or batch.has_traces):
        raise InputError("\n".join(unread[:10]) or f"There are no spans in {', '.join(files[:3])}.")
    for fault in unread:
        receipt.skip(None, None, fault)
    return _with_counts(store, stream, receipt, writer.written)


class _Batch:
    """The spans that wait to be written as one row group."""

    def __init__(self, writer: PartWriter, receipt: Receipt, advance: Callable[[int], None]) -> None:
        self.writer, self.receipt, self.advance = writer, receipt, advance
        self.spans: list[Span] = []
        self.files: list[str] = []
        self.lines: list[int] = []
        self.size = 0
        self.has_traces = False

    def add(self, file: str, line: int, span: Span) -> None:
        self.spans.append(span)
        self.files.append(file)
        self.lines.append(line)
        self.size += len(span.input) + len(span.output) + len(span.tools)
        if len(self.spans) >= GROUP_ROWS or self.size >= GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        if self.spans:
            self.write(pack(self.spans, self.lines), self.files)
            self.spans, self.files, self.lines, self.size = [], [], [], 0

    def write(self, packed: Packed, files: list[str]) -> None:
        stored, refused = self.writer.add(packed)
        is_span = packed.index["kind"] != CODES["trace"]
        for place in np.flatnonzero(refused):
            self.receipt.skip(files[place], packed.lines[place], REUSED_ID)
        self.receipt.keep(int((is_span & ~refused).sum()), int((is_span & stored).sum()))
        self.advance(int(is_span.sum()))
        self.has_traces = True


def _read(file: File, store: Store, crew: Crew, batch: _Batch) -> str | None:
    """Read one file. Returns why the file, or the rest of it, could not be read."""
    line = 0
    try:
        for line, found in read_file(file, store, crew):
            if isinstance(found, Span):
                batch.add(file.name, line, found)
            elif isinstance(found, Packed):
                batch.flush()
                batch.write(found, [file.name] * len(found.lines))
            else:
                batch.receipt.skip(file.name, line, found.reason, found.name)
    except InputError as error:
        return f"{error} It was read up to line {line:,}." if line else str(error)
    if not line:
        log.warning("%s holds no spans.", file.name)
    return None


def _with_counts(store: Store, stream: Stream, receipt: Receipt, written: list[str]) -> Receipt:
    parts = stream.parts(store)
    index = read_index(store, stream, parts, COUNTED)
    is_old = np.array([part not in written for part in parts], bool)[index["part"]]
    whole, added = count(index, is_old)
    totals = Totals(**dict(whole), records=len(is_old), latest=iso(int(index["start"].max(initial=0))) or None)
    if parts:
        stream.save_totals(store, totals)
    return receipt.model_copy(update={**dict(added), "total": whole})


@contextmanager
def _reading_crew() -> Iterator[Crew]:
    thresholds = gc.get_threshold()
    collect_rarely()
    try:
        with closing(Crew()) as crew:
            yield crew
    finally:
        gc.set_threshold(*thresholds)
