"""The code presets that read plain text."""

import json
import re
import unicodedata
from collections import Counter
from typing import Any

from judgeflow.accents import composed, decomposed

ARTICLES = {"a", "an", "the"}
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u9fff])")
# Punctuation that changes a number stays: -5, 3.14, 1/2, 50%.
_KEPT = re.compile(r"(?<!\w)-(?=\d)|(?<![^\W\d])\.(?=\d)|(?<=\d)[/:](?=\d)|[%#]")
_DROPPED = re.compile(r"(?<=\d),(?=\d{3}(?!\d))|['’]|(?<=[^\W\d])\.(?=[^\W\d](?!\w))")


def exact_match(output: str, reference: str) -> bool:
    return any(_words(output) == _words(answer) for answer in _answers(reference))


def token_overlap(output: str, reference: str) -> float:
    return max(_f1(Counter(_words(output)), Counter(_words(answer))) for answer in _answers(reference))


def valid_json(output: str) -> dict[str, Any]:
    try:
        strict_json(output)
    except ValueError as error:
        return {"value": False, "explanation": f"Not JSON: {error}."}
    return {"value": True}


def strict_json(text: str) -> Any:
    """Python reads NaN and Infinity, which JSON does not have."""

    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not allowed")

    return json.loads(text, parse_constant=refuse)


def _answers(reference: str) -> list[str]:
    """A JSON list of texts holds several acceptable answers."""
    try:
        answers = json.loads(reference) if reference.lstrip().startswith("[") else None
    except ValueError:
        answers = None
    return [reference, *answers] if answers and all(isinstance(answer, str) for answer in answers) else [reference]


def _words(text: str) -> list[str]:
    text = _DROPPED.sub("", composed(decomposed(text)).casefold())
    kept = {match.start() for match in _KEPT.finditer(text)}
    spaced = "".join(
        " " if unicodedata.category(character)[0] == "P" and index not in kept else character
        for index, character in enumerate(text)
    )
    words = _UNSPACED.sub(r" \1 ", spaced).split()
    # An answer can be an article or a sign alone, as the option "A" is.
    return [word for word in words if word not in ARTICLES] or words or text.split()


def _f1(found: Counter[str], expected: Counter[str]) -> float:
    total = found.total() + expected.total()
    return 2 * (found & expected).total() / total if total else 1.0
