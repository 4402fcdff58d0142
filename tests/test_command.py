"""What holds for every command."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from judgeflow.cli import common
from judgeflow.cli.main import COMMANDS, command_line, run
from judgeflow.flows import launch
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


def test_eighty_columns_hold_the_list_of_runs_as_a_table(store, monkeypatch, capsys):
    monkeypatch.setattr(common, "stdout", Console(force_terminal=True, color_system=None, width=80, height=25))
    with start_run(store, new_manifest("agent", "judgeflow.configs.example_agent:answer")) as made:
        made.finish(made.summary(model="gpt-5-mini"))
    run(["runs", "list"])
    lines = capsys.readouterr().out.splitlines()
    assert re.fullmatch(rf"{made.id} +agent +judgeflow\S+ +gpt-5-mini +completed *", lines[2])
    assert lines[-1] == "Too narrow for: Failed, Rows, 95% interval"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("try m.yaml --output --json", "--output needs a value"),
        ("try m.yaml --input in stock", "Did not expect 'stock'. Text that has spaces needs quotes"),
        ("test m.yaml", "DATASET is missing"),
        ("--store here runs list", "Name a command first"),
        ("history m.yaml", "Did you mean `judgeflow runs history`?"),
    ],
)
def test_a_slip_of_the_hand_is_named(words, said, capsys):
    assert run(words.split()) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGTERM, 3), (signal.SIGINT, 130)])
def test_a_stopped_run_still_prints_its_json(stop, code, store, monkeypatch, capsys):
    def stopped_flow(*_, **__):
        with launch.sigterm_unwinds(), start_run(store, new_manifest("test", "m")):
            (signal.default_int_handler if stop == signal.SIGINT else signal.getsignal(stop))(stop, None)

    monkeypatch.setattr(launch, "run_flow", stopped_flow)
    assert run(["demo", "--json"]) == code
    printed = json.loads(capsys.readouterr().out)
    assert (printed["run_id"], printed["status"]) == (find_run(store, "latest"), "interrupted")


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
