"""The entry point: finds the command, and turns failures into messages and exit codes."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from io import TextIOWrapper

from cyclopts import App, CycloptsError, Parameter
from rich.text import Text

from judgeflow.cli.common import Common, plain, print_json
from judgeflow.cli.help_page import HelpPage
from judgeflow.cli.usage import usage_problem, with_text_joined
from judgeflow.errors import CutShort, JudgeflowError
from judgeflow.flows.registry import import_quickly
from judgeflow.progress import stderr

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
LEADS = {logging.WARNING: ("Warning: ", "yellow"), logging.ERROR: ("Error: ", "bold red")}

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
        stderr.print(Text.assemble(LEADS.get(record.levelno, ""), plain(record.getMessage())), soft_wrap=True)


def run(arguments: Sequence[str]) -> int:
    """Carry out one command, and return its exit code."""
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    called = next(iter(arguments), None)
    if called in COMMANDS:
        import_quickly([f"judgeflow.cli.{COMMANDS[called][0].partition(':')[0]}"])
    app, common = command_line(called), None
    try:
        command, bound, _ = app.parse_args(with_text_joined(arguments), exit_on_error=False, print_error=False)
        common = bound.kwargs.get("common")
        return int(command(*bound.args, **bound.kwargs) or 0)
    except CycloptsError as error:
        log.error("%s", usage_problem(error, app))
        return 2
    except JudgeflowError as error:
        log.error("%s", error)
        _print_unfinished(error, common)
        return error.exit_code
    except KeyboardInterrupt as stop:
        log.info("Stopped.")
        _print_unfinished(stop, common)
        return 130


def _print_unfinished(error: BaseException, common: Common | None) -> None:
    """With --json, work that was begun still ends in one JSON value."""
    if not (common and common.as_json):
        return
    from judgeflow.runs.lookup import load_summary

    if run_id := _unfinished_run(error):
        with suppress(JudgeflowError):
            print_json(load_summary(common.open_store(), run_id))
            return
    if run_id or isinstance(error, CutShort | KeyboardInterrupt):
        print_json({"run_id": run_id, "status": "interrupted"})


def _unfinished_run(error: BaseException | None) -> str | None:
    """A signal changes its exception on the way out of a flow, so the run may be named by an earlier one."""
    return getattr(error, "run_id", None) or _unfinished_run(error.__context__) if error else None


def main() -> int:
    # Arrow's own allocator keeps what each step frees, which adds a fifth to a long run's peak.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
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
