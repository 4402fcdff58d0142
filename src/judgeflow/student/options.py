"""The options of a distillation, for flags, deployment forms and Python."""

import re

from pydantic import Field

from judgeflow.errors import InputError
from judgeflow.logs.options import Scope, Selection
from judgeflow.options import DatasetOptions, RunOptions

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
NAME = re.compile(r"\w[\w.-]{0,39}", re.ASCII)


class DistillOptions(RunOptions, Scope, DatasetOptions):
    """The judge named here is the teacher."""

    encoder: str = DEFAULT_ENCODER
    """The sentence encoder: a Hugging Face model or a folder, with onnx/model_quantized.onnx and tokenizer.json."""
    logs: bool = False
    """Train on imported logs, which the teacher labels, in place of --train."""
    sample: int | None = Field(default=None, ge=1)
    """Of the logs, a random sample of N units; all of them when unset."""

    @property
    def selection(self) -> Selection | None:
        """The logs to train on, if any option asks for logs."""
        scope = self.model_dump(include=set(Scope.model_fields), exclude_defaults=True)
        if not (self.logs or self.sample or scope.keys() - {"seed"}):
            return None
        return Selection(**scope, sample=self.sample, all=not self.sample)


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(f"{name[:60]!r} cannot name a student. Use up to 40 letters, digits, dots, dashes or _.")
