"""Who teaches a student, and what must hold before any work is done."""

from judgeflow.errors import InputError
from judgeflow.judge.spec import JudgeSpec, judge_spec
from judgeflow.metrics.metric import Metric
from judgeflow.settings import load_settings
from judgeflow.student.options import DistillOptions, check_name
from judgeflow.student.trainable import why_not_trainable


def plan_teacher(metric: Metric, name: str, train: str | None, options: DistillOptions) -> JudgeSpec | None:
    """The LLM judge that a flag, the metric or the settings name; None if labelled rows are the only teacher."""
    check_name(name)
    if reason := why_not_trainable(metric):
        raise InputError(f"No student can learn {metric.name}. {reason}")
    if bool(train) == bool(options.selection):
        raise InputError("Give the training rows one way: a table with --train, or imported logs with --logs.")
    flags = options.model, options.panel, options.base_url, options.provider, options.judges, options.cascade
    if any(flags) or options.batch or options.selection or metric.model or load_settings().model:
        return judge_spec(metric, options)
    return None
