"""Find the weaknesses of a rubric that can be seen without running it."""

import re
from collections.abc import Iterator

from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import fold_label
from judgeflow.rows import FIELD_NAMES

MOST_POINTS = 7
_SPAN = r"(?<![\w.,-])([01])(?:\.0)?%? ?(?:-|–|to|and) ?(\d{1,3})(?:\.0)?(?![.,]?\d)"
_SCALE = re.compile(
    rf"\b(?:scale|rate|rating|score|grade|rank)\b[^.\n]{{0,80}}?{_SPAN}(?! ?(?:words|sentences|lines|items|years))"
    rf"|{_SPAN} (?:scale|rating|score)|\b(?:scale|rate|rating|score|grade)\b[^.\n]{{0,80}}?\bout of (\d{{1,3}})\b",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    rf"\$?\{{\{{? ?(?:{'|'.join(FIELD_NAMES)}|question|answer|context|response|query) ?\}}\}}?", re.IGNORECASE
)


def prompt_warnings(metric: Metric) -> list[str]:
    """What to improve in a metric's rubric, and in those of its inputs."""
    inherited = [f"{part.name}: {warning}" for part in metric.inputs for warning in prompt_warnings(part)]
    if not metric.prompt:
        return inherited
    checks = _open_scale, _undefined_outcomes, _unseen_fields
    return [warning for check in checks for warning in check(metric, metric.prompt)]


def _open_scale(metric: Metric, prompt: str) -> Iterator[str]:
    advice = "Judges use such a scale unevenly. Ask a yes-or-no question, or define each of a few values."
    if metric.range:
        low, high = metric.range
        if high - low >= MOST_POINTS and (high - low > 100 or _undefined_points(metric, prompt)):
            yield f"{low} to {high} is an open scale. {advice}"
    if not (match := _SCALE.search(prompt)):
        return
    top = int(match[2] or match[4] or match[5])
    if metric.output == "percentage":
        if top != 1:
            yield f"The rubric asks for a scale up to {top}, but the value is {metric.scale.allowed}. Use fractions."
        elif not re.search(r"0\.\d|share|fraction|proportion|divided", prompt, re.IGNORECASE):
            yield f"0 to 1 is an open scale unless the rubric says what to count or what values mean. {advice}"
    elif top > 1 and top != metric.scale.bounds[1] and str(top) not in metric.scale.labels:
        scale = "an open scale" if top > MOST_POINTS else "a scale"
        yield f"The rubric asks for {scale} up to {top}, but the value is {metric.scale.allowed}. Make them agree."


def _undefined_outcomes(metric: Metric, prompt: str) -> Iterator[str]:
    described = metric.labels if isinstance(metric.labels, dict) else {}
    text = fold_label(prompt)
    undescribed = [label for label in metric.scale.labels if not described.get(label)]
    prose = _without_lists(text, metric.scale.labels) if undescribed else ""
    if labels := [label for label in undescribed if not re.search(_whole(re.escape(fold_label(label))), prose)]:
        shown = ", ".join(labels[:10]) + (f" and {len(labels) - 10} more" if len(labels) > 10 else "")
        yield f"The rubric never defines these labels: {shown}. Say when each applies, there or under `labels`."
    if metric.range and metric.range[1] - metric.range[0] < MOST_POINTS:
        if points := _undefined_points(metric, prompt):
            yield f"The rubric never defines these values: {', '.join(map(str, points))}. Say what each means."
    elif metric.output == "boolean" and not re.search(r"\b(true|false|yes|no|whether|pass|fail)\b|\?", text):
        yield "The rubric never says what true means. Begin it with 'True if', or ask a question."


def _without_lists(text: str, labels: tuple[str, ...]) -> str:
    """A label that only appears in a list of the labels is named, not defined."""
    any_label = "|".join(re.escape(fold_label(label)) for label in sorted(labels, key=len, reverse=True))
    one = f"[`'\"]?{_whole(any_label)}[`'\"]?"
    # The last of a list is defined if a description follows it, as in "good, bad or mixed (both)".
    return re.sub(rf"{one}(?:(?: ?[,/|] ?(?:or |and )?| or | and ){one}(?![`'\"]? \())+", " ", text)


def _whole(pattern: str) -> str:
    return rf"(?<!\w)(?:{pattern})(?!\w)"


def _undefined_points(metric: Metric, prompt: str) -> list[int]:
    low, high = metric.scale.bounds
    text = re.sub(rf"{low} ?(?:-|–|to|and) ?{high}\b", " ", prompt)
    named = set(re.findall(r"(?<![\w.])-?\d+(?!\.?\d)", text))
    return [point for point in range(low, high + 1) if str(point) not in named]


def _unseen_fields(metric: Metric, prompt: str) -> Iterator[str]:
    if placeholder := _PLACEHOLDER.search(prompt):
        yield f"{placeholder[0]} is not filled in: the row follows the rubric. Write 'the input' or 'the output'."
    if not metric.reference and re.search(r"\bthe (reference|expected answer|ground truth)\b", prompt, re.IGNORECASE):
        yield "The rubric speaks of a reference, which the judge does not see. Set `reference: true`."
    if metric.shape in ("input", "output", "pair") and re.search(r"\bthe (retrieved )?documents\b", prompt, re.I):
        yield "The rubric speaks of documents, which the judge does not see. Set `shape: rag`."
