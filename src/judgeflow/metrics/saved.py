"""Metrics kept in the store, each under its name with every version."""

from urllib.parse import unquote

from judgeflow.errors import InputError
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.text import metric_yaml
from judgeflow.store import Store, key_part, version_key

FOLDER = "metrics"
SUFFIX = ".yaml"


def save_metric(store: Store, metric: Metric) -> int:
    """Keep a metric as the next version of its name, and give that number. Saving it again adds none."""
    if not _fits_a_folder(metric.name):
        raise InputError(f"The name {metric.name!r} is too long to be saved. Shorten it.")
    text = metric_yaml(metric).encode()
    return store.add_version(_folder(metric.name), lambda _: text, SUFFIX)


def saved_names(store: Store) -> list[str]:
    return [unquote(name) for name in store.names(FOLDER)]


def saved_versions(store: Store, name: str) -> list[int]:
    return store.versions(_folder(name), SUFFIX) if _fits_a_folder(name) else []


def saved_key(name: str, number: int) -> str:
    return version_key(_folder(name), number, SUFFIX)


def _fits_a_folder(name: str) -> bool:
    return name.isprintable() and 0 < len(key_part(name)) <= 255


def _folder(name: str) -> str:
    return f"{FOLDER}/{key_part(name)}"
