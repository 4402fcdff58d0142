"""Logged values: JSON inside strings, Python reprs, and media that must never reach a prompt."""

import ast
import hashlib
import json
import re
import warnings
from typing import Any

import orjson

MAX_REPR = 100_000
MEDIA_MARK = re.compile(r"\[(?:image|audio|video|file)\]")

_LABELLED_MEDIA = re.compile(
    r"data:(\w+)/[\w.+-]+(?:;[\w.=-]+){0,4};base64,(?:[\w+/=%-]|\\/)*+|@@@langfuseMedia:type=(\w+)[^@\s]*@@@", re.ASCII
)
# How the first bytes of common media files read in base64.
_SIGNATURES = {
    **dict.fromkeys(["iVBORw0KGgo", "/9j/", "_9j_", "R0lGOD"], "image"),
    **dict.fromkeys(["SUQz", "T2dnUw", "ZkxhQ"], "audio"),
    **dict.fromkeys(["UklGR", "JVBERi0", "GkXfo"], "file"),
}
_BARE_MEDIA = re.compile(rf"({'|'.join(_SIGNATURES)})[\w+/=-]{{60,}}+", re.ASCII)


def to_json(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except TypeError:
        # Half an emoji, a huge number or a set from a Python repr.
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str, skipkeys=True)
        return text.encode(errors="replace").decode()


def content_id(value: Any) -> str:
    """An id for a record that has none, which a second import repeats."""
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:16]


def as_text(value: Any) -> str:
    """Text as it is, nothing as the empty text, and anything else as JSON."""
    return value if isinstance(value, str) else "" if value is None else to_json(value)


def decoded(value: Any) -> Any:
    """The structure that a text spells, however often it was encoded; any other value as it is."""
    while isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        try:
            value = orjson.loads(value)
        except orjson.JSONDecodeError:
            return _loosely_decoded(value)
    return value


def _loosely_decoded(text: str) -> Any:
    try:
        return orjson.loads(to_json(json.loads(text)))
    except (ValueError, RecursionError):
        if len(text) > MAX_REPR or "'" not in text or text.lstrip()[0] == '"':
            return text
    try:
        with warnings.catch_warnings(action="ignore"):
            found = ast.literal_eval(text.strip())
        return orjson.loads(to_json(found)) if isinstance(found, dict | list) else text
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def mapping(value: Any) -> dict[str, Any]:
    """The value as a dictionary, which is empty if it is none."""
    value = value if type(value) is dict else decoded(value)
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """The value as a list, which is empty if it is none."""
    value = value if type(value) is list else decoded(value)
    return value if isinstance(value, list) else []


def first(record: dict[str, Any], *keys: str) -> Any:
    """The first of these keys' values that is neither null nor the empty text."""
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def media_mark(kind: str) -> str:
    """What stands for a picture, a recording or an attachment."""
    return next((f"[{name}]" for name in ("image", "audio", "video") if name in kind.lower()), "[file]")


def without_labelled_media(text: str) -> str:
    """Replace data URLs and Langfuse's references with a mark. Quick enough for every span of an import."""
    if ";base64," in text or "@@@langfuse" in text:
        return _LABELLED_MEDIA.sub(lambda found: media_mark(found[1] or found[2]), text)
    return text


def without_media(text: str) -> str:
    """Also replace bare base64 that begins as a media file does."""
    return _BARE_MEDIA.sub(lambda found: media_mark(_SIGNATURES[found[1]]), without_labelled_media(text))
