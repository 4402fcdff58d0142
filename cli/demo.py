"""judgeflow demo"""

import logging
from importlib.resources import files

from judgeflow.cli.common import Common, Flags, print_json, say
from judgeflow.cli.summary import print_summary, result_of
from judgeflow.options import DatasetTestOptions, JudgeOptions

log = logging.getLogger(__name__)


def demo(*, options: Flags[JudgeOptions] = JudgeOptions(), common: Flags[Common] = Common()) -> None:
    """Test the embedded judge on 100 model-labelled answers. It needs no key.

    Example: judgeflow demo
    """

    embedded = not (options.model or options.panel)
    chosen = DatasetTestOptions.model_validate(options.model_dump() | ({"model": "local"} if embedded else {}))
    folder = files("judgeflow.configs") / "demo"
    log.info("Can a judge tell right answers from wrong ones? Testing it on 100 model-labelled rows.")
    files_used = {"metric": folder / "correct.yaml", "dataset": folder / "answers.csv"}
    with result_of("dataset_test", common.open_store(), options=chosen, **files_used) as summary:
        if common.as_json:
            print_json(summary)
            return
        print_summary(summary.model_copy(update={"dataset": "the demo's answers"}))
        say()
        say("Open the report to see the rows it got wrong. Next, your own file (`judgeflow init` writes a starter):")
        say("  judgeflow test my-metric.yaml my-rows.csv --model gpt-5-mini", "bold")
