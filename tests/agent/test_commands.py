from pathlib import Path


def prompts(cli, *flags):
    return [case["prompt"] for case in cli("cases", "list", "--json", *flags).json]


def test_the_template_runs_against_the_example_agent_which_has_one_bug(cli):
    assert cli("cases", "template").code == 0
    assert cli("cases", "template").code == 2
    cli("cases", "add", "cases.csv")
    ended = cli("agent", "run", "--agent", "judgeflow.configs.example_agent:answer", "--no-judge")
    assert ended.code == 1
    assert "1 (0 failed, 1 flagged)" in ended.out
    assert "order #1042? -> tool_accuracy: wrong type" in ended.out


def test_pages_selection_and_deletion(cli):
    Path("c.csv").write_text("Prompt,Answer\n" + "".join(f"q{n:02},a\n" for n in range(25)))
    cli("cases", "add", "c.csv")
    assert "Page 2 of 2: 25 cases, 25 selected." in cli("cases", "list", "--page", 2).out
    assert prompts(cli, "--page", 3, "--page-size", 2) == ["q04", "q05"]
    assert cli("cases", "list", "--page", 3).code == 2

    first = cli("cases", "list", "--json").json[0]["id"]
    cli("cases", "select", first[:6])
    cli("cases", "select", "--search", "Q24", "--add")
    assert prompts(cli, "--selected") == ["q00", "q24"]
    assert cli("cases", "delete", "--selected", "--json").json == {"deleted": 2, "stored": 23}
    assert cli("cases", "select", "--all", "--json").json == {"selected": 23}
    assert cli("cases", "select", "none", "--json").json == {"selected": 0}
    assert "No case is selected" in cli("agent", "run", "--agent", "a:b", "--no-judge").err


def test_a_refused_command_leaves_the_cases_untouched(cli):
    Path("good.csv").write_text("Prompt,Answer\nkept,a\n")
    Path("bad.csv").write_text("Prompt,Answer\nnew,a\n,b\n")
    cli("cases", "add", "good.csv")
    known = cli("cases", "list", "--json").json[0]["id"]
    for command in (
        ["add", "bad.csv"],
        ["delete"],
        ["delete", known, "zzz"],
        ["delete", "--search", ""],
        ["select", "zz"],
    ):
        assert cli("cases", *command).code == 2
    assert prompts(cli, "--selected") == ["kept"]
