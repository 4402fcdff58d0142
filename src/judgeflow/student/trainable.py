"""Which metrics a student can learn."""

from judgeflow.metrics.metric import Metric

_LABEL_INSTEAD = "The judge can still label them: `judgeflow logs test`, then `judgeflow runs export`."


def why_not_trainable(metric: Metric) -> str | None:
    """The reason that no student can learn this metric, or None if one can.

    >>> why_not_trainable(Metric(output="boolean", scorer="checks:is_json"))
    'It is a code metric, which already runs without a model.'
    """
    if metric.scorer:
        return "It is a code metric, which already runs without a model."
    if metric.shape == "full_session" or metric.level == "session":
        return f"It reads whole sessions, and a student reads single texts. {_LABEL_INSTEAD}"
    if metric.shape == "full_trace":
        return f"It reads every step of a trace, and a student reads single texts. {_LABEL_INSTEAD}"
    if metric.level not in ("llm_span", "trace"):
        kind = metric.level.removesuffix("_span")
        return f"It reads {kind} spans, which hold structured data; a student reads the text of an LLM span or a trace."
    return None
