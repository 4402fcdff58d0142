"""Temporary files, for what is too large for memory and must reach the store in one write."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from judgeflow.errors import StoreError
from judgeflow.store import Store


@contextmanager
def scratch_space() -> Iterator[None]:
    """Explain a failure to write a temporary file."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot write a temporary file: {error}. Free some space, or set TMPDIR.") from error


@contextmanager
def draft_file() -> Iterator[Path]:
    with scratch_space(), tempfile.TemporaryDirectory(prefix="judgeflow-") as folder:
        yield Path(folder, "draft")


@contextmanager
def drafted(store: Store, key: str) -> Iterator[Path]:
    """A local file to fill, which then goes to the store."""
    with draft_file() as draft:
        yield draft
        store.write(key, draft)
