"""What holds for every command."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from judgeflow.cli import common
from judgeflow.cli.main import COMMANDS, command_line, run
from judgeflow.runs.lookup import find_run
from judgeflow.runs.run import new_manifest, start_run


def every_command():
    for name in COMMANDS:
        below = [sub for sub in command_line()[name] if not sub.startswith("-")]
        yield from ([name, sub] for sub in below) if below else [[name]]


@pytest.mark.parametrize("words", list(every_command()), ids=" ".join)
def test_help_has_an_example_and_the_shared_flags(words, capsys):
    assert run([*words, "--help"]) == 0
    text = capsys.readouterr().out
    assert re.search(rf"Example:\s+judgeflow {' '.join(words)}", text)
    assert "--store" in text
    assert "--json" in text
    assert not re.search(r"default: (False|\[\])", text)


def test_a_long_list_of_flags_has_sections(capsys):
    run(["test", "--help"])
    assert re.search(r"─ Judge .*--model.*─ Dataset .*--map.*─ Endpoint .*--rpm", capsys.readouterr().out, re.DOTALL)


def test_the_shell_completes_commands_flags_and_files():
    Path("completion").write_text(command_line().generate_completion(shell="bash"))
    Path("rows.csv").touch()
    for line, offered in {"runs sh": "show", "test --dry": "--dry-run", "test m.yaml ro": "rows.csv"}.items():
        typed = f"COMP_LINE='judgeflow {line}' COMP_POINT=${{#COMP_LINE}} COMP_CWORD={len(line.split())}"
        script = f"source ./completion; COMP_WORDS=(judgeflow {line}); {typed}; _judgeflow; echo ${{COMPREPLY[*]}}"
        assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.strip() == offered


@pytest.mark.parametrize("width", [30, 50, 70, 200])
def test_a_narrow_terminal_splits_no_id_or_number(width, monkeypatch, capsys):
    monkeypatch.setattr(common, "stdout", Console(force_terminal=True, color_system=None, width=width, height=25))
    whole = ["20270102-131957-a7e325b7c", "gpt-5-mini", "1,250,000"]
    common.print_table(["Run", "Judge", "Rows", "Note"], [[*whole, "some words " * 9]])
    common.print_facts([("Cost", "some words " * 3 + "25,000 tokens")])
    text = capsys.readouterr().out
    assert {*whole, "25,000"} <= set(text.split())
    assert max(map(len, text.splitlines())) <= width


@pytest.mark.parametrize("words", ["--help", "runs list", "metrics list"])
def test_quick_commands_import_nothing_heavy(words):
    command = [sys.executable, "-X", "importtime", "-m", "judgeflow.cli", *words.split()]
    imported = set(
        re.findall(r"\| +(\w+)$", subprocess.run(command, capture_output=True, text=True).stderr, re.MULTILINE)
    )
    assert "cyclopts" in imported
    assert not imported & {"prefect", "pandas", "pyarrow", "sklearn", "openai", "great_expectations"}


def test_a_run_goes_by_latest_or_a_unique_start_or_end(store, capsys):
    ids = []
    for _ in range(3):
        with start_run(store, new_manifest("test", "m")) as made:
            ids.append(made.finish(made.summary()).run_id)
    assert ids == sorted(ids)
    assert [find_run(store, name) for name in ("latest", ids[0][:-1], ids[1][-8:])] == [ids[2], ids[0], ids[1]]
    assert run(["runs", "show", "2"]) == 2
    assert "fits 3 runs" in capsys.readouterr().err


def test_the_demo_runs_the_embedded_judge_and_says_what_is_next(cli):
    ended = cli("demo")
    assert ended.code == 0
    assert float(re.search(r"Macro F1 +([\d.]+)", ended.out)[1]) > 0.7
    assert Path(re.search(r"Report +(\S+)", ended.out)[1]).is_file()
    assert ended.out.splitlines()[-1].strip().startswith("judgeflow test")


def test_the_starter_project_runs_as_it_stands_and_overwrites_nothing(cli, monkeypatch):
    monkeypatch.syspath_prepend(".")
    commands = cli("init", "--json").json["next"]
    # The example agent has a bug for the evaluation to find.
    assert [cli(*command.split()[1:]).code for command in commands] == [0, 0, 0, 1]
    Path("correct.yaml").write_text("mine")
    assert cli("init", "--json").json["written"] == []
    assert Path("correct.yaml").read_text() == "mine"
