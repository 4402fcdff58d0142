"""judgeflow init"""

import shlex
from importlib.resources import files
from pathlib import Path

from judgeflow.cli.common import Common, Flags, print_facts, print_json, say
from judgeflow.errors import InputError

# Each file's name in the project, where it comes from, and what it is.
STARTER = {
    "judgeflow.yaml": ("starter/judgeflow.yaml", "the default model and named providers"),
    "correct.yaml": ("starter/correct.yaml", "a metric"),
    "answers.csv": ("demo/answers.csv", "100 model-labelled rows"),
    "nightly.yaml": ("starter/nightly.yaml", "a regression suite"),
    "chats.jsonl": ("starter/chats.jsonl", "a small log"),
    "my_agent.py": ("example_agent.py", "an agent with one bug, which its evaluation finds (exit code 1)"),
    "cases.csv": ("example_cases.csv", "its test cases"),
}
NEXT = [
    "judgeflow test correct.yaml answers.csv",
    "judgeflow regress nightly.yaml",
    "judgeflow logs import chats.jsonl",
    "judgeflow agent run cases.csv --agent my_agent:answer --no-judge",
]


def init(folder: str = ".", /, *, common: Flags[Common] = Common()) -> None:
    """Write a starter project that runs as it stands. Files that are already there are left alone.

    Example: judgeflow init my-judges

    Args:
        folder: Where to write it.
    """
    written = []
    for name, (source, _) in STARTER.items():
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
            if not (target := Path(folder, name)).exists():
                target.write_bytes(files("judgeflow.configs").joinpath(source).read_bytes())
                written.append(name)
        except OSError as error:
            raise InputError(f"Cannot write in {folder}: {error.strerror}. Name another folder.") from None
    commands = NEXT if folder == "." else [f"cd {shlex.quote(folder)}", *NEXT]
    if common.as_json:
        print_json({"written": written, "kept": [name for name in STARTER if name not in written], "next": commands})
        return
    print_facts((name, what if name in written else "already there; kept") for name, (_, what) in STARTER.items())
    say("\nThese need no key:")
    for command in commands:
        say(f"  {command}", "bold")
    say("\nFor rubrics of your own, name a judge model in judgeflow.yaml.")
