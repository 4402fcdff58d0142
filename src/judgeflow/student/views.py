"""What a student sees of a row: each text's meaning and wording, and measures of how the texts relate."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

import numpy as np

from judgeflow.rows import Fields
from judgeflow.student.blas import one_blas_thread
from judgeflow.student.encoder import Encoder, Floats
from judgeflow.student.overlap import Text, joined, nearest_of, overlap, overlap_beyond, overlap_in_context, surface

Result = TypeVar("Result")

MEASURES = "measures"
MAX_ROW_CHARACTERS = 200_000
# Token vectors take 1.5 kB each, so rows are read a batch at a time.
BATCH_CHARACTERS = 40_000
BATCH_ROWS = 500
CONTEXT_WORDS = 40
ALTERNATIVES = re.compile(r"\s\|\s")


@dataclass(frozen=True)
class Views:
    """`vectors` holds the measures and each judged field's embedding; `texts` holds those fields as written."""

    vectors: dict[str, Floats]
    texts: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.vectors[MEASURES])

    def take(self, places: Sequence[int]) -> "Views":
        return Views(
            {name: rows[list(places)] for name, rows in self.vectors.items()},
            {name: [rows[place] for place in places] for name, rows in self.texts.items()},
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Views"]) -> "Views":
        return cls(
            {name: np.concatenate([part.vectors[name] for part in parts]) for name in parts[0].vectors},
            {name: [text for part in parts for text in part.texts[name]] for name in parts[0].texts},
        )


def characters(fields: Fields) -> int:
    return sum(len(field) if isinstance(field, str) else sum(map(len, field)) for field in fields.values())


def batch_bounds(rows: Sequence[Fields]) -> Iterator[slice]:
    """Consecutive slices of rows, each small enough to read at once."""
    start = size = 0
    for place, fields in enumerate(rows, 1):
        size += characters(fields)
        if size >= BATCH_CHARACTERS or place - start == BATCH_ROWS or place == len(rows):
            yield slice(start, place)
            start, size = place, 0


def in_batches(work: Callable[[Sequence[Fields]], Result], rows: Sequence[Fields]) -> Iterator[Result]:
    """Two batches at a time, so that the encoder has work while Python measures the other."""
    with one_blas_thread(), ThreadPoolExecutor(2) as threads:
        yield from threads.map(work, (rows[bounds] for bounds in batch_bounds(rows)))


def read_views(encoder: Encoder, names: Sequence[str], rows: Sequence[Fields]) -> Views:
    """The views of one batch of rows, whose fields are `names`."""
    passages = [{name: _passages(name, fields[name]) for name in names} for fields in rows]
    read = _read(encoder, [text for row in passages for texts in row.values() for text in texts])
    parts = [{name: [read[text] for text in texts] for name, texts in row.items()} for row in passages]
    wholes = [{name: joined(texts) for name, texts in row.items()} for row in parts]
    measures = np.array([_measures(*row) for row in zip(parts, wholes, strict=True)], dtype=np.float32)
    if {"input", "output", "reference"} <= set(names):
        measures = np.hstack([measures, _as_answers(encoder, parts)])
    judged = [name for name in names if name in ("input", "output")]
    vectors = {name: np.array([row[name].vector for row in wholes]) for name in judged}
    return Views({**vectors, MEASURES: measures}, {name: [row[name].raw for row in wholes] for name in judged})


def _read(encoder: Encoder, texts: list[str]) -> dict[str, Text]:
    distinct = list(dict.fromkeys(texts))
    return {text: Text(text, *reading) for text, reading in zip(distinct, encoder.encode(distinct), strict=True)}


def _passages(name: str, field: str | list[str]) -> list[str]:
    """A field's documents, tools or alternative references, which are compared one by one as well as together."""
    if not isinstance(field, str):
        return field or [""]
    if name == "tools":
        return [json.dumps(tool, ensure_ascii=False) for tool in json.loads(field)] or [""]
    return ALTERNATIVES.split(field) if name == "reference" else [field]


def _measures(parts: dict[str, list[Text]], wholes: dict[str, Text]) -> list[float]:
    measures = [measure for text in wholes.values() for measure in surface(text)]
    # Each pair has its text first and its source second.
    for name, source in combinations(sorted(wholes, key=lambda name: (name != "output", name != "input")), 2):
        if name not in ("input", "output"):
            continue
        text, nearest = wholes[name], nearest_of(wholes[name], parts[source])
        together = overlap(text, wholes[source])
        measures += together
        if source != "input":
            measures += together if len(parts[source]) == 1 else overlap(text, nearest)
        if name == "output" and source != "input" and "input" in wholes:
            measures += overlap_beyond(text, nearest if source == "reference" else wholes[source], wholes["input"])
    return measures


def _as_answers(encoder: Encoder, rows: list[dict[str, list[Text]]]) -> Floats:
    """Compare output and reference as replies to the end of the input, since a bare name or date says little."""
    triples = []
    for row in rows:
        question, (output,) = " ".join(row["input"][0].raw.split()[-CONTEXT_WORDS:]), row["output"]
        triples.append((f"{question} {output.raw}", f"{question} {nearest_of(output, row['reference']).raw}", question))
    read = _read(encoder, [text for triple in triples for text in triple])
    return np.array([overlap_in_context(*(read[text] for text in triple)) for triple in triples], dtype=np.float32)
