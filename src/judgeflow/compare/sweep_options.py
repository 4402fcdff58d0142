"""The options of a sweep, and the judges that they stand for."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, field_validator

from judgeflow.errors import InputError
from judgeflow.judge.spec import JudgeSpec, judge_spec
from judgeflow.metrics.load import load_metric
from judgeflow.metrics.metric import Metric
from judgeflow.options import DatasetOptions, RunOptions
from judgeflow.runs.wording import counted
from judgeflow.store import Store

MOST_SETUPS = 100


class SweepOptions(RunOptions, DatasetOptions):
    """A dataset test's options, with lists in place of the model and the number of judges."""

    model: list[str] = []  # type: ignore[assignment]
    """A model to try, as MODEL or MODEL@PROVIDER; repeat it, or use commas."""
    judges: list[Annotated[int, Field(ge=1, le=99)]] = []  # type: ignore[assignment]
    """A number of judges to try; repeat it, or use commas."""
    prompt: list[str] = []
    """Another prompt to try beside the metric's own: a metric, a .txt or .md file, or the text; repeat it."""
    margin: float | None = Field(default=None, gt=0)
    """How much worse than the best still counts as good enough. Default: 0.02 F1, or 5% of the baseline RMSE."""

    @field_validator("model", "judges", mode="before")
    @classmethod
    def _commas(cls, given: Any) -> Any:
        items = given if isinstance(given, list | tuple) else [given]
        return [part.strip() for item in items for part in str(item).split(",") if part.strip()]

    def for_each_run(self) -> RunOptions:
        return RunOptions(**self.model_dump(include=set(RunOptions.model_fields) - {"model", "judges", "panel"}))


class Candidate(NamedTuple):
    prompt: str
    """Where the prompt came from."""
    spec: JudgeSpec

    @property
    def described(self) -> str:
        return f"{self.spec.model}, {self.prompt}, {counted(max(len(self.spec.voters), 1), 'judge')}"


def candidates(metric: str, options: SweepOptions, store: Store) -> list[Candidate]:
    """Every distinct combination of prompt, model and number of judges. A `--panel` is one more model."""
    if options.reuse:
        raise InputError("A sweep measures cost and latency, which reused verdicts would hide. Remove --reuse.")
    first = load_metric(metric, store)
    if options.margin and options.margin >= 1 and first.output not in ("count", "discrete"):
        raise InputError("--margin is a difference in score, such as 0.02 for two points.")
    prompts = [(metric, first), *(_variant(first, given, store) for given in options.prompt)]
    panels = [[model] for model in options.model] + ([options.panel] if options.panel else [])
    found: dict[str, Candidate] = {}
    for (source, variant), panel, judges in product(prompts, panels or [[]], options.judges or [0]):
        if judges and judges < len(panel) and options.model:
            continue
        seats = judges or (len(panel) if len(panel) > 1 else variant.judges)
        spec = judge_spec(variant, options.for_each_run().model_copy(update={"panel": panel, "judges": seats}))
        found.setdefault(spec.identity, Candidate(source, spec))
    if not 2 <= len(found) <= MOST_SETUPS:
        raise InputError(
            f"A sweep takes 2 to {MOST_SETUPS} different set-ups, and this one has {len(found)}. "
            "Give them with --model, --prompt and --judges, such as --model a --model b --judges 1,3."
        )
    return list(found.values())


def _variant(first: Metric, given: str, store: Store) -> tuple[str, Metric]:
    """It takes the first metric's name, under which the dataset holds its labels."""
    if given.endswith((".txt", ".md")):
        try:
            return given, _reworded(first, Path(given).read_text("utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read the prompt {given}: {error}. Give a UTF-8 text file.") from None
    if len(given.split()) > 1 and not given.endswith((".yaml", ".yml")):
        return given if len(given) <= 40 else f"{given[:39]}…", _reworded(first, given)
    other = load_metric(given, store)
    if (other.output, other.range, set(other.scale.labels)) != (first.output, first.range, set(first.scale.labels)):
        raise InputError(
            f"{given} answers {other.scale.allowed}, but {first.name} answers {first.scale.allowed}. "
            "The prompts of a sweep must share one scale."
        )
    return given, other.model_copy(update={"name": first.name})


def _reworded(metric: Metric, prompt: str) -> Metric:
    if not prompt.strip():
        raise InputError("A --prompt is empty. Write the rubric in it.")
    if metric.scorer:
        raise InputError(f"{metric.name} is a code metric, so it has no prompt to replace. Give a metric file.")
    return metric.model_copy(update={"prompt": prompt.strip()})
