"""A metric: the question put to a judge, and the form of the answer."""

import hashlib
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from judgeflow.metrics.scale import Output, Scale, fold_label
from judgeflow.metrics.shapes import FIELDS, LEVELS, Level, Shape

# These say who judges or describe the metric; the question stays the same without them.
_OUTSIDE_VERSION = {"name", "description", "model", "judges", "temperature", "reasoning_effort", "timeout", "tuned_on"}


class Metric(BaseModel):
    """A rubric or a function, with its output type and the fields that it reads."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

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
    scorer: str | None = Field(default=None, pattern=r"^[\w.]+:[\w.]+$")
    """For a code metric: module:function, in place of a prompt."""
    inputs: list["Metric"] = []
    """For a composite metric: the metrics whose values the scorer receives."""
    timeout: float = Field(default=30, gt=0)
    """For a code metric: the seconds that one row may take."""
    tuned_on: list[str] = []
    """Content hashes of the rows that shaped this prompt; scores leave them out."""

    @model_validator(mode="before")
    @classmethod
    def _level_follows_shape(cls, data: Any) -> Any:
        if isinstance(data, dict) and "level" not in data and data.get("shape") in ("full_trace", "full_session"):
            return {**data, "level": LEVELS[data["shape"]][0]}
        return data

    @field_validator("output", "level", "shape", mode="before")
    @classmethod
    def _any_spelling(cls, word: object) -> object:
        return fold_label(word).replace(" ", "_") if isinstance(word, str) else word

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
                self.level not in LEVELS[self.shape],
                f"The shape {self.shape} reads {', '.join(FIELDS[self.shape])}, which the level {self.level} "
                f"does not supply. Use another shape, or the level {' or '.join(LEVELS[self.shape])}.",
            ),
            (not self.uses_output and self.shape != "rag", "`uses_output: false` goes with the rag shape alone."),
            (self.judges % 2 == 0, "`judges` must be an odd number, so that votes cannot tie."),
        ]

    @cached_property
    def scale(self) -> Scale:
        return Scale(self.output, tuple(self.labels or ()), self.range)

    @property
    def fields(self) -> tuple[str, ...]:
        """The columns that the judge sees, in the order shown."""
        shown = [field for field in FIELDS[self.shape] if self.uses_output or field != "output"]
        return (*shown, "reference") if self.reference else tuple(shown)

    @property
    def version(self) -> str:
        """A hash of the question, whoever answers it."""
        question = self.model_dump_json(exclude=_OUTSIDE_VERSION, exclude_defaults=True)
        return hashlib.sha256(question.encode()).hexdigest()[:12]
