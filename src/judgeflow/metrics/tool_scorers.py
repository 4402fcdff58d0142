"""The code preset that checks tool calls against their tools' JSON Schemas."""

import json
import re
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from judgeflow.metrics.text_scorers import strict_json

Fault = tuple[str, str]

MOST_FAULTS = 20
ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
KINDS = {
    "type": "wrong type",
    "enum": "bad enum",
    "const": "bad enum",
    "required": "missing parameter",
    "dependentRequired": "missing parameter",
    "additionalProperties": "unknown parameter",
    "unevaluatedProperties": "unknown parameter",
}
PYTHON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "dict": "object"}
PYTHON_TYPES |= {"list": "array", "tuple": "array"}


def tool_call_schema(tools: list[Any], output: str) -> dict[str, Any]:
    try:
        calls = list(_calls(strict_json(output)))
    except ValueError:
        if re.match(r"\s*[\[{]", output) and re.search(r"""["'](arguments|tool_calls)["']""", output):
            return {"value": False, "explanation": "unreadable arguments: the call is not valid JSON."}
        calls = []
    if not calls:
        return {"not_applicable": "The output calls no tool."}
    schemas = {tool.get("name"): _first(tool, SCHEMA_KEYS) for tool in map(_unwrapped, tools)}
    faults = dict.fromkeys(f"{kind}: {what}" for call in calls for kind, what in _faults(call, schemas))
    explanation = "\n".join(list(faults)[:MOST_FAULTS]) or "Every call fits its tool's schema."
    return {"value": not faults, "explanation": explanation}


def _calls(output: Any) -> Iterator[dict[str, Any]]:
    """Calls stand alone, in a list, or in an assistant's message."""
    if isinstance(output, list):
        for item in output:
            yield from _calls(item)
    elif isinstance(output, dict):
        call = _unwrapped(output)
        if "role" in output or "tool_calls" in output:
            yield from _calls([output.get(key) for key in ("tool_calls", "function_call", "content", "parts")])
        # An answer in JSON may have a name too, but has other keys beside it and no arguments.
        elif "name" in call and (call.keys() & set(ARGUMENT_KEYS) or call.keys() <= {"name", "id", "type"}):
            yield call


def _unwrapped(item: dict[str, Any]) -> dict[str, Any]:
    inner = _first(item, ("function", "functionCall", "function_call"))
    return inner if isinstance(inner, dict) else item


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _faults(call: dict[str, Any], schemas: dict[Any, Any]) -> Iterator[Fault]:
    name, arguments = str(call["name"]), _first(call, ARGUMENT_KEYS)
    if name not in schemas:
        yield "unknown tool", f"{name!r} is not among the tools."
        return
    try:
        arguments = strict_json(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except ValueError:
        arguments = False
    if not isinstance(arguments, dict | None):
        yield "unreadable arguments", f"the arguments of {name} are not a JSON object."
        return
    schema = json.loads(schemas[name]) if isinstance(schemas[name], str) else schemas[name] or {}
    try:
        # An empty registry fetches nothing, so a remote $ref stays unresolved.
        errors = list(_Validator(schema, registry=Registry()).iter_errors(arguments or {}))
        declared = _declared(schema, schema, set())
    except Unresolvable as error:
        raise ValueError(f"the schema of {name} refers to {error.ref}, which it does not hold") from None
    except Exception as error:
        raise ValueError(f"the schema of {name} is not valid JSON Schema: {str(error)[:100]}") from None
    # JSON Schema allows undeclared keys unless told otherwise, but a function does not take them.
    if declared is not None and not schema.keys() & {"additionalProperties", "unevaluatedProperties"}:
        for parameter in arguments or {}:
            if parameter not in declared and not any(
                re.search(p, parameter) for p in schema.get("patternProperties", ())
            ):
                yield "unknown parameter", f"{name} has no parameter {parameter!r}."
    for cause in _causes(errors):
        where = ".".join(map(str, (name, *cause.absolute_path)))
        kind = "wrong type" if cause.context else KINDS.get(str(cause.validator), "bad value")
        yield kind, f"{where}: {cause.message[:200]}."


def _declared(schema: Any, root: dict[str, Any], seen: set[str]) -> set[str] | None:
    """The parameters that a schema lists, in any of its branches; None if it takes any."""
    if not isinstance(schema, dict):
        return None
    branches = [branch for key in ("allOf", "anyOf", "oneOf") for branch in schema.get(key, ())]
    branches += [schema.get("then"), schema.get("else")]
    if (pointer := schema.get("$ref", "")).startswith("#/") and pointer not in seen:
        target: Any = root
        for step in pointer[2:].split("/"):
            target = target.get(step) if isinstance(target, dict) else None
        branches.append(target)
    found = [_declared(branch, root, seen | {pointer}) for branch in branches]
    found.append({*schema["properties"], *schema.get("required", ())} if "properties" in schema else None)
    listed = [names for names in found if names is not None]
    return set().union(*listed) if listed else None


def _causes(errors: list[ValidationError]) -> Iterator[ValidationError]:
    """One cause for each fault: a value of the wrong type is not also a bad enum."""
    mistyped = {tuple(error.absolute_path) for error in errors if error.validator == "type"}
    for error in errors:
        if error.validator != "type" and tuple(error.absolute_path) in mistyped:
            continue
        # Of a union's branches, the one that the value was meant for has its type.
        branches: dict[Any, list[ValidationError]] = {}
        for inner in error.context:
            branches.setdefault(inner.relative_schema_path[0], []).append(inner)
        meant = [b for b in branches.values() if not any(e.validator == "type" and not e.relative_path for e in b)]
        yield from _causes(min(meant, key=len)) if meant else [error]


def _type(validator: Any, types: Any, instance: Any, schema: dict[str, Any]) -> Iterator[ValidationError]:
    """Tool definitions also use OpenAPI's `nullable`, capitals, and Python's names for types."""
    names = [name.lower() for name in ([types] if isinstance(types, str) else types)]
    if "any" not in names and not (instance is None and schema.get("nullable")):
        standard = [PYTHON_TYPES.get(name, name) for name in names]
        yield from Draft202012Validator.VALIDATORS["type"](validator, standard, instance, schema)


def _items(validator: Any, items: Any, instance: Any, schema: dict[str, Any]) -> Iterator[ValidationError]:
    """Earlier drafts wrote a tuple's members as a list under `items`."""
    keyword = "prefixItems" if isinstance(items, list) else "items"
    yield from Draft202012Validator.VALIDATORS[keyword](validator, items, instance, schema)


_Validator = validators.extend(Draft202012Validator, {"type": _type, "items": _items})  # type: ignore[no-untyped-call]
