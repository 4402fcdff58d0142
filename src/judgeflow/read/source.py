"""Open whatever a user calls a dataset."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa

from judgeflow.errors import InputError, did_you_mean
from judgeflow.read.delimited import read_delimited
from judgeflow.read.files import File
from judgeflow.read.frames import read_arrow, read_frame, read_parquet
from judgeflow.read.json_rows import read_json
from judgeflow.read.limits import MAX_FILE_BYTES, check_size
from judgeflow.read.saved import SavedDataset, dataset_names, find_dataset
from judgeflow.read.table import Batch, Source
from judgeflow.store import Store

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Batch", "Dataset", "Source", "open_saved", "open_source"]

Dataset: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | pa.Table | Source"

FORMATS = "CSV, TSV, JSON, JSONL, Parquet or xlsx"


def open_source(dataset: Dataset, store: Store, *, sheet: str | None = None, expected: Sequence[str] = ()) -> Source:
    """Open a path, a URL, a saved dataset's name, a DataFrame or an Arrow table. A file wins over a saved name.

    `expected` names the columns that the caller will look for, which helps to find the header and the sheet.
    """
    if isinstance(dataset, Source):
        return dataset
    if isinstance(dataset, str | os.PathLike):
        return _open_named(os.fspath(dataset), store, sheet, expected)
    if isinstance(dataset, pa.Table):
        return read_arrow(dataset)
    import pandas as pd

    if isinstance(dataset, pd.DataFrame):
        return read_frame(dataset)
    raise InputError(f"A dataset is a path, a saved name, a DataFrame or an Arrow table, not {type(dataset).__name__}.")


def open_saved(store: Store, saved: SavedDataset) -> Source:
    return read_parquet(saved.title, lambda: store.open(saved.key))


def _open_named(name: str, store: Store, sheet: str | None, expected: Sequence[str]) -> Source:
    if (file := File(name)).exists():
        return _open_file(file, sheet, expected)
    if "://" in name:
        raise InputError(f"There is no file at {name}, or you may not read it. Check the address and your credentials.")
    if saved := find_dataset(store, name):
        return open_saved(store, saved)
    path = Path(name).expanduser()
    if os.path.exists(path):
        raise InputError(f"{name} is a folder or a pipe. Name one file: {FORMATS}.")
    nearby = [str(other) for other in path.parent.iterdir()] if os.access(f"{path.parent}/.", os.R_OK) else []
    hint = did_you_mean(name, [*nearby, *dataset_names(store)])
    raise InputError(f"There is no file or saved dataset named {name!r}.{hint or ' Check the path.'}")


def _open_file(file: File, sheet: str | None, expected: Sequence[str]) -> Source:
    """The content decides the format, since files are often saved under the wrong ending."""
    check_size(file.name, file.size(), MAX_FILE_BYTES)
    with file.binary() as stream:
        start = stream.read(4096)
    if start.startswith(b"PK\x03\x04"):
        from judgeflow.read.workbook import read_workbook

        return read_workbook(file, sheet, expected)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{file.name} is an xls workbook, or has a password. Save it as xlsx with none, or as CSV.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{file.name} is a Git LFS pointer, not the data. Fetch the file with `git lfs pull`.")
    if sheet:
        raise InputError(f"{file.name} is not a workbook, so it has no sheet {sheet!r}. Leave out --sheet.")
    if start.startswith(b"PAR1"):
        return read_parquet(file.name, file.binary)
    if file.suffix in (".parquet", ".xlsx"):
        raise InputError(f"{file.name} is empty, or not the format that its ending names. Save it again.")
    opening = b"".join(start.removeprefix(b"\xef\xbb\xbf").split())
    if file.suffix in (".json", ".jsonl", ".ndjson") or opening.startswith((b'{"', b"[{")):
        return read_json(file, expected)
    return read_delimited(file, expected)
