"""Who judges and who proposes. It is light to import, so that a command can refuse bad settings at once."""

import os
from pathlib import Path

from judgeflow.errors import InputError
from judgeflow.judge.spec import JudgeSpec, Voter, judge_spec
from judgeflow.metrics.metric import Metric
from judgeflow.tune.options import TuneOptions


def tuning_models(metric: Metric, options: TuneOptions) -> tuple[JudgeSpec, Voter]:
    """The judge and the proposer, or the reason why this metric cannot be tuned with these options."""
    if metric.scorer:
        raise InputError(f"{metric.name} is a code metric, so it has no prompt to tune. Name a metric with a `prompt`.")
    if options.reuse or options.cascade:
        raise InputError("Tuning needs the model's own fresh verdict on each row. Leave out --reuse and --cascade.")
    if options.out and (os.path.lexists(out := Path(options.out).expanduser()) or not os.access(out.parent, os.W_OK)):
        fault = "exists, and tuning never overwrites a file" if os.path.lexists(out) else "is in no writable folder"
        raise InputError(f"{options.out} {fault}. Give --out a new name in an existing folder.")
    spec = judge_spec(metric, options)
    proposer = spec.voters[0]
    if options.proposer:
        alone = {"panel": [options.proposer], "model": None, "judges": None}
        proposer = judge_spec(metric, options.model_copy(update=alone)).voters[0]
    if embedded := [voter.model for voter in (*spec.voters, proposer) if not voter.endpoint]:
        raise InputError(
            f"{embedded[0]} neither follows nor writes a rubric, so it cannot take part in tuning. "
            "Name a model at an endpoint."
        )
    return spec, proposer
