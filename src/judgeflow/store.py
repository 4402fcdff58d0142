"""The store: plain files under one fsspec URL, each written once and whole."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from judgeflow.errors import InputError, JudgeflowError, StoreError

if TYPE_CHECKING:
    from pydantic import BaseModel

Record = TypeVar("Record", bound="BaseModel")

FORMAT = 1
DEFAULT_STORE = ".judgeflow"


class Missing(InputError, FileNotFoundError):
    """Callers that expect it catch `FileNotFoundError`; for the rest it is a message."""


class Damaged(InputError):
    """A file in the store that is not as it was written, as after a power cut or a bad copy."""


def key_part(name: str) -> str:
    """A user's name as one path segment; `urllib.parse.unquote` undoes it."""
    return quote(name, safe="").replace(".", "%2E").replace("~", "%7E")


def filesystem(url: str) -> tuple[Any, str]:
    """The filesystem of a URL and the path in it, with no cached listings to hide other writers' files."""
    import fsspec

    try:
        fs, path = fsspec.url_to_fs(url, use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise InputError(f"Cannot open {url}: {error}. Use a local path or an s3:// URL.") from None
    return fs, path


class Store:
    """Keys are paths below the root. A missing key raises `FileNotFoundError`, any other fault `StoreError`."""

    def __init__(self, url: "str | os.PathLike[str] | Store | None" = None) -> None:
        given = url.url if isinstance(url, Store) else os.fspath(url or os.getenv("JUDGEFLOW_STORE") or DEFAULT_STORE)
        given = given.removeprefix("file://")
        self.is_local = "://" not in given
        self.url: str = os.path.abspath(os.path.expanduser(given)) if self.is_local else given.rstrip("/")
        self._marked = self._reached = False

    def __reduce__(self) -> tuple[type["Store"], tuple[str], dict[str, bool]]:
        return Store, (self.url,), {"_reached": self._reached}

    @cached_property
    def _opened(self) -> tuple[Any, str]:
        fs, root = filesystem(self.url)
        with self._guard("read"), suppress(FileNotFoundError):
            found = json.loads(fs.cat_file(f"{root}/format.json"))["format"]
            if found > FORMAT:
                raise InputError(
                    f"The store {self.url} has format {found}, and this judgeflow reads up to {FORMAT}. "
                    "Upgrade judgeflow, or name another store with --store."
                )
            self._marked = self._reached = True
        return fs, root

    @property
    def fs(self) -> Any:
        return self._opened[0]

    def path(self, key: str) -> str:
        """The key as `fs` knows it."""
        return f"{self._opened[1]}/{key}"

    def address(self, key: str) -> str:
        """The key as a user would open it."""
        return f"{self.url}/{key}"

    def exists(self, key: str) -> bool:
        with self._guard("read"):
            return bool(self.fs.exists(self.path(key)))

    def names(self, folder: str) -> list[str]:
        """The sorted names in a folder; none if it is absent."""
        with self._guard("read"), suppress(FileNotFoundError):
            path = self.path(folder)
            found = os.listdir(path) if self.is_local else self.fs.ls(path, detail=False)
            return sorted(name for entry in found if not (name := entry.rpartition("/")[2]).startswith("."))
        return []

    def read(self, key: str) -> bytes:
        with self._guard("read", key):
            return bytes(self.fs.cat_file(self.path(key)))

    def load(self, key: str, kind: type[Record]) -> Record:
        try:
            return kind.model_validate_json(self.read(key))
        except ValueError:
            raise self._damaged(key) from None

    @contextmanager
    def open(self, key: str) -> Iterator[IO[bytes]]:
        """Open a Parquet file for reading in pieces."""
        from pyarrow import ArrowInvalid

        with self._guard("read", key):
            file = self.fs.open(self.path(key), "rb")
        try:
            with file:
                yield file
        except (ArrowInvalid, OSError) as error:
            # Arrow reports a bad page as a plain OSError with no number.
            if isinstance(error, ArrowInvalid) or (type(error) is OSError and error.errno is None):
                raise self._damaged(key) from error
            raise

    def write(self, key: str, content: bytes | Path) -> None:
        """Put bytes or a local file under a key, whole or not at all."""
        self._mark()
        with self._guard("write"):
            if self.is_local:
                self._place(key, content, os.replace)
            elif isinstance(content, Path):
                self.fs.put_file(str(content), self.path(key))
            else:
                self.fs.pipe_file(self.path(key), content)

    def create(self, key: str, content: bytes) -> bool:
        """Like `write`, but False if the key is taken. Of several writers, exactly one gets True."""
        self._mark()
        with self._guard("write"):
            try:
                if self.is_local:
                    self._place(key, content, os.link)
                else:
                    self.fs.pipe_file(self.path(key), content, mode="create")
            except OSError:
                # Filesystems disagree on which error the loser gets.
                if self.fs.exists(self.path(key)):
                    return False
                raise
        return True

    def delete(self, key: str) -> None:
        with self._guard("write"), suppress(FileNotFoundError):
            self.fs.rm(self.path(key), recursive=True)

    def add_version(self, folder: str, edit: Callable[[bytes | None], bytes], suffix: str = ".json") -> int:
        """Save `edit(latest content)` as the next version and return its number; unchanged content adds none.

        If another command saves first, the edit is applied again to what that one saved.
        """
        while True:
            latest = max(self.versions(folder, suffix), default=0)
            before = self.read(version_key(folder, latest, suffix)) if latest else None
            after = edit(before)
            if after == before:
                return latest
            if self.create(version_key(folder, latest + 1, suffix), after):
                return latest + 1

    def versions(self, folder: str, suffix: str = ".json") -> list[int]:
        return [int(stem) for name in self.names(folder) if (stem := name.removesuffix(suffix)).isdigit()]

    def load_latest(self, folder: str, kind: type[Record]) -> Record | None:
        numbers = self.versions(folder)
        return self.load(version_key(folder, max(numbers)), kind) if numbers else None

    def latest_version(self, folder: str, suffix: str = ".json") -> bytes | None:
        numbers = self.versions(folder, suffix)
        return self.read(version_key(folder, max(numbers), suffix)) if numbers else None

    def _damaged(self, key: str) -> Damaged:
        return Damaged(f"{self.address(key)} is damaged. Restore it, or delete it and repeat the command.")

    def _mark(self) -> None:
        if self._opened and not self._marked:
            self._marked = True
            if self.is_local and not self.names(""):
                # Rows and logs are often private, so a new store keeps itself out of git.
                self.write(".gitignore", b"*\n")
            self.write("format.json", json.dumps({"format": FORMAT}).encode())

    def _place(self, key: str, content: bytes | Path, publish: Callable[[Path, Path], None]) -> None:
        """A local write is not atomic, as an object store's is, so the file gets its name once it is whole."""
        target = Path(self.path(key))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}")
        try:
            if isinstance(content, Path):
                shutil.copyfile(content, draft)
            else:
                draft.write_bytes(content)
            publish(draft, target)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def _guard(self, action: str, key: str = "") -> Iterator[None]:
        try:
            yield
        except JudgeflowError:
            raise
        # Each filesystem's client has exceptions of its own.
        except Exception as error:
            if isinstance(error, FileNotFoundError) and action == "read":
                raise Missing(f"{self.address(key)} is missing. Restore it, or start a new run.") from None
            # A store that has never been reached is a wrong setting, not an outage.
            kind = StoreError if self._reached else InputError
            raise kind(
                f"Cannot {action} the store {self.url}: {error}. Check its space, address and permissions."
            ) from error
        self._reached = self._reached or action == "write"


def version_key(folder: str, number: int, suffix: str = ".json") -> str:
    return f"{folder}/{number:06d}{suffix}"
