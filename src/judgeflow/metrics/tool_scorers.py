"""The code preset that checks tool calls against their tools' JSON Schemas."""

import re
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from judgeflow.logs.message_parts import ToolCall, tool_call
from judgeflow.logs.messages import normalise, tool_definitions
from judgeflow.logs.payloads import mapping
from judgeflow.metrics.text_scorers import strict_json

Fault = tuple[str, str]

MOST_FAULTS = 20
ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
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
        calls = _calls(_strictly(strict_json(output)))
    except ValueError:
        if re.match(r"\s*[\[{]", output) and re.search(r"""["'](arguments|tool_calls)["']""", output):
            return {"value": False, "explanation": "unreadable arguments: the call is not valid JSON."}
        calls = []
    if not calls:
        return {"not_applicable": "The output calls no tool."}
    # A provider's built-in tool is named by its type, and has no schema to check.
    schemas: dict[str, Any] = {str(tool["type"]): {} for tool in tools if tool.get("type", "function") != "function"}
    schemas |= {tool["name"]: tool.get("parameters", {}) for tool in tool_definitions(tools)}
    faults = dict.fromkeys(f"{kind}: {what}" for call in calls for kind, what in _faults(call, schemas))
    explanation = "\n".join(list(faults)[:MOST_FAULTS]) or "Every call fits its tool's schema."
    return {"value": not faults, "explanation": explanation}


def _strictly(value: Any) -> Any:
    """Decode arguments given as text. The reader of logs would repair what an application could not read."""
    if isinstance(value, list):
        return [_strictly(item) for item in value]
    if not isinstance(value, dict):
        return value
    if not _is_bare_call(value) or "function" in value:
        return {key: _strictly(inner) for key, inner in value.items()}
    if not isinstance(text := value.get("arguments"), str):
        return value
    try:
        arguments = strict_json(text.strip() or "{}")
    except ValueError:
        arguments = None
    return {**value, "arguments": arguments if isinstance(arguments, dict) else "unreadable"}


def _calls(output: Any) -> list[ToolCall]:
    """Calls stand alone, in a list, or in an assistant's message."""
    items = output if isinstance(output, list) else [output]
    if all(map(_is_bare_call, items)):
        return [tool_call(item) for item in items]
    return [call for message in normalise(output, "assistant") for call in message.get("tool_calls", ())]


def _is_bare_call(item: Any) -> bool:
    """An answer in JSON may have a name too, but no arguments beside it."""
    if not isinstance(item, dict):
        return False
    return "name" in mapping(item.get("function")) or ("name" in item and not item.keys().isdisjoint(ARGUMENT_KEYS))


def _faults(call: ToolCall, schemas: dict[str, Any]) -> Iterator[Fault]:
    name, arguments = call["name"], call["arguments"]
    if name not in schemas:
        yield "unknown tool", f"{name!r} is not among the tools."
        return
    if not isinstance(arguments, dict):
        yield "unreadable arguments", f"the arguments of {name} are not a JSON object."
        return
    schema = schemas[name]
    try:
        # An empty registry fetches nothing, so a remote $ref stays unresolved.
        errors = list(_Validator(schema, registry=Registry()).iter_errors(arguments))
        declared = _declared(schema, schema, set())
    except Unresolvable as error:
        raise ValueError(f"the schema of {name} refers to {error.ref}, which it does not hold") from None
    except Exception as error:
        raise ValueError(f"the schema of {name} is not valid JSON Schema: {str(error)[:100]}") from None
    # JSON Schema allows undeclared keys unless told otherwise, but a function does not take them.
    if declared is not None and not schema.keys() & {"additionalProperties", "unevaluatedProperties"}:
        patterns = schema.get("patternProperties", ())
        for parameter in arguments:
            if parameter not in declared and not any(re.search(pattern, parameter) for pattern in patterns):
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
