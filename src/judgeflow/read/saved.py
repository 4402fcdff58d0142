"""Datasets kept by name in the store. Each change is a new version, and earlier ones stay readable as NAME@N."""

from datetime import datetime
from itertools import islice
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict

from judgeflow.errors import InputError, did_you_mean
from judgeflow.store import Store, key_part, version_key


class SavedDataset(BaseModel):
    """One version. Its cells are a Parquet file of text columns, named by their hash."""

    model_config = ConfigDict(frozen=True)

    name: str
    version: int
    hash: str
    rows: int
    columns: list[str]
    labelled: dict[str, int]
    """Rows with ground truth, by metric; under `label` where the column names no metric."""
    change: str
    saved_at: datetime

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def key(self) -> str:
        return table_key(self.hash)


def table_key(content_hash: str) -> str:
    return f"tables/{content_hash}.parquet"


def dataset_folder(name: str) -> str:
    return f"datasets/{key_part(name)}"


def dataset_names(store: Store) -> list[str]:
    return [unquote(name) for name in store.names("datasets")]


def find_dataset(store: Store, title: str) -> SavedDataset | None:
    """The latest version of NAME, or version N of NAME@N."""
    name, _, wanted = title.partition("@")
    if name not in dataset_names(store) or not (versions := store.versions(dataset_folder(name))):
        return None
    if wanted and wanted not in map(str, versions):
        raise InputError(f"The dataset {name!r} has no version {wanted!r}. Its latest is {name}@{max(versions)}.")
    return store.load(version_key(dataset_folder(name), int(wanted or max(versions))), SavedDataset)


def load_dataset(store: Store, title: str) -> SavedDataset:
    if saved := find_dataset(store, title):
        return saved
    hint = did_you_mean(title, dataset_names(store)) or " Save a file first, with `judgeflow datasets add FILE`."
    raise InputError(f"There is no saved dataset named {title!r}.{hint}")


def list_datasets(store: Store) -> list[SavedDataset]:
    return [saved for name in dataset_names(store) if (saved := find_dataset(store, name))]


def dataset_versions(store: Store, name: str) -> list[SavedDataset]:
    folder = dataset_folder(name)
    return [store.load(version_key(folder, n), SavedDataset) for n in store.versions(folder)]


def first_rows(store: Store, saved: SavedDataset, count: int) -> list[dict[str, str | None]]:
    import pyarrow.parquet as pq

    with store.open(saved.key) as file:
        rows = (row for batch in pq.ParquetFile(file).iter_batches(100) for row in batch.to_pylist())
        return list(islice(rows, count))
