"""Find the verdict in a model's reply. A reply that could mean two things has none."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import orjson

from judgeflow.metrics.scale import Scale, Value, fold_label

MOST_OBJECTS = 50

_THINK_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s{0,200}"')
_LEAD_IN = re.compile(
    r"(?:(?:the|my) )?(?:final )?(?:answer|verdict|label|value|score|rating|output|response)(?: is:?|:)", re.IGNORECASE
)
_DECORATION = " \t\r\n*`\"'"


def read_reply(text: str, scale: Scale) -> tuple[Value, str | None]:
    """The value and the explanation. Raises `ValueError`, with the reason, if there is no one clear value."""
    with suppress(orjson.JSONDecodeError):
        whole = orjson.loads(text)
        if isinstance(whole, dict) and "value" in whole and text.count('"value"') == 1:
            return _verdict(whole, scale)
    text = outside_thinking(text)
    verdicts = [_verdict(found, scale) for found in json_objects(text) if "value" in found]
    if not verdicts:
        return _bare_verdict(text, scale)
    if any(value != verdicts[0][0] for value, _ in verdicts):
        raise ValueError("the reply gives two different values")
    return verdicts[-1]


def outside_thinking(text: str) -> str:
    kept, start, thinking = list[str](), 0, False
    for tag in _THINK_TAG.finditer(text):
        if tag[1]:
            # Chat templates often open the tag themselves, so a lone closing tag ends a draft too.
            kept, start, thinking = (kept if thinking else []), tag.end(), False
        elif not thinking:
            kept.append(text[start : tag.start()])
            thinking = True
    if thinking:
        raise ValueError("the reply ends inside its <think> tag")
    return "".join([*kept, text[start:]])


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in prose or a Markdown fence, with keys in lower case."""
    decoder, end = json.JSONDecoder(strict=False, object_pairs_hook=_one_value), 0
    starts = list(islice(_OBJECT_START.finditer(text), MOST_OBJECTS + 1))
    if len(starts) > MOST_OBJECTS:
        raise ValueError(f"the reply holds over {MOST_OBJECTS} JSON objects")
    for start in starts:
        if start.start() >= end:
            try:
                found, end = decoder.raw_decode(text, start.start())
            except json.JSONDecodeError as broken:
                # What a broken object quotes is not the judge's verdict.
                end = len(text) if broken.msg.startswith("Unterminated") else broken.pos + 1
            except RecursionError:
                return
            else:
                yield found


def _one_value(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {key.lower(): item for key, item in pairs}
    if any(key.lower() == "value" and item != found["value"] for key, item in pairs):
        raise ValueError("the reply's value is not one clear value")
    return found


def _verdict(found: dict[str, Any], scale: Scale) -> tuple[Value, str | None]:
    explanation = found.get("explanation")
    try:
        # JSON can spell half a surrogate pair, which Parquet cannot hold.
        return scale.parse(found["value"]), str(explanation).encode(errors="replace").decode() if explanation else None
    except RecursionError:
        raise ValueError("the reply is nested too deeply") from None


def _bare_verdict(text: str, scale: Scale) -> tuple[Value, str | None]:
    text = re.sub(r"^```\w*\n", "", text.strip())
    if not text:
        raise ValueError("the reply is empty")
    with suppress(ValueError):
        return scale.parse(_undecorated(text)), None
    named = _labels_named(text, scale)
    if len(named) > 1:
        raise ValueError("the reply names more than one label")
    last_line = text.rpartition("\n")[2].strip(_DECORATION)
    candidates = [last_line] if _LEAD_IN.match(last_line) else []
    if named:
        # "Yes, because…": a label that stands alone at the start. A number there may be a list's.
        candidates.append(re.split(r"[,.:;!\n]| [-–—] ", text, maxsplit=1)[0])
    for candidate in candidates:
        with suppress(ValueError):
            value = scale.parse(_undecorated(candidate))
            if not named or value in named:
                return value, text
    raise ValueError(f"the reply holds no value that is {scale.allowed[:200]}")


def _undecorated(text: str) -> str:
    text = text.strip(_DECORATION)
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :]
    return text.lstrip(_DECORATION).rstrip(_DECORATION + ".!")


def _labels_named(text: str, scale: Scale) -> list[Value]:
    words = ("true", "false", "yes", "no") if scale.output == "boolean" else scale.labels
    if not words or scale.output == "multi_label":
        return []
    # Longest first, so that "not relevant" is not also "relevant".
    choices = "|".join(re.escape(fold_label(word)) for word in sorted(words, key=len, reverse=True))
    found = set(re.findall(rf"(?<!\w)(?:{choices})(?!\w)", fold_label(text)))
    return list(dict.fromkeys(scale.parse(word) for word in found))
