"""The sentence encoder: texts of any length in, one vector for each token out."""

import io
import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

GRAPH, TOKENIZER = "model.onnx", "tokenizer.json"
# The length that MiniLM was trained on. Longer texts are read in equal pieces.
PIECE_TOKENS = 128
# Small enough for a batch's activations to stay in the processor's cache.
BATCH_TOKENS = 512

_threads = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="judgeflow-encoder")


class Encoder:
    """A BERT-style ONNX model. `package` is a zip of it and its tokenizer, which the store keeps with a student."""

    def __init__(self, package: bytes) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.package = package
        settings = onnxruntime.SessionOptions()
        # Each thread runs batches of its own, which is faster than sharing one.
        settings.intra_op_num_threads, settings.log_severity_level = 1, 3
        with ZipFile(io.BytesIO(package)) as files:
            self._tokenizer = Tokenizer.from_str(files.read(TOKENIZER).decode()).compile()
            self._session = onnxruntime.InferenceSession(files.read(GRAPH), settings)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._opening, self._closing = self._tokenizer.encode("", padding=None, truncation=None).ids

    def encode(self, texts: Sequence[str]) -> list[tuple[Floats, Floats]]:
        """For each text, its unit-length vector and its tokens' vectors. Neither depends on the other texts."""
        encodings = self._tokenizer.encode_batch(
            list(texts), add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        pieces_of = [self._pieces(encoding.ids) for encoding in encodings]
        by_length: dict[int, list[tuple[int, ...]]] = defaultdict(list)
        for piece in dict.fromkeys(piece for pieces in pieces_of for piece in pieces):
            by_length[len(piece)].append(piece)
        batches = [
            pieces[start : start + BATCH_TOKENS // length]
            for length, pieces in sorted(by_length.items(), reverse=True)
            for start in range(0, len(pieces), BATCH_TOKENS // length)
        ]
        states: dict[tuple[int, ...], Floats] = {}
        for batch, output in zip(batches, _threads.map(self._run, batches), strict=True):
            states.update(zip(batch, output, strict=True))
        return [_pooled([states[piece] for piece in pieces]) for pieces in pieces_of]

    def _pieces(self, ids: list[int]) -> list[tuple[int, ...]]:
        count = -(-len(ids) // (PIECE_TOKENS - 2)) or 1
        ends = [len(ids) * number // count for number in range(count + 1)]
        return [(self._opening, *ids[ends[at] : ends[at + 1]], self._closing) for at in range(count)]

    def _run(self, batch: Sequence[Sequence[int]]) -> Floats:
        ids = np.array(batch, dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, {name: inputs[name] for name in self._inputs})[0])


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True)), 1e-9))


def _pooled(pieces: list[Floats]) -> tuple[Floats, Floats]:
    if len(pieces) == 1:
        return unit(pieces[0].sum(axis=0)), pieces[0][1:-1]
    return unit(np.concatenate(pieces).sum(axis=0)), np.concatenate([piece[1:-1] for piece in pieces])
