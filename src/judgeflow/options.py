"""The one definition of a job's options: flags, suite entries, deployment forms and Python all use it."""

from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator


def _plain_http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("Give a full address, such as http://localhost:11434/v1.")
    if parts.username or parts.password or parts.query:
        raise ValueError("The address is stored with each run, so it cannot hold a key. Set JUDGEFLOW_API_KEY instead.")
    return url.rstrip("/")


def _percent(share: Any) -> Any:
    return float(share[:-1]) / 100 if isinstance(share, str) and share.endswith("%") else share


Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_percent)]
BaseUrl = Annotated[str, AfterValidator(_plain_http_url)]


class Options(BaseModel):
    """A field's docstring is its help text."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, hide_input_in_errors=True
    )


class CallOptions(Options):
    """How an endpoint is called."""

    base_url: BaseUrl | None = None
    """An OpenAI-compatible endpoint; its key is JUDGEFLOW_API_KEY."""
    max_tokens: int | None = Field(default=None, ge=1)
    """The longest reply; sent only when set."""
    concurrency: int | None = Field(default=None, ge=1)
    """The most requests in flight; found automatically when unset."""
    rpm: float | None = Field(default=None, gt=0)
    """The most requests a minute."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds to wait for one reply; 120 when unset."""


class _Judges(Options):
    model: str | None = None
    """The judge: a model at the endpoint, local, or student:NAME."""
    provider: str | None = None
    """A provider named in judgeflow.yaml."""
    judges: int | None = Field(default=None, ge=1, le=99)
    """How many judges vote; an odd number."""
    panel: list[str] = []
    """A voter, as MODEL or MODEL@PROVIDER; repeat it to mix models."""
    cascade: str | None = None
    """A registered student that answers the rows it is sure of, before the model."""
    agreement: float = Field(default=0.95, gt=0.5, lt=1)
    """In a cascade: how often the student's answers must agree with the reference."""
    audit: float = Field(default=0.02, ge=0, le=1)
    """In a cascade: the share of the student's answers that the model checks."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """Sent only when set."""
    reasoning_effort: str | None = None
    """Sent only when set."""


class JudgeOptions(CallOptions, _Judges):
    """Who judges, and how they are called."""


class Tolerance(Options):
    """How many rows may fail."""

    max_failed: Share = 0.01
    """The share of rows that may get no verdict, such as 0.05 or 5%."""


class _Effort(Tolerance):
    workers: int | None = Field(default=None, ge=1)
    """Judge on a local Dask cluster with this many processes."""
    dask_address: str | None = None
    """Judge on the Dask cluster at this address."""
    batch: bool = False
    """Use the Batch API: half the price, within a day."""
    max_cost: float | None = Field(default=None, gt=0)
    """Stop, resumably, at this many US dollars."""


class RetryOptions(_Effort, CallOptions):
    """What may differ when failed rows are asked again. The judge stays the same."""


class RunOptions(_Effort, JudgeOptions):
    """How a run is carried out."""

    reuse: bool = False
    """Take the verdicts of unchanged rows from earlier runs."""
    fresh: bool = False
    """Start afresh even if an interrupted run could resume."""
    dry_run: bool = False
    """Check the input and estimate the cost, with no calls."""

    def after_spending(self, cost: float) -> Self:
        """The options for a job's next run: one cap covers them all."""
        if self.max_cost is None or self.dry_run:
            return self
        return self.model_copy(update={"max_cost": max(self.max_cost - cost, 1e-12)})


class DatasetOptions(Options):
    """How a table is read."""

    label: str | None = None
    """The column that holds the ground truth."""
    map: list[str] = []
    """FIELD=COLUMN: read a field from a column of another name; repeat it for each."""
    group: str | None = None
    """The column that marks related rows."""
    limit: int | None = Field(default=None, ge=1)
    """Use only the first N rows."""
    sheet: str | None = None
    """The sheet of a workbook."""

    @field_validator("map", mode="before")
    @classmethod
    def _pairs(cls, pairs: Any) -> Any:
        return [f"{field}={column}" for field, column in pairs.items()] if isinstance(pairs, dict) else pairs

    def reading(self) -> dict[str, Any]:
        """What it takes to read the same table again."""
        return self.model_dump(include=set(DatasetOptions.model_fields), exclude_defaults=True)


class Gate(Options):
    """The score that a test must reach."""

    min_score: float | None = Field(default=None, ge=0, le=1)
    """Fail if macro F1 is below this."""
    max_score: float | None = Field(default=None, ge=0)
    """Fail if RMSE is above this."""


class DatasetTestOptions(Gate, RunOptions, DatasetOptions):
    """The options of a dataset test."""


class ScoreOptions(Gate, Tolerance, DatasetOptions):
    """The options for scoring with no calls."""
