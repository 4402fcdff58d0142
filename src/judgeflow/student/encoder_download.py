"""Fetch a sentence encoder, and make its answer for a text independent of the texts around it."""

import io
import logging
from functools import lru_cache
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np

from judgeflow.errors import InputError
from judgeflow.judge.local_files import model_file
from judgeflow.student.encoder import GRAPH, TOKENIZER, Encoder

WEIGHTS = "onnx/model_quantized.onnx"
ONNXRUNTIME_DOMAIN = "com.microsoft"

log = logging.getLogger(__name__)


@lru_cache(maxsize=1)
def fetch_encoder(name: str) -> Encoder:
    """`name` is a model on the Hugging Face hub, or a folder laid out like one."""
    log.info("Loading the sentence encoder.")
    weights = model_file(name, WEIGHTS, notice=f"Downloading the sentence encoder {name}. This happens once.")
    tokenizer, package = model_file(name, TOKENIZER), io.BytesIO()
    try:
        with ZipFile(package, "w") as files:
            # A bare ZipInfo has a fixed date, so the same encoder is always the same bytes.
            files.writestr(ZipInfo(GRAPH), _scaled_per_token(weights.read_bytes()))
            files.writestr(ZipInfo(TOKENIZER), tokenizer.read_bytes())
        encoder = Encoder(package.getvalue())
        if encoder.encode(["a trial"])[0][1].ndim != 2:
            raise ValueError("it gives no vector for each token")
    # onnx, onnxruntime and tokenizers share no exception class.
    except Exception as error:
        raise InputError(
            f"{name} is not a sentence encoder that judgeflow can run: {error}. "
            f"Name a BERT-style model with {WEIGHTS} and {TOKENIZER}."
        ) from None
    return encoder


def _scaled_per_token(published: bytes) -> bytes:
    """The model with activations quantized token by token.

    As published, it picks one scale for a whole batch, so a row's verdict would depend on its neighbours.
    """
    import onnx
    from onnx.helper import make_node

    model: Any = onnx.load_from_string(published)
    constants = {"one": np.float32(1), "step": np.float32(1 / 127), "zero": np.uint8(128), "last": np.array([-1])}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value), f"jf.{name}") for name, value in constants.items()
    )
    axes_are_input = any(entry.version >= 18 for entry in model.opset_import if not entry.domain)
    nodes, scale_of, operands = [], dict[str, str](), dict[str, Any]()
    for node in model.graph.node:
        # The exporter writes DynamicQuantizeLinear, MatMulInteger, Cast, Mul; the token's scale follows that chain.
        scale = scale_of.get(node.input[0]) if node.input else None
        if node.op_type == "DynamicQuantizeLinear":
            scale_of[node.output[0]] = f"{node.output[0]}.scale"
            nodes += _quantized_by_token(node, axes_are_input)
        elif not scale:
            nodes.append(node)
        elif node.op_type in ("MatMulInteger", "Cast"):
            scale_of[node.output[0]] = scale
            operands[node.output[0]] = operands.get(node.input[0], node.input)
        elif node.op_type == "Mul":
            # One fused operator in place of the three saves two passes over the product.
            bytes_, weights, *zeros = operands[node.input[0]]
            unscaled, inputs = f"{node.output[0]}.unscaled", [bytes_, weights, "jf.one", node.input[1], *zeros]
            nodes += [
                make_node("MatMulIntegerToFloat", inputs, [unscaled], domain=ONNXRUNTIME_DOMAIN),
                make_node("Mul", [unscaled, scale], node.output),
            ]
        else:
            raise ValueError(f"its quantized operator {node.op_type} is not supported")
    if all(entry.domain != ONNXRUNTIME_DOMAIN for entry in model.opset_import):
        model.opset_import.add(domain=ONNXRUNTIME_DOMAIN, version=1)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return bytes(model.SerializeToString())


def _quantized_by_token(node: Any, axes_are_input: bool) -> list[Any]:
    """Nodes in place of a DynamicQuantizeLinear. They give the tokens' scales as BYTES.scale, and 1 for the batch's."""
    from onnx.helper import make_node

    (values,), (bytes_, batch_scale, zero) = node.input, node.output
    parts = "size", "peak", "scale", "rows", "scales", "count", "zeros", "flat", "shape"
    size, peak, scale, rows, scales, count, zeros, flat, shape = (f"{bytes_}.{part}" for part in parts)
    return [
        make_node("Abs", [values], [size]),
        make_node("ReduceMax", [size, "jf.last"], [peak])
        if axes_are_input
        else make_node("ReduceMax", [size], [peak], axes=[-1]),
        make_node("Mul", [peak, "jf.step"], [scale]),
        # With a row for each token, one operator both divides and rounds.
        make_node("Flatten", [values], [rows], axis=-1),
        make_node("Reshape", [scale, "jf.last"], [scales]),
        make_node("Shape", [scales], [count]),
        make_node("Expand", ["jf.zero", count], [zeros]),
        make_node("QuantizeLinear", [rows, scales, zeros], [flat], axis=0, domain=ONNXRUNTIME_DOMAIN),
        make_node("Shape", [values], [shape]),
        make_node("Reshape", [flat, shape], [bytes_]),
        make_node("Identity", ["jf.one"], [batch_scale]),
        make_node("Identity", ["jf.zero"], [zero]),
    ]
