"""The options of the jobs on logs, for flags, suite entries and deployment forms."""

from datetime import date
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from judgeflow.logs.times import moment
from judgeflow.options import Options, RunOptions

DEFAULT = "default"
DEFAULT_LAST = 5
DEFAULT_SAMPLE = 100


class StreamOptions(Options):
    """Where logs are kept."""

    project: str = Field(default=DEFAULT, min_length=1, max_length=80)
    """The project."""
    stream: str | None = Field(default=None, min_length=1, max_length=80)
    """The log stream; `default` unless an experiment is named."""
    experiment: str | None = Field(default=None, min_length=1, max_length=80)
    """An experiment, in place of a log stream."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.stream and self.experiment:
            raise ValueError("Give either --stream or --experiment, not both.")
        return self


class Scope(StreamOptions):
    """Which units can be chosen."""

    since: str | None = None
    """Only units from this time on: 2026-03-01, 2026-03-01T09:00+01:00, or an age such as 30m, 24h or 7d."""
    span_name: str | None = None
    """Only spans of this name, or the traces and sessions that hold one; * matches any text."""
    metadata: list[str] = []
    """KEY=VALUE: only units with this metadata; repeat it for each."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """Which random sample is drawn."""

    @field_validator("since", mode="before")
    @classmethod
    def _readable_time(cls, since: Any) -> Any:
        since = since.isoformat() if isinstance(since, date) else since
        if isinstance(since, str):
            moment(since)
        return since

    @field_validator("metadata", mode="before")
    @classmethod
    def _mapping_as_pairs(cls, pairs: Any) -> Any:
        return [f"{key}={value}" for key, value in pairs.items()] if isinstance(pairs, dict) else pairs

    @field_validator("metadata")
    @classmethod
    def _are_pairs(cls, pairs: list[str]) -> list[str]:
        if not all(pair.find("=") > 0 for pair in pairs):
            raise ValueError("Write each as KEY=VALUE, such as environment=production.")
        return pairs


class Selection(Scope):
    """Which units are chosen."""

    last: int | None = Field(default=None, ge=1)
    """The latest N units; 5 unless --since, --sample, --all or --new is given."""
    sample: int | None = Field(default=None, ge=1)
    """A random sample of N units."""
    all: bool = False
    """Every unit."""
    new: bool = False
    """Only units that this version of the metric has not judged yet."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.last, self.sample, self.all))) > 1:
            raise ValueError("Give only one of --last, --sample and --all.")
        return self

    @property
    def most(self) -> int | None:
        """How many units to take; None for all."""
        return self.last or self.sample or (None if self.all or self.new or self.since else DEFAULT_LAST)


class LogsTestOptions(RunOptions, Selection):
    """The options of a test on logs."""

    labels: str | None = None
    """A sheet from `logs export` with its ground truth filled in, to correct the rate."""
    calibration: str | None = None
    """A dataset test of the same metric version and model, whose error rates correct the rate."""
