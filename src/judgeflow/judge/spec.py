"""A judge as plain data with no key in it, so that any worker can build it."""

import hashlib
from typing import Self

from pydantic import BaseModel, ConfigDict

from judgeflow.endpoint.dialect import Sampling
from judgeflow.errors import InputError
from judgeflow.judge.prompt import instructions
from judgeflow.metrics.metric import Metric
from judgeflow.options import JudgeOptions
from judgeflow.settings import Endpoint, Price, Settings, load_settings
from judgeflow.store import Store

LOCAL = "local"
STUDENT = "student:"
DEFAULT_TIMEOUT = 120.0

NO_MODEL = """The metric {name!r} needs a judge model. Name one with --model, or with `model:` in judgeflow.yaml:
  hosted    --model gpt-5-mini  (with OPENAI_API_KEY set)
  your own  --model llama3.2 --base-url http://localhost:11434/v1  (Ollama)
  embedded  --model local  (small: it checks short answers, but does not follow other rubrics)"""


class Voter(BaseModel):
    """One seat on a panel. The embedded judge and students have no endpoint."""

    model_config = ConfigDict(frozen=True)

    model: str
    endpoint: Endpoint | None = None
    price: Price | None = None


class Cascade(BaseModel):
    """A student that answers before the voters."""

    model_config = ConfigDict(frozen=True)

    student: str
    agreement: float
    audit: float


class JudgeSpec(BaseModel):
    """A code metric has no voters; a composite one has a part for each of its inputs."""

    model_config = ConfigDict(frozen=True)

    metric: Metric
    voters: tuple[Voter, ...]
    parts: tuple["JudgeSpec", ...] = ()
    cascade: Cascade | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    made_by: str | None = None
    """For verdicts made elsewhere: the column that held them."""

    @property
    def model(self) -> str | None:
        """Who judges, in a few words."""
        if self.made_by:
            return self.made_by
        return " + ".join(dict.fromkeys(voter.model for voter in self.voters)) or self.metric.scorer

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.reasoning_effort, self.max_tokens)

    @property
    def all_voters(self) -> list[Voter]:
        return [*self.voters, *(voter for part in self.parts for voter in part.all_voters)]

    def without_cascade(self) -> Self:
        """For questions about the model itself, where a student must not answer in its place."""
        return self.model_copy(update={"cascade": None, "parts": tuple(part.without_cascade() for part in self.parts)})

    @property
    def has_student(self) -> bool:
        return bool(self.cascade) or any(voter.model.startswith(STUDENT) for voter in self.voters)

    @property
    def identity(self) -> str:
        """A hash of all that can change a verdict, and nothing that only changes its speed or price."""
        seats = [(voter.model, voter.endpoint and voter.endpoint.base_url) for voter in self.voters]
        question = self.metric.version, instructions(self.metric) if self.voters else None
        settings = question, seats, self.sampling
        around = [part.identity for part in self.parts], self.cascade, self.made_by
        return hashlib.sha256(repr((settings, around)).encode()).hexdigest()[:16]

    def pinned(self, store: Store) -> "JudgeSpec":
        """With each student at its present version, so that every worker and every resume uses that one."""

        def versioned(name: str) -> str:
            from judgeflow.student.registry import pinned

            return pinned(name.removeprefix(STUDENT), self.metric, store)

        voters = [
            Voter(model=STUDENT + versioned(voter.model)) if voter.model.startswith(STUDENT) else voter
            for voter in self.voters
        ]
        cascade = self.cascade and self.cascade.model_copy(update={"student": versioned(self.cascade.student)})
        parts = tuple(part.pinned(store) for part in self.parts)
        return self.model_copy(update={"voters": tuple(voters), "cascade": cascade, "parts": parts})


def judge_spec(metric: Metric, options: JudgeOptions) -> JudgeSpec:
    """Settle who judges: options win over the metric file, which wins over judgeflow.yaml."""
    if metric.scorer:
        return JudgeSpec(metric=metric, voters=(), parts=tuple(judge_spec(part, options) for part in metric.inputs))
    settings = load_settings()
    if options.panel and options.model:
        raise InputError("Give either --model or --panel: a panel names each of its models.")
    models = options.panel or [options.model or metric.model or settings.model or ""]
    if not all(models):
        raise InputError(NO_MODEL.format(name=metric.name))
    seats = options.judges or (len(models) if options.panel else metric.judges)
    if seats % 2 == 0 or seats < len(models):
        raise InputError(
            f"A panel of {seats} could tie or leave a model out. Use an odd number of judges, "
            "with at least one for each model."
        )
    voters = [_voter(model, options, settings) for model in models]
    student = (options.cascade or "").removeprefix(STUDENT)
    return JudgeSpec(
        metric=metric,
        cascade=Cascade(student=student, agreement=options.agreement, audit=options.audit) if student else None,
        voters=tuple(voters[seat % len(voters)] for seat in range(seats)),
        temperature=metric.temperature if options.temperature is None else options.temperature,
        reasoning_effort=options.reasoning_effort or metric.reasoning_effort,
        max_tokens=options.max_tokens,
        timeout=options.timeout or settings.timeout or DEFAULT_TIMEOUT,
    )


def _voter(model: str, options: JudgeOptions, settings: Settings) -> Voter:
    if model == LOCAL or model.startswith(STUDENT):
        return Voter(model=model)
    name, _, provider = model.rpartition("@")
    if options.panel and name and provider in settings.providers:
        model, options = name, options.model_copy(update={"provider": provider, "base_url": None})
    return Voter(model=model, endpoint=settings.endpoint(options), price=settings.prices.get(model))
