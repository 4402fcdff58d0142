"""How far two texts say the same thing: in words, letters, numbers, names and meaning."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from judgeflow.accents import decomposed
from judgeflow.student.encoder import Floats, unit

WORD = re.compile(r"\w+")
NUMBER = re.compile(r"\d+")
_COUNTED = "zero one two three four five six seven eight nine ten eleven twelve"
NUMERALS = {word: str(number) for number, word in enumerate(_COUNTED.split())}
SHORT_WORD = 3
STEM = 5
ALIGNED_AT_ONCE = 1024


@dataclass
class Text:
    """One text and the encoder's reading of it."""

    raw: str
    vector: Floats
    tokens: Floats

    @cached_property
    def written(self) -> list[str]:
        plain = self.raw
        if not plain.isascii():
            plain = "".join(part for part in decomposed(plain) if not unicodedata.combining(part))
        return WORD.findall(plain)

    @cached_property
    def words(self) -> list[str]:
        return [NUMERALS.get(word, word) for word in map(str.casefold, self.written)]

    @cached_property
    def triples(self) -> frozenset[object]:
        line = f" {' '.join(self.words)} "
        return frozenset(line[at : at + 3] for at in range(len(line) - 2))

    @cached_property
    def units(self) -> tuple[frozenset[object], ...]:
        """Words, stems of longer words, word pairs, letter triples and numbers. Length stands in for a stop list."""
        words = self.words
        return (
            frozenset(words),
            frozenset(word[:STEM] for word in words if len(word) > SHORT_WORD),
            frozenset(pairwise(words)),
            self.triples,
            frozenset(NUMBER.findall(" ".join(words))),
        )

    @cached_property
    def names(self) -> frozenset[object]:
        return frozenset(word for word, written in zip(self.words, self.written, strict=True) if written[0].isupper())

    @cached_property
    def weights(self) -> Floats:
        """The encoder gives longer vectors to the tokens that carry meaning."""
        return np.square(self.tokens).sum(axis=1) if len(self.tokens) else np.ones(1, dtype=np.float32)

    @cached_property
    def directions(self) -> Floats:
        return unit(self.tokens) if len(self.tokens) else self.vector[None]


def joined(texts: list[Text]) -> Text:
    """Several passages as one text."""
    if len(texts) == 1:
        return texts[0]
    vector = unit(np.sum([text.vector for text in texts], axis=0))
    return Text("\n".join(text.raw for text in texts), vector, np.concatenate([text.tokens for text in texts]))


def nearest_of(text: Text, passages: list[Text]) -> Text:
    """The passage most like the text, in meaning and in how far one spells out the other."""

    def likeness(passage: Text) -> float:
        shorter, longer = sorted((text.triples, passage.triples), key=len)
        return float(passage.vector @ text.vector) + _found(shorter, longer)[0]

    return passages[0] if len(passages) == 1 else max(passages, key=likeness)


def surface(text: Text) -> list[float]:
    """A text's length, repetition and mix of characters."""
    words, size = text.words, max(len(text.raw), 1)
    count = max(len(words), 1)
    return [
        math.log1p(len(words)),
        math.log(size),
        len(text.tokens) / count,
        len(set(words)) / count,
        (len(set(pairwise(words))) + 1) / count,
        sum(word[0].isupper() for word in text.written) / count,
        sum(map(str.isdigit, words)) / count,
        1 - sum(map(len, words)) / size,
        float("?" in text.raw),
        float("!" in text.raw),
    ]


def overlap(first: Text, second: Text) -> list[float]:
    """Each measure in both directions: how much of the first is in the second, and the reverse."""
    measures = [float(first.vector @ second.vector), math.log((len(first.raw) + 1) / (len(second.raw) + 1))]
    for text, other in ((first, second), (second, first)):
        for ours, theirs in zip((*text.units, text.names), (*other.units, other.units[0]), strict=True):
            measures += _found(ours, theirs)
    for matches, text in zip(_best_matches(first.directions, second.directions), (first, second), strict=True):
        ordered = np.sort(matches)
        measures += [_average(matches, text.weights), *ordered[[0, len(ordered) // 4, len(ordered) // 2, -1]]]
    return measures


def overlap_beyond(first: Text, second: Text, given: Text) -> list[float]:
    """The overlap of what two texts add to a third. An answer gets no credit for repeating the question."""
    measures = []
    for ours, theirs, known in zip(first.units, second.units, given.units, strict=True):
        measures += _found(ours - known, theirs) + _found(theirs - known, ours)
    news = []
    for matches, text in zip(_best_matches(first.directions, second.directions), (first, second), strict=True):
        weights = text.weights * np.square(np.maximum(1 - _best_matches(text.directions, given.directions)[0], 0.01))
        measures.append(_average(matches, weights))
        news.append(unit(weights @ text.directions))
    return [*measures, float(news[0] @ news[1])]


def overlap_in_context(first: Text, second: Text, context: Text) -> list[float]:
    """The overlap of two texts that were each read after the same context, which their tokens begin with."""
    ours, theirs = (
        unit(text.tokens[len(context.tokens) :]) if len(text.tokens) > len(context.tokens) else text.directions
        for text in (first, second)
    )
    forward, backward = _best_matches(ours, theirs)
    return [
        float(first.vector @ second.vector),
        float(unit(first.vector - context.vector) @ unit(second.vector - context.vector)),
        float(unit(ours.sum(axis=0)) @ unit(theirs.sum(axis=0))),
        *map(float, (forward.mean(), forward.max(), backward.mean(), backward.min())),
    ]


def _found(ours: frozenset[object], theirs: frozenset[object]) -> list[float]:
    """The share of ours that is among theirs, and how many are not."""
    missing = len(ours - theirs)
    return [1 - missing / len(ours) if ours else 0.5, math.log1p(missing)]


def _average(values: Floats, weights: Floats) -> float:
    return float(values @ weights / weights.sum())


def _best_matches(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """For each token of each text, the cosine of the nearest token in the other."""
    forward, backward = [], np.full(len(second), -1, dtype=np.float32)
    for start in range(0, len(first), ALIGNED_AT_ONCE):
        cosines = first[start : start + ALIGNED_AT_ONCE] @ second.T
        forward.append(cosines.max(axis=1))
        np.maximum(backward, cosines.max(axis=0), out=backward)
    return np.concatenate(forward), backward
