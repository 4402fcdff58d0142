"""The entry point: finds the command, and turns failures into messages and exit codes."""

import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from io import TextIOWrapper

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError
from rich.text import Text

from judgeflow.cli.common import plain, print_json
from judgeflow.cli.help_page import HelpPage
from judgeflow.errors import JudgeflowError
from judgeflow.progress import stderr
from judgeflow.store import Store
from judgeflow.yaml_files import describe_problem

# Each is imported only when it is called, which keeps --help and the quick commands quick.
COMMANDS = {
    "demo": ("demo:demo", "See it work, with a built-in judge and rows."),
    "init": ("init:init", "Write a starter project."),
    "try": ("try_metric:try_metric", "Judge one example."),
    "test": ("test:test", "Judge a dataset, and score the judge against its labels."),
    "score": ("score:score", "Score verdicts made elsewhere, or rescore a run."),
    "logs": ("logs:app", "Import application logs, and judge them."),
    "compare": ("compare:compare", "Tell whether one run is worse or better than another."),
    "sweep": ("sweep:sweep", "Try several models, prompts and panels on one dataset."),
    "regress": ("regress:regress", "Rerun a suite of tests against their baselines."),
    "serve": ("serve:serve", "Run schedules, the model watch and the Prefect UI."),
    "agent": ("agent:app", "Evaluate an agent on test cases."),
    "tune": ("tune:tune", "Improve a judge's prompt from labels."),
    "distill": ("distill:distill", "Train a small, fast student of a judge."),
    "register": ("register:register", "Make a student usable as a judge."),
    "metrics": ("metrics:app", "List, show, create and save metrics."),
    "datasets": ("datasets:app", "Keep and label datasets by name."),
    "runs": ("runs:app", "List, show, export and retry runs."),
    "cases": ("cases:app", "Keep and select an agent's test cases."),
}

log = logging.getLogger("judgeflow")


def command_line(called: str | None = None) -> App:
    """The command that is `called` shows its own help, with its example, in place of its line above."""
    app = App(
        name="judgeflow",
        help="Find out whether an LLM judge can be trusted, and when that changes.\n\nExample: judgeflow demo",
        help_format="plaintext",
        help_formatter=HelpPage(),
        version=lambda: version("judgeflow"),
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, (name, (target, line)) in enumerate(COMMANDS.items()):
        app.command(f"judgeflow.cli.{target}", name=name, sort_key=order, **({} if name == called else {"help": line}))
    app.register_install_completion_command(add_to_startup=False)
    return app


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        lead = {logging.WARNING: ("Warning: ", "yellow"), logging.ERROR: ("Error: ", "bold red")}.get(
            record.levelno, ""
        )
        stderr.print(Text.assemble(lead, plain(record.getMessage())), soft_wrap=True)


def run(arguments: Sequence[str]) -> int:
    """Carry out one command, and return its exit code."""
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    common = None
    try:
        app = command_line(next(iter(arguments), None))
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        common = bound.kwargs.get("common")
        return int(command(*bound.args, **bound.kwargs) or 0)
    except CycloptsError as error:
        log.error("%s", _usage_problem(error))
        return 2
    except JudgeflowError as error:
        log.error("%s", error)
        if error.run_id and common and common.as_json:
            _print_unfinished(common.open_store(), error.run_id)
        return error.exit_code
    except KeyboardInterrupt:
        log.info("Stopped.")
        return 130


def _usage_problem(error: CycloptsError) -> str:
    cause = error.__cause__
    if isinstance(cause, ValidationError):
        flags = (
            {**found, "loc": [f"--{name}".replace("_", "-") for name in found["loc"][:1]]} for found in cause.errors()
        )
        return "\n".join(map(describe_problem, flags))
    return f"{error} See `judgeflow {' '.join([*(error.command_chain or ()), '--help'])}`."


def _print_unfinished(store: Store, run_id: str) -> None:
    from judgeflow.runs.lookup import load_summary

    try:
        print_json(load_summary(store, run_id))
    except JudgeflowError:
        print_json({"run_id": run_id, "status": "interrupted"})


def main() -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code
