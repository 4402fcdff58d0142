"""The metrics that an evaluation applies, and the threshold of each."""

import logging
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from judgeflow.agent.options import AgentOptions
from judgeflow.errors import InputError, did_you_mean
from judgeflow.judge.spec import JudgeSpec, judge_spec
from judgeflow.metrics.load import load_metric, locate, read_metric
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Value
from judgeflow.runs.plan import require_prices
from judgeflow.settings import load_settings
from judgeflow.store import Store

ANSWER, TOOLS, MESSAGES, OWN = "Answer quality", "Tool quality", "Message completion", "Your metrics"

# Each standard check's area, preset and threshold.
STANDARD = {
    "faithfulness": (ANSWER, "faithfulness", 0.7),
    "answer_relevance": (ANSWER, "answer_relevance", 0.7),
    "correctness": (ANSWER, "correctness", 0.7),
    "tool_accuracy": (TOOLS, "tool_call_schema", 1.0),
    "tool_relevance": (TOOLS, "tool_relevance", 0.8),
    "expected_tools": (TOOLS, "expected_tools", 1.0),
    "message_completion": (MESSAGES, "message_completion", 1.0),
}
OWN_THRESHOLD = 0.7

log = logging.getLogger(__name__)


class Rule(BaseModel):
    """A bound on a number, or else the one verdict that passes."""

    least: int | float | None = None
    most: int | float | None = None
    verdict: bool | str | list[str] | None = None

    def passes(self, value: Any) -> bool:
        if self.verdict is not None:
            return bool(value == self.verdict)
        return (self.least is None or value >= self.least) and (self.most is None or value <= self.most)

    def __str__(self) -> str:
        if self.verdict is not None:
            return shown(self.verdict)
        return f"at least {shown(self.least)}" if self.least is not None else f"at most {shown(self.most or 0)}"


class Check(BaseModel):
    name: str
    area: str
    spec: JudgeSpec
    rule: Rule


def shown(value: Value) -> str:
    """A verdict in words. A fraction keeps the digits that tell it from a threshold: 0.70, but 0.699."""
    if isinstance(value, list):
        return ", ".join(value) or "none"
    if isinstance(value, float):
        return f"{value:.4f}".removesuffix("0").removesuffix("0")
    return str(value).lower() if isinstance(value, bool) else str(value)


def plan_checks(options: AgentOptions, store: Store) -> list[Check]:
    """The standard checks, less those skipped, with the user's metrics replacing or joining them."""
    metrics = {name: read_metric(locate(preset, store), store) for name, (_, preset, _) in STANDARD.items()}
    named: set[str] = set()
    for given in options.metric:
        replaced, _, source = given.partition("=")
        metric = read_metric(locate(source or given, store), store)
        name = _known(replaced, list(metrics), "--metric") if source else _standard_name(metric.name)
        if name in named:
            raise InputError(f"--metric: two metrics are named {name!r}. Give each a `name` of its own.")
        named.add(name)
        metrics[name] = metric
    known = list(metrics)
    thresholds = {_standard_name(name): value for name, value in load_settings().thresholds.items()}
    for name in thresholds.keys() - metrics.keys():
        log.warning("judgeflow.yaml has a threshold for %r, which is not run here.%s", name, did_you_mean(name, known))
    asked = _by_name(options.threshold, known)
    thresholds |= asked
    skipped = {_known(name, known, "--skip") for name in options.skip}

    checks = []
    for name, metric in metrics.items():
        if name in skipped or (options.no_judge and _needs_model(metric) and name not in named):
            if name in asked:
                why = "--skip" if name in skipped else "--no-judge"
                raise InputError(f"--threshold: {why} leaves {name} out, so its threshold would hold nothing back.")
            continue
        area, _, standard = STANDARD.get(name, (OWN, name, OWN_THRESHOLD))
        rule = _rule(name, metric, thresholds.get(name), standard)
        spec = _spec(load_metric(metric, store), options).pinned(store)
        if options.max_cost:
            require_prices(spec)
        checks.append(Check(name=name, area=area, spec=spec, rule=rule))
    return checks


def _spec(metric: Metric, options: AgentOptions) -> JudgeSpec:
    if options.no_judge and _needs_model(metric):
        raise InputError(f"The metric {metric.name!r} needs a judge model. Leave out either it or --no-judge.")
    try:
        return judge_spec(metric, options)
    except InputError as error:
        if "needs a judge model" not in str(error):
            raise
        raise InputError(f"{error}\nOr give --no-judge, to run only the checks that need no model.") from None


def _needs_model(metric: Metric) -> bool:
    return not metric.scorer or any(map(_needs_model, metric.inputs))


def _rule(name: str, metric: Metric, threshold: str | None, standard: float) -> Rule:
    scale, upwards = metric.scale, metric.higher_is_better
    if threshold is None:
        if metric.output == "percentage":
            return Rule(least=standard) if upwards else Rule(most=round(1 - standard, 9))
        if metric.output == "boolean":
            return Rule(verdict=upwards)
        raise InputError(f"Say what {name!r} must give ({scale.allowed}), with --threshold {name}=VALUE.")
    try:
        value = scale.parse(threshold)
    except ValueError as error:
        raise InputError(f"The threshold of {name}: {error}.") from None
    return Rule.model_validate({("least" if upwards else "most") if scale.is_numeric else "verdict": value})


def _by_name(pairs: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    flag = "--threshold"
    if unpaired := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"{flag} {unpaired[0]}: write NAME=VALUE, such as correctness=0.8.")
    return {_known(name, known, flag): value for name, _, value in (pair.partition("=") for pair in pairs)}


def _known(typed: str, known: Sequence[str], flag: str) -> str:
    if (name := _standard_name(typed.strip())) not in known:
        hint = did_you_mean(name, known) or f" It has {', '.join(known)}."
        raise InputError(f"{flag}: the evaluation has no metric {typed!r}.{hint}")
    return name


def _standard_name(name: str) -> str:
    return next((check for check, (_, preset, _) in STANDARD.items() if name == preset), name)
