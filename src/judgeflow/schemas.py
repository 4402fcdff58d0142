"""JSON Schemas of the files that users write, for their editors."""

from importlib import import_module
from typing import Any, Literal

FileKind = Literal["metric", "settings", "suite"]

MODELS: dict[FileKind, str] = {
    "metric": "judgeflow.metrics.metric:Metric",
    "settings": "judgeflow.settings:Settings",
    "suite": "judgeflow.regress.suite:Suite",
}


def json_schema(kind: FileKind) -> dict[str, Any]:
    module, _, name = MODELS[kind].partition(":")
    schema: dict[str, Any] = getattr(import_module(module), name).model_json_schema()
    if kind == "metric":
        _as_written(schema["$defs"]["Metric"])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _as_written(metric: dict[str, Any]) -> None:
    """A file names its inputs, which loading turns into metrics, and its labels may look like numbers."""
    keys = metric["properties"]
    keys["inputs"]["items"] = {"anyOf": [{"type": "string"}, keys["inputs"]["items"]]}
    keys["labels"]["anyOf"][0]["items"] = {"type": ["string", "number", "boolean"]}
    metric["oneOf"] = [{"required": ["prompt"]}, {"required": ["scorer"]}]
