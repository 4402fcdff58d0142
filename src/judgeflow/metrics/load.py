"""Find the metric that a user names."""

from pathlib import Path

from judgeflow.metrics.metric import Metric
from judgeflow.store import Store
from judgeflow.yaml_files import checked, read_yaml


def load_metric(name: str | Path | Metric, store: Store) -> Metric:
    """Load a metric file."""
    if isinstance(name, Metric):
        return name
    path = Path(name)
    return checked(Metric, {"name": path.stem, **read_yaml(path)}, str(path))
