"""One row's fields, from cells or Python values to what a judge sees."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from judgeflow.errors import InputError
from judgeflow.metrics.metric import Metric
from judgeflow.read.cells import as_text, dump_json, load_cell
from judgeflow.read.limits import MAX_CELL_BYTES, size_in_words
from judgeflow.rows import Fields

# "[1] Paris is…" is a passage, but text that opens like this was meant as a list.
_OPENS_A_LIST = re.compile(r"""\[\s*(?:["'{]|\]$|\[.*\]\s*\]$|null\b)""", re.DOTALL)


def parse_fields(metric: Metric, mapping: Mapping[str, Any]) -> Fields:
    """The metric's fields from a mapping that may hold others too. Raises `InputError` with every problem."""
    fields: dict[str, str | list[str]] = {}
    problems = []
    for field in metric.fields:
        try:
            text = as_text(mapping.get(field))
            if text is None or text.isspace():
                raise ValueError(f"is missing or empty; the metric {metric.name} reads it")
            if len(text.encode()) > MAX_CELL_BYTES:
                raise ValueError(f"is larger than the limit of {size_in_words(MAX_CELL_BYTES)}; shorten it")
            fields[field] = parse_field(field, text)
        except UnicodeEncodeError:
            problems.append(f"`{field}` is not valid Unicode text; pass it as UTF-8.")
        except ValueError as error:
            problems.append(f"`{field}` {error}.")
    if problems:
        raise InputError("\n".join(problems))
    return fields


def parse_field(field: str, text: str) -> str | list[str]:
    """Read a cell that is not empty. Raises `ValueError` with the remedy."""
    return STRUCTURED.get(field, plain_text)(text)


def plain_text(text: str) -> str:
    """Editors and git change line endings, which must not make a row another row."""
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def _documents(text: str) -> list[str]:
    if not _OPENS_A_LIST.match(text.strip()):
        return [plain_text(text)]
    documents = []
    for place, item in enumerate(_load(text), 1):
        if not isinstance(item, str | dict):
            raise ValueError(f'has something other than text as document {place}; write a list such as ["a", "b"]')
        documents.append(plain_text(item) if isinstance(item, str) else dump_json(item))
    return documents


def _tools(text: str) -> str:
    example = 'write a JSON list such as [{"name": "search", "description": "…", "parameters": {}}]'
    if not text.lstrip().startswith(("[", "{")):
        raise ValueError(f"is not a list of tool definitions; {example}")
    tools = _load(text)
    if isinstance(tools, dict):
        tools = tools["tools"] if isinstance(tools.get("tools"), list) else [tools]
    for place, tool in enumerate(tools, 1):
        if not _is_tool(tool):
            raise ValueError(f"has no name for tool {place}; {example}")
    return dump_json(tools)


def _is_tool(tool: Any) -> bool:
    """Providers put the name at the top or one level down, and their built-in tools have a type alone."""
    if not isinstance(tool, dict):
        return False
    holders = [tool, *(inner for inner in tool.values() if isinstance(inner, dict))]
    if any(isinstance(name := holder.get("name"), str) and name.strip() for holder in holders):
        return True
    declared = tool.get("function_declarations") or tool.get("functionDeclarations")
    return bool(declared) or (isinstance(tool.get("type"), str) and tool["type"] not in ("function", "object", ""))


def _messages(text: str) -> str:
    example = 'write a JSON list such as [{"role": "user", "content": "…"}]'
    steps = _load(text) if text.lstrip().startswith(("[", "{")) else None
    if isinstance(steps, dict):
        steps = steps.get("messages")
    if not isinstance(steps, list) or not steps:
        raise ValueError(f"is not a list of messages; {example}")
    for place, step in enumerate(steps, 1):
        if not isinstance(step, dict) or not step:
            raise ValueError(f"has something other than an object as message {place}; {example}")
    return dump_json(steps)


def _load(text: str) -> Any:
    value = load_cell(text.strip())
    if "\\ud" in text or "\\uD" in text:
        try:
            dump_json(value).encode()
        except UnicodeEncodeError:
            raise ValueError("holds half of a character (a lone surrogate); remove it") from None
    return value


STRUCTURED: dict[str, Callable[[str], str | list[str]]] = {
    "documents": _documents,
    "tools": _tools,
    "messages": _messages,
}
