"""judgeflow try"""

import logging

from judgeflow.cli.common import Common, File, Flags, print_facts, print_json
from judgeflow.flows.registry import import_quickly
from judgeflow.judge.example import Example
from judgeflow.options import JudgeOptions

log = logging.getLogger(__name__)


def try_metric(
    metric: File,
    /,
    *,
    example: Flags[Example] = Example(),
    options: Flags[JudgeOptions] = JudgeOptions(),
    common: Flags[Common] = Common(),
) -> int:
    """Judge one example, and print the value and the explanation. Nothing is stored.

    Example: judgeflow try answer_relevance --input "When do you open?" --output "At 9." --model gpt-5-mini

    Args:
        metric: A metric file, a saved metric or a preset.
    """
    from judgeflow.judge.by_hand import try_example
    from judgeflow.metrics.load import load_metric

    store = common.open_store()
    found = load_metric(metric, store)
    if not found.scorer:
        import_quickly(["judgeflow.endpoint.chat", "aiohttp"])
    trial = try_example(found, example, options, store)
    if common.as_json:
        print_json(trial)
    else:
        print_facts(trial.facts(found.scale))
    if trial.failed:
        log.error("No verdict (%s): %s", trial.status, trial.reason)
    return 3 if trial.failed else 0
