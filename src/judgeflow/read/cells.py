"""Cells are text. This is how every other kind of value becomes text, and how JSON in a cell is read back."""

import ast
import json
import re
import warnings
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

import orjson

from judgeflow.read.limits import MAX_NESTING

TOO_DEEP = f"is nested deeper than the limit of {MAX_NESTING} levels; flatten it"
# Python's parser takes a hundred times the text's size in memory.
_LONGEST_LITERAL = 10**6
_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_STRINGS_WITHOUT_COMMAS = re.compile(rf"\[{_STRING}(?:\s+{_STRING})++\]")

# Python writes a missing number as NaN, which is not JSON.
LENIENT_JSON = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word, strict=False)


def as_text(value: Any) -> str | None:
    """A value as a cell, or None if it is missing. Lists and mappings become JSON. Raises `ValueError`."""
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        # Workbooks and data frames hold the whole number 7 as 7.0.
        return None if value != value else str(value).removesuffix(".0")
    if isinstance(value, list | tuple | Mapping | set | frozenset):
        return dump_json(value)
    if isinstance(value, bytes):
        try:
            return value.decode() or None
        except UnicodeDecodeError:
            raise ValueError("holds bytes that are not UTF-8 text; a judge reads text alone") from None
    if isinstance(value, datetime) and value.timetz() == time():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    return as_text(value.tolist()) if hasattr(value, "tolist") else str(value)


def dump_json(value: Any) -> str:
    """Compact JSON, so that spacing and escapes in the file do not change a row's hash."""
    try:
        text = orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS).decode()
    except orjson.JSONEncodeError:
        _check_nesting(value)
        return json.dumps(value, default=_plain, ensure_ascii=False, separators=(",", ":"), skipkeys=True)
    if text.count("[") + text.count("{") > MAX_NESTING:
        _check_nesting(value)
    return text


def load_json(text: str) -> Any:
    """Raises `json.JSONDecodeError`, or a plain `ValueError` past a limit."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        try:
            return LENIENT_JSON.decode(text)
        except RecursionError:
            raise ValueError(TOO_DEEP) from None


def load_cell(text: str) -> Any:
    """A list or mapping in a cell: JSON, or as pandas writes one to CSV. Raises `ValueError` with the remedy."""
    try:
        return load_json(text)
    except json.JSONDecodeError as error:
        fault = f"is not valid JSON ({error.msg.removesuffix(' at').lower()} at character {error.pos + 1}); repair it"
    if len(text) > _LONGEST_LITERAL:
        raise ValueError(fault)
    try:
        with warnings.catch_warnings(action="ignore"):
            if _STRINGS_WITHOUT_COMMAS.fullmatch(text):
                # A numpy array prints so, and Python would join its items into one.
                return [ast.literal_eval(item) for item in re.findall(_STRING, text)]
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError(fault) from None
    if not isinstance(value, list | dict):
        raise ValueError(fault)
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple):
        return list(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return value.tolist() if hasattr(value, "tolist") else as_text(value)


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        inside = (child for item in level for child in (item.values() if isinstance(item, Mapping) else item))
        # By identity, so that a list that holds itself twice does not double at each level.
        level = list({id(child): child for child in inside if isinstance(child, list | tuple | dict)}.values())
        if not level:
            return
    raise ValueError(TOO_DEEP)
