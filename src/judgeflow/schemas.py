"""JSON Schemas of the files that users write, for their editors."""

from typing import Any, Literal

from pydantic import TypeAdapter

from judgeflow.metrics.metric import Metric
from judgeflow.settings import Settings

FileKind = Literal["metric", "settings", "suite"]


def json_schema(kind: FileKind) -> dict[str, Any]:
    schema = {"metric": _metric, "settings": Settings.model_json_schema, "suite": _suite}[kind]()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _metric() -> dict[str, Any]:
    """A file names its inputs, which loading turns into metrics, and its labels may look like numbers."""
    schema = Metric.model_json_schema()
    metric = schema["$defs"]["Metric"]
    keys = metric["properties"]
    keys["inputs"]["items"] = {"anyOf": [{"type": "string"}, keys["inputs"]["items"]]}
    keys["labels"]["anyOf"][0]["items"] = {"type": ["string", "number", "boolean"]}
    metric["oneOf"] = [{"required": ["prompt"]}, {"required": ["scorer"]}]
    return schema


def _suite() -> dict[str, Any]:
    """Loading fills in the name, tells the kinds of test apart, and reads the shorter forms of some keys."""
    from judgeflow.regress.suite import Entry, SuiteFile

    schema, entries = SuiteFile.model_json_schema(), TypeAdapter(Entry).json_schema()
    kinds = entries.pop("$defs")
    schema["$defs"] |= kinds
    schema["required"].remove("name")
    schema["properties"]["tests"]["items"] = entries
    shorter = {"notify": "string", "max_failed": "string", "map": "object", "metadata": "object"}
    for keys in (model.get("properties", {}) for model in (schema, *kinds.values())):
        for key in shorter.keys() & keys.keys():
            keys[key] = {"anyOf": [keys[key], {"type": shorter[key]}]}
    return schema
