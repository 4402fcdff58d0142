"""The embedded judge: flan-t5-base on this machine's CPU, choosing the likeliest of a metric's options."""

import asyncio
import os
import threading
import time
import unicodedata
from collections.abc import AsyncGenerator, Sequence
from functools import cache

import numpy as np

from judgeflow.accents import composed, decomposed
from judgeflow.errors import InputError
from judgeflow.judge.local_conversion import MODEL, REVISION, converted_model
from judgeflow.judge.protocol import Outcome, Status
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Value
from judgeflow.rows import Fields, Row

MAX_TOKENS = 512
MAX_LOST_SYMBOLS = 0.25
BATCH_ROWS = 32
THREAD_ROWS = 8
# No text this long fits in MAX_TOKENS, so it is refused without being tokenized.
MAX_CHARACTERS = 40 * MAX_TOKENS

_loading = threading.Lock()


class LocalJudge:
    """Judges boolean and categorical metrics. Cheap to build: the model loads on first use, once a process."""

    def __init__(self, metric: Metric) -> None:
        if metric.output not in ("boolean", "categorical"):
            raise InputError(
                f"The embedded judge only chooses among options, so it cannot give the {metric.output} value that "
                f"{metric.name!r} asks for. Name another model with --model."
            )
        self._metric = metric
        labels = metric.scale.labels
        self._values: Sequence[Value] = labels or (True, False)
        self._options = [label.replace("_", " ") for label in labels] or ["yes", "no"]

    async def judge(self, rows: Sequence[Row]) -> AsyncGenerator[Outcome, None]:
        # Rows of like length waste little on padding.
        by_length = sorted(rows, key=lambda row: len(self.prompt(row.fields)))
        for start in range(0, len(by_length), BATCH_ROWS):
            for outcome in await asyncio.to_thread(self._judge_batch, by_length[start : start + BATCH_ROWS]):
                yield outcome

    def prompt(self, fields: Fields) -> str:
        """The rubric as a question, the labelled fields, and the options."""
        rubric = " ".join((self._metric.prompt or "").split())
        if rubric.casefold().startswith("true if "):
            rubric = f"Is it true that {rubric[len('true if ') :].rstrip('.')}?"
        # The model does better when it meets the reference before the text that it judges.
        names = sorted(self._metric.fields, key=lambda name: name == "output")
        shown = [f"{name.capitalize()}: {_text(fields[name])}" for name in names]
        return "\n".join([rubric, *shown, f"Options: {', '.join(self._options)}", "Answer:"])

    def _judge_batch(self, rows: Sequence[Row]) -> list[Outcome]:
        with _loading:
            model = _model()
        started = time.perf_counter()
        options = self._read_options(model)
        outcomes, readable = [], {}
        for row in rows:
            prompt = self.prompt(row.fields)
            if len(prompt) > MAX_CHARACTERS or len(tokens := model.tokens(prompt)) > MAX_TOKENS:
                reason = f"With the rubric, the row is longer than the {MAX_TOKENS} tokens of the embedded judge."
                outcomes.append(Outcome(row.position, Status.TOO_LONG, reason=reason))
            elif name := next((name for name in self._metric.fields if not model.reads(_text(row.fields[name]))), ""):
                reason = f"The embedded judge cannot read the script or symbols in `{name}`."
                outcomes.append(Outcome(row.position, Status.UNREADABLE, reason=reason))
            else:
                readable[row.position] = tokens
        for position, chances in zip(readable, model.chances(list(readable.values()), options), strict=True):
            best = int(chances.argmax())
            chance = float(chances[best])
            explanation = f"The model gives {self._options[best]!r} a probability of {chance:.0%}."
            outcomes.append(Outcome(position, Status.OK, self._values[best], explanation, confidence=chance))
        for outcome in outcomes:
            outcome.served_model, outcome.fingerprint = MODEL, REVISION[:12]
            outcome.latency_ms = (time.perf_counter() - started) * 1000 / len(rows)
        return outcomes

    def _read_options(self, model: "_Model") -> list[list[str]]:
        if not all(map(model.reads, [self._metric.prompt or "", *self._options])):
            raise InputError(
                f"The embedded judge cannot read the script or symbols in the rubric or labels of "
                f"{self._metric.name!r}. Name another model with --model."
            )
        return [model.tokens(option)[:-1] for option in self._options]


class _Model:
    def __init__(self) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        folder = converted_model()
        try:
            self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
            # Threads that share one batch spin while they wait for each other, so each takes its own.
            threads = min(os.cpu_count() or 1, BATCH_ROWS // THREAD_ROWS)
            self._translator = ctranslate2.Translator(
                str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"Cannot load the embedded judge: {error}. Delete {folder} to make it again.") from None
        self._ids = self._tokenizer.get_vocab()
        self._letters = {token for token in self._ids if len(token) == 1}

    def tokens(self, text: str) -> list[str]:
        # The space keeps a literal </s> from ending the text.
        tokens: list[str] = self._tokenizer.tokenize(self._respelled(text).replace("<", "< "))
        return tokens

    def reads(self, text: str) -> bool:
        """Whether the vocabulary has every letter and digit of the text, and nearly all of the rest."""
        visible = "".join(self._respelled(text).split())
        lost = [character for character in visible if character not in self._letters]
        return len(lost) <= MAX_LOST_SYMBOLS * len(visible) and not any(map(str.isalnum, lost))

    def chances(self, prompts: list[list[str]], options: list[list[str]]) -> np.ndarray:
        """For each prompt, the probability of each option among the options."""
        if not prompts:
            return np.empty((0, len(options)))
        firsts = [option[0] for option in options]
        if len(set(firsts)) == len(firsts) and "▁" not in firsts:
            # One decoding step tells these options apart, so each prompt is encoded once.
            steps = self._translator.translate_batch(
                prompts, max_batch_size=THREAD_ROWS, beam_size=1, max_decoding_length=1, return_logits_vocab=True
            )
            ids = [self._ids[token] for token in firsts]
            logits = np.array([np.asarray(step.logits[0][0])[ids] for step in steps], dtype=float)
        else:
            scored = [
                self._translator.score_batch(prompts, [option] * len(prompts), max_batch_size=THREAD_ROWS)
                for option in options
            ]
            logits = np.array([[sum(result.log_probs) for result in results] for results in scored]).T
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _respelled(self, text: str) -> str:
        """The text with accents that the vocabulary lacks taken off, so that Erdős reads as Erdos."""
        if text.isascii():
            return text
        return "".join(
            letter if letter in self._letters else unicodedata.normalize("NFD", letter)[0]
            for letter in composed(decomposed(text))
        )


_model = cache(_Model)


def _text(field: str | list[str]) -> str:
    return field if isinstance(field, str) else "\n".join(field)
