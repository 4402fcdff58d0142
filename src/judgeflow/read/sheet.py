"""Write CSV that is safe to open in a spreadsheet, and that reads back to the same cells."""

import csv
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from judgeflow.errors import InputError
from judgeflow.read.cells import as_text
from judgeflow.store import filesystem

# Leading apostrophes count too, so that taking one off always restores the cell.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"-\d+(?:\.\d+)?(?:e[+-]?\d+)?", re.ASCII)


def write_csv(
    destination: str | os.PathLike[str] | IO[str], header: Sequence[str], rows: Iterable[Iterable[Any]]
) -> int:
    """Write to a path, a URL or an open text stream, and return the number of rows.

    None is an empty cell, and lists and mappings are JSON. Text that a spreadsheet would run as a formula gets a
    leading apostrophe, which the reader takes off. A file appears only once it is whole.
    """
    if not isinstance(destination, str | os.PathLike):
        return _write(destination, header, rows)
    with finished_file(os.fspath(destination)) as stream:
        # Without the byte-order mark, Excel reads the file in the system's code page.
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace", newline="")
        count = _write(text, header, rows)
        text.detach()
    return count


@contextmanager
def finished_file(name: str) -> Iterator[IO[bytes]]:
    """Write to a path or URL by way of a draft, so that a failure on the way leaves an earlier file as it was."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft")
        try:
            with draft.open("wb") as stream:
                yield stream
            _publish(draft, name)
        except OSError as error:
            raise InputError(f"Cannot write {name}: {error.strerror or error}. Choose another place.") from None


def guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguard(cells: list[str]) -> list[str]:
    return [cell[1:] if cell[:1] == "'" and guard(cell[1:]) == cell else cell for cell in cells]


def _write(stream: IO[str], header: Sequence[str], rows: Iterable[Iterable[Any]]) -> int:
    # Quoting every cell keeps one whole in spreadsheets that also split at semicolons and tabs.
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
    writer.writerow(map(guard, header))
    count = 0
    for row in rows:
        writer.writerow([guard(as_text(cell) or "") for cell in row])
        count += 1
    return count


def _publish(draft: Path, name: str) -> None:
    if "://" in name:
        fs, path = filesystem(name)
        try:
            fs.put_file(str(draft), path)
        # Each filesystem's client has exceptions of its own.
        except Exception as error:
            raise OSError(str(error)) from error
        return
    target = Path(name).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists() and not target.is_file():
        with draft.open("rb") as finished, target.open("wb") as pipe:
            shutil.copyfileobj(finished, pipe)
        return
    # The draft may be on another disk, and this one may fill up halfway.
    target = target.resolve()
    with tempfile.TemporaryDirectory(prefix=".judgeflow-", dir=target.parent) as folder:
        beside = shutil.copyfile(draft, Path(folder, "draft"))
        if target.exists():
            shutil.copymode(target, beside)
        os.replace(beside, target)
