"""A metric: the question put to a judge, and the form of the answer."""

import hashlib
import re
from functools import lru_cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from judgeflow.metrics.scale import MAX_COUNT, Output, Scale, fold_label
from judgeflow.metrics.shapes import FIELDS, LEVELS, Level, Shape
from judgeflow.rows import FIELD_NAMES

# These say who judges or describe the metric; the question stays the same without them.
_OUTSIDE_VERSION = {"name", "description", "model", "judges", "temperature", "reasoning_effort", "tuned_on"}
_OUTSIDE_VERSION |= {"higher_is_better", "timeout", "concurrency", "scorer_folder"}
_ENDPOINT_KEYS = {"base_url", "api_base", "url", "endpoint", "provider", "providers", "api_key", "api_key_env"}
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")

_scale = lru_cache(maxsize=256)(Scale)


class Metric(BaseModel):
    """A rubric or a function, with its output type and the fields that it reads."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    name: str = Field(default="metric", min_length=1, max_length=80)
    """Defaults to the file's name."""
    description: str | None = None
    """One line for the catalogue."""
    output: Output
    """The type of the verdict."""
    labels: list[str] | dict[str, str | None] | None = None
    """For categorical and multi_label: a list, or a mapping of label to description."""
    range: tuple[int, int] | None = None
    """For discrete: the lowest and highest value."""
    higher_is_better: bool = True
    """False where true, or a high value, marks a fault."""
    level: Level = "llm_span"
    """The unit of a log that is judged."""
    shape: Shape = "pair"
    """The fields that the judge sees."""
    uses_output: bool = True
    """For the rag shape: false hides the output from the judge."""
    reference: bool = False
    """Whether the judge also sees the reference column."""
    reasoning: bool = True
    """Whether the judge is asked for an explanation."""
    judges: int = Field(default=1, ge=1, le=99)
    """How many judges vote; an odd number."""
    model: str | None = None
    """The judge model, unless a flag names another."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """Sent only when set."""
    reasoning_effort: str | None = None
    """Sent only when set."""
    prompt: str | None = None
    """The rubric, in plain words."""
    scorer: str | None = None
    """For a code metric: module:function, in place of a prompt."""
    scorer_folder: str | None = None
    """Where the scorer's module is, if neither beside this file nor in the current folder."""
    scorer_hash: SkipJsonSchema[str | None] = None
    """Set on loading, so that changed code makes a new version."""
    inputs: list["Metric"] = []
    """For a composite metric: the metrics whose values the scorer receives."""
    timeout: float = Field(default=30, gt=0)
    """For a code metric: the seconds that one row may take."""
    concurrency: int | None = Field(default=None, ge=1, le=256)
    """For a code metric: how many rows are scored at once."""
    tuned_on: list[str] = []
    """Content hashes of the rows that shaped this prompt; scores leave them out."""

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if named := sorted(_ENDPOINT_KEYS & data.keys()):
            raise ValueError(
                f"A metric cannot name an endpoint or a key, so remove `{named[0]}`. "
                "Use --base-url or --provider, or `providers:` in judgeflow.yaml."
            )
        # A key left empty means its default.
        data = {key: value for key, value in data.items() if value is not None}
        parts = data.get("inputs")
        if parts and isinstance(parts, list) and all(isinstance(part, Metric) for part in parts):
            return _fitted_to_inputs(data, parts)
        if (shape := cls._any_spelling(data.get("shape"))) in ("full_trace", "full_session"):
            data.setdefault("level", LEVELS[shape][0])
        return data

    @field_validator("output", "level", "shape", mode="before")
    @classmethod
    def _any_spelling(cls, word: Any) -> Any:
        return fold_label(word).replace(" ", "_") if isinstance(word, str) else word

    @field_validator("labels", mode="before")
    @classmethod
    def _labels_as_text(cls, labels: Any) -> Any:
        if isinstance(labels, str):
            labels = [label.strip() for label in labels.split(",")]
        if isinstance(labels, list | tuple) and all(isinstance(label, str | int) for label in labels):
            return [str(label) for label in labels]
        if (
            isinstance(labels, dict)
            and None not in labels
            and all(isinstance(meaning, str | None) for meaning in labels.values())
        ):
            return {str(label): meaning for label, meaning in labels.items()}
        raise ValueError(
            "Give a list, such as [good, bad], or lines of `label: description` with no dashes. "
            "Put a label called null in quotes."
        )

    @field_validator("range", mode="before")
    @classmethod
    def _two_ends(cls, ends: Any) -> Any:
        if isinstance(ends, str) and (typed := re.fullmatch(r"(-?\d+) *(?:-|–|to|,|\.\.) *(-?\d+)", ends)):
            return typed.groups()
        if isinstance(ends, list | tuple) and len(ends) == 2:
            return ends
        raise ValueError("Give the lowest and the highest value, such as [1, 4].")

    @field_validator("scorer")
    @classmethod
    def _module_and_function(cls, scorer: str) -> str:
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*:\w+(\.\w+)*", scorer) or ".py:" in scorer:
            raise ValueError("Write it as module:function, such as checks:is_short for is_short in checks.py.")
        return scorer

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if problems := [problem for broken, problem in self._rules() if broken]:
            raise ValueError(" ".join(problems))
        return self

    def _rules(self) -> list[tuple[bool, str]]:
        labelled, labels = self.output in ("categorical", "multi_label"), list(self.labels or ())
        fewest = 2 if self.output == "categorical" else 1
        return [
            (
                bool((self.prompt or "").strip()) == bool(self.scorer),
                "Give either `prompt` (a rubric) or `scorer` (module:function).",
            ),
            (labelled and len(labels) < fewest, f"A {self.output} metric needs `labels`, such as [good, bad]."),
            (not labelled and bool(labels), f"A {self.output} metric takes no `labels`; remove them."),
            (
                len({fold_label(label) for label in labels} - {""}) < len(labels),
                "Labels must not be empty, and must differ by more than case or spacing.",
            ),
            (
                self.output == "discrete" and not (self.range and self.range[0] < self.range[1]),
                "A discrete metric needs `range`, lowest first, such as [1, 4].",
            ),
            (self.output != "discrete" and bool(self.range), f"A {self.output} metric takes no `range`; remove it."),
            (
                self.level not in LEVELS[self.shape] and not self.inputs,
                f"The shape {self.shape} reads {', '.join(FIELDS[self.shape])}, which the level {self.level} "
                f"does not supply. Use another shape, or the level {' or '.join(LEVELS[self.shape])}.",
            ),
            (not self.uses_output and self.shape != "rag", "`uses_output: false` goes with the rag shape alone."),
            (self.judges % 2 == 0, "`judges` must be an odd number, so that votes cannot tie."),
            (any(abs(end) > MAX_COUNT for end in self.range or ()), f"`range` must lie within ±{MAX_COUNT:,}."),
            (
                bool(_NOT_TEXT.search(f"{self.prompt}{self.description}{self.scorer_folder}{''.join(labels)}")),
                "It holds a character that is not text. Remove it, or write the character itself in place of \\u.",
            ),
            (not (self.name.strip() and self.name.isprintable()), "`name` must be one line of plain text."),
            (bool(self.inputs) and not self.scorer, "`inputs` go with a `scorer`, which combines their values."),
            (
                len({part.parameter for part in self.inputs}) < len(self.inputs),
                "The scorer receives each input by its name, so no two inputs may share one.",
            ),
            *(
                (
                    self.level not in LEVELS[part.shape],
                    f"All inputs judge the same unit, but {part.name} has the shape {part.shape}, "
                    f"which the level {self.level} does not supply. Leave it out, or set another `level`.",
                )
                for part in self.inputs
            ),
        ]

    @property
    def parameter(self) -> str:
        """The name under which a composite metric's scorer receives this one's value."""
        return re.sub(r"\W", "_", self.name)

    @property
    def scale(self) -> Scale:
        return _scale(self.output, tuple(self.labels or ()), self.range)

    @property
    def fields(self) -> tuple[str, ...]:
        """The columns that the judge sees, in the order shown."""
        if self.inputs:
            return tuple(field for field in FIELD_NAMES if any(field in part.fields for part in self.inputs))
        shown = [field for field in FIELDS[self.shape] if self.uses_output or field != "output"]
        return (*shown, "reference") if self.reference else tuple(shown)

    @property
    def version(self) -> str:
        """A hash of the question, whoever answers it."""
        question = self.model_dump_json(exclude={*_OUTSIDE_VERSION, "prompt", "inputs"}, exclude_defaults=True)
        parts = [f"{part.parameter}={part.version}" for part in self.inputs]
        return hashlib.sha256("\n".join([question, *parts, (self.prompt or "").strip()]).encode()).hexdigest()[:12]


def _fitted_to_inputs(data: dict[str, Any], parts: list[Metric]) -> dict[str, Any]:
    """A composite metric reads what its inputs read, at a level that suits them all."""
    needed = {field for part in parts for field in part.fields}
    shapes = {part.shape for part in parts} | ({"pair"} if {"input", "output"} <= needed else set())
    shape = [shape for shape in FIELDS if shape in shapes][-1]
    shared = [part.level for part in parts if all(part.level in LEVELS[other.shape] for other in parts)]
    return {
        "level": (shared or [parts[0].level])[0],
        **data,
        "shape": shape,
        "reference": "reference" in needed,
        "uses_output": shape != "rag" or "output" in needed,
    }
