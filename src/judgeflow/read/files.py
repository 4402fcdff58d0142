"""Open a user's file, local or at any fsspec URL, with every fault turned into a message."""

import gzip
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

from judgeflow.errors import InputError, JudgeflowError
from judgeflow.read.limits import MAX_FILE_BYTES, MAX_ROW_CHARACTERS, check_size
from judgeflow.store import filesystem


class File:
    """A file as the user named it. One whose name ends in .gz is unpacked as it is read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._is_packed = name.lower().endswith(".gz")
        self.suffix = PurePosixPath(name.lower().removesuffix(".gz")).suffix
        self._fs: Any
        self._fs, self._path = filesystem(name) if "://" in name else (None, os.path.abspath(os.path.expanduser(name)))

    def exists(self) -> bool:
        with self._guard():
            return bool(self._fs.isfile(self._path)) if self._fs else os.path.isfile(self._path)

    def size(self) -> int:
        with self._guard():
            return int(self._fs.size(self._path) or 0) if self._fs else os.path.getsize(self._path)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with self._guard(), self._fs.open(self._path, "rb") if self._fs else open(self._path, "rb") as stream:
            unpacked: Any = gzip.GzipFile(fileobj=stream) if self._is_packed else stream
            yield unpacked

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.binary() as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")

    def lines(self) -> Iterator[str]:
        """The lines with their endings."""
        total = 0
        with self.text() as stream:
            while line := stream.readline(MAX_ROW_CHARACTERS):
                total += len(line)
                if len(line) == MAX_ROW_CHARACTERS or total > MAX_FILE_BYTES:
                    check_size(self.name, total, MAX_FILE_BYTES)
                    check_size(f"A line of {self.name}", len(line) + 1, MAX_ROW_CHARACTERS, "Put one row on each line.")
                yield line

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except JudgeflowError:
            raise
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 30, 0) : error.end + 10].decode(errors="replace")
            raise InputError(
                f'{self.name} is not UTF-8 text, near {near!r}. Save it as UTF-8 ("CSV UTF-8" in Excel) or as xlsx.'
            ) from None
        # Each filesystem and each format's library has exceptions of its own.
        except Exception as error:
            cause = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
            raise InputError(
                f"Cannot read {self.name}: {cause}. Check that it is whole and that you may read it, or save it again."
            ) from error
