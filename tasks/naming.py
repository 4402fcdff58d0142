"""Readable names for what the Prefect UI lists."""

import re
from collections.abc import Callable

from prefect.runtime import flow_run


def run_name(template: str) -> Callable[[], str]:
    """Fills the template with the flow run's parameters, each path by its last part."""
    return lambda: template.format_map(
        {key: str(value).rpartition("/")[2] for key, value in flow_run.parameters.items()}
    )


def artifact_key(*words: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", " ".join(words).lower()).strip("-")
