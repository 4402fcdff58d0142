"""The Prefect events that judgeflow emits, and the resources that triggers match."""

from judgeflow.runs.index import digest
from judgeflow.store import Store, key_part

REGRESSION = "judgeflow.regression"
SUITE_ERROR = "judgeflow.suite.error"
MODEL_CHANGED = "judgeflow.model.changed"

ID, NAME, ROLE = "prefect.resource.id", "prefect.resource.name", "prefect.resource.role"


def suite_resource(name: str) -> dict[str, str]:
    return {ID: f"judgeflow.suite.{key_part(name)}", NAME: name}


def store_resource(store: Store) -> dict[str, str]:
    """Keeps two projects on one server from starting each other's suites."""
    return {ID: f"judgeflow.store.{digest(store.url)}"}
