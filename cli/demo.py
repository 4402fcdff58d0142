"""judgeflow demo"""

import logging
from importlib.resources import files

from judgeflow.cli.common import Common, Flags, print_json, say
from judgeflow.cli.summary import exit_code, print_summary
from judgeflow.options import DatasetTestOptions, JudgeOptions

log = logging.getLogger(__name__)


def demo(*, options: Flags[JudgeOptions] = JudgeOptions(), common: Flags[Common] = Common()) -> int:
    """Test the embedded judge on 100 model-labelled answers. It needs no key.

    Example: judgeflow demo
    """
    from judgeflow.flows.launch import run_flow

    embedded = not (options.model or options.panel)
    chosen = DatasetTestOptions.model_validate(options.model_dump() | ({"model": "local"} if embedded else {}))
    folder = files("judgeflow.configs") / "demo"
    log.info("Can a judge tell right answers from wrong ones? Testing it on 100 model-labelled rows.")
    summary = run_flow(
        "dataset_test",
        common.open_store(),
        metric=str(folder / "correct.yaml"),
        dataset=str(folder / "answers.csv"),
        options=chosen,
    )
    if common.as_json:
        print_json(summary)
    else:
        print_summary(summary.model_copy(update={"dataset": "the demo's answers"}))
        say()
        say("Open the report to see the rows it got wrong. Next, your own file (`judgeflow init` writes a starter):")
        say("  judgeflow test my-metric.yaml my-rows.csv --model gpt-5-mini", "bold")
    return exit_code([summary], chosen.max_failed)
