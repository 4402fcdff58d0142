"""Turn the embedded model's published weights into CTranslate2's int8 format, once and without torch."""

import json
import logging
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from judgeflow.errors import InputError
from judgeflow.judge.local_files import model_file

MODEL = "google/flan-t5-base"
# Pinned, so that the same row gets the same verdict on every machine.
REVISION = "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"

log = logging.getLogger(__name__)


def converted_model() -> Path:
    """The folder of the converted model and its tokenizer, in the Hugging Face cache."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    folder = Path(HF_ASSETS_CACHE, "judgeflow", f"flan-t5-base-{REVISION[:12]}-int8")
    if folder.is_dir():
        return folder
    notice = f"Downloading the embedded judge, {MODEL} (990 MB). This happens once."
    weights = model_file(MODEL, "model.safetensors", revision=REVISION, notice=notice)
    config, tokenizer = (model_file(MODEL, name, revision=REVISION) for name in ("config.json", "tokenizer.json"))
    log.info("Preparing the embedded judge. This happens once.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft = Path(scratch, "model")
            draft.mkdir()
            _convert(weights, json.loads(config.read_bytes()), tokenizer, draft)
            shutil.copyfile(tokenizer, draft / "tokenizer.json")
            draft.rename(folder)
    except OSError as error:
        # The rename fails when another process has finished the same work first.
        if not folder.is_dir():
            raise InputError(
                f"Cannot write the embedded judge (250 MB) to {folder}: {error}. "
                "Free some space, or set HF_HOME to another folder."
            ) from None
    return folder


def _convert(weights: Path, config: dict[str, Any], tokenizer: Path, folder: Path) -> None:
    from ctranslate2.specs import Activation, TransformerSpec
    from safetensors import safe_open
    from tokenizers import Tokenizer

    spec = TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        pre_norm=True,
        activation=Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    with safe_open(weights, framework="numpy") as file:

        def weight(name: str) -> Any:
            return file.get_tensor(f"{name}.weight")

        spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = weight("shared")
        spec.decoder.projection.weight = weight("lm_head")
        for side in ("encoder", "decoder"):
            _fill_stack(getattr(spec, side), side, weight, config["relative_attention_max_distance"])

    ids = Tokenizer.from_file(tokenizer).compile().get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    tokens += [f"<unused_{number}>" for number in range(len(tokens), config["vocab_size"])]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))


def _fill_stack(stack: Any, side: str, weight: Callable[[str], Any], max_distance: int) -> None:
    import numpy as np

    def fill_attention(attention: Any, sublayer: str, kind: str, fused: tuple[str, ...]) -> None:
        attention.queries_scale = 1.0
        attention.layer_norm.gamma = weight(f"{sublayer}.layer_norm")
        for linear, letters in zip(attention.linear, fused, strict=True):
            linear.weight = np.concatenate([weight(f"{sublayer}.{kind}.{letter}") for letter in letters])

    stack.scale_embeddings = False
    stack.layer_norm.gamma = weight(f"{side}.final_layer_norm")
    # T5 keeps one position bias for a whole stack.
    bias = weight(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias")
    for number, layer in enumerate(stack.layer):
        block = f"{side}.block.{number}.layer"
        fill_attention(layer.self_attention, f"{block}.0", "SelfAttention", ("qkv", "o"))
        layer.self_attention.relative_attention_bias = bias
        layer.self_attention.relative_attention_max_distance = np.int32(max_distance)
        if side == "decoder":
            fill_attention(layer.attention, f"{block}.1", "EncDecAttention", ("q", "kv", "o"))
        last = f"{block}.{2 if side == 'decoder' else 1}"
        layer.ffn.layer_norm.gamma = weight(f"{last}.layer_norm")
        layer.ffn.linear_0.weight = weight(f"{last}.DenseReluDense.wi_0")
        layer.ffn.linear_0_noact.weight = weight(f"{last}.DenseReluDense.wi_1")
        layer.ffn.linear_1.weight = weight(f"{last}.DenseReluDense.wo")
