import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from judgeflow.metrics.load import load_metric, preset_names
from judgeflow.schemas import json_schema
from tests.mock_endpoint import error

ROOT = Path(__file__).parents[2]
POLITE = "output: boolean\nshape: output\nprompt: True if courteous.\n"


def test_list_has_three_groups_and_runs_no_code(write, cli):
    write("evals/polite.yaml", POLITE)
    write("broken.yaml", "output: maybe\nprompt: x")
    write("code.yaml", "output: boolean\nscorer: effects:f")
    write("effects.py", "open('ran', 'w')")
    write("nightly.yaml", "tests: []")
    write(".venv/other.yaml", POLITE)
    assert cli("metrics", "save", "evals/polite.yaml").out == "Saved as polite@1.\n"
    listed = cli("metrics", "list", "--json").json
    assert [entry["name"] for entry in listed if entry["group"] == "preset"] == preset_names()
    own = {entry["metric"]: bool(entry["problem"]) for entry in listed if entry["group"] != "preset"}
    assert own == {"broken.yaml": True, "code.yaml": False, "evals/polite.yaml": False, "polite@1": False}
    printed = cli("metrics", "list").out
    assert all(text in printed for text in ("Presets", "Project files", "Saved in the store", "Does not load"))
    assert cli("metrics", "show", "code.yaml").code == 0
    assert not Path("ran").exists()

    assert [entry["group"] for entry in cli("metrics", "list", "COURTEOUS true", "--json").json] == ["file", "saved"]
    trainable = {entry["name"] for entry in cli("metrics", "list", "--trainable", "--json").json}
    assert {"polite", "tone"} <= trainable and not {"code", "broken", "intent_change"} & trainable


def test_new_from_flags_and_from_a_preset(cli, store):
    made = cli("metrics", "new", "--prompt", "True if the output is polite.", "--shape", "output", "--json").json
    assert (made["path"], load_metric("polite.yaml", store).fields) == ("polite.yaml", ("output",))
    assert cli("metrics", "new", "--prompt", "Is it polite?", "--json").json["path"] == "polite_2.yaml"
    assert cli("metrics", "new", "--from", "pii").code == 0
    assert load_metric("my_pii.yaml", store).version == load_metric("pii", store).version
    assert cli("metrics", "new", "a/rude.yaml", "--from", "tone", "--output", "boolean", "--prompt", "Rude?").code == 0
    assert load_metric("a/rude.yaml", store).labels is None
    assert "open scale" in cli("metrics", "new", "stars", "--prompt", "Rate it.", "--range", "1-10").err


def test_new_loses_nothing_and_writes_nothing_invalid(write, cli):
    write("polite.yaml", POLITE)
    for arguments in (
        ["polite", "--from", "tone"],
        ["x"],
        ["x", "--prompt", "?", "--shape", "tools", "--level", "trace"],
    ):
        assert cli("metrics", "new", *arguments).code == 2
    assert {path.name: path.read_text() for path in Path().glob("*.yaml")} == {"polite.yaml": POLITE}


def test_saving_an_edited_file_by_its_name_adds_a_version(write, cli, s3):
    write("polite.yaml", POLITE)
    assert cli("metrics", "save", "polite", "--store", s3).out == "Saved as polite@1.\n"
    assert "already" in cli("metrics", "save", "polite", "--store", s3).out
    write("polite.yaml", POLITE.replace("courteous", "kind"))
    assert cli("metrics", "save", "polite", "--store", s3, "--json").json["reference"] == "polite@2"
    assert cli("metrics", "save", "tone", "--name", "mood", "--store", s3).out == "Saved as mood@1.\n"
    assert cli("metrics", "show", "polite@1", "--store", s3, "--json").json["prompt"] == "True if courteous."
    listed = cli("metrics", "list", "--store", s3, "--json").json
    assert [entry["metric"] for entry in listed if entry["group"] == "saved"] == ["mood@1", "polite@2"]


def test_check_fails_on_a_warning_only_when_strict(write, cli):
    write("m.yaml", "output: categorical\nlabels: [a1, b2]\nprompt: Choose.")
    assert (cli("metrics", "check", "m.yaml").code, cli("metrics", "check", "m.yaml", "--strict").code) == (0, 1)
    assert cli("metrics", "check", write("c.yaml", "output: boolean\nscorer: absent:f")).code == 2


def test_changed_code_is_judged_again_and_show_gives_both_scores(write, cli):
    write("rows.csv", "output,label\n" + "".join(f"{'x' * size},{size < 5}\n" for size in range(1, 9)))
    write("short.yaml", "output: boolean\nshape: output\nscorer: checks:short")
    runs = []
    for most in (2, 4):
        write("checks.py", f"def short(output): return len(output) <= {most}")
        runs.append(cli("test", "short.yaml", "rows.csv", "--reuse", "--json").json)
    assert (runs[1]["reused"], runs[1]["score"]["value"]) == (0, 1)
    shown = cli("metrics", "show", "short.yaml").out.splitlines()
    assert shown[-2].split()[:2] == [runs[1]["run_id"], "this"] and "F1 1.000" in shown[-2]
    assert shown[-1].split()[:2] == [runs[0]["run_id"], runs[0]["metric_version"]] and "F1 0.733" in shown[-1]


def test_a_composite_is_tested_on_a_dataset_and_on_logs(write, cli, endpoint):
    write("checks.py", "def both(valid_json, answer_relevance): return valid_json and answer_relevance > 0.5")
    write("both.yaml", "output: boolean\nscorer: checks:both\ninputs: [valid_json, answer_relevance]")
    write("rows.csv", "input,output,label\nq1,[1],true\nq2,oops,false\n")
    run = cli("test", "both.yaml", "rows.csv", "--model", "j", "--json").json
    assert (run["score"]["value"], run["usage"]["requests"], run["served_models"]) == (1, 2, ["mock-v1"])
    turns = [{"role": "user", "content": "q"}, {"role": "assistant", "content": "[1]"}]
    assert cli("logs", "import", write("log.jsonl", json.dumps({"messages": turns}))).code == 0
    assert cli("logs", "test", "both.yaml", "--model", "j", "--json").json["judged"] == 1
    endpoint.reply = lambda call: error(401, "Incorrect API key")
    assert cli("test", "both.yaml", "rows.csv", "--model", "j").code == 2


@pytest.mark.parametrize("kind", ["metric", "settings", "suite"])
def test_the_published_schemas_are_current(kind):
    published = json.loads((ROOT / f"docs/schemas/{kind}.json").read_text())
    assert published == json_schema(kind), f"run: judgeflow metrics schema {kind} > docs/schemas/{kind}.json"
    jsonschema.Draft202012Validator.check_schema(published)


def test_the_schemas_accept_every_shipped_example_and_catch_mistakes():
    validators = {kind: jsonschema.Draft202012Validator(json_schema(kind)) for kind in ("metric", "settings", "suite")}
    texts = [path.read_text() for path in (ROOT / "configs").rglob("*.yaml")]
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        fences = page.read_text().split("```yaml title=")[1:]
        texts += [fence.partition("\n")[2].partition("```")[0] for fence in fences]
    assert len(texts) > len(preset_names())
    for keys in (yaml.safe_load(text) or {} for text in texts):
        kind = "suite" if "tests" in keys else "metric" if "output" in keys else "settings"
        if kind != "settings" or keys.keys() & validators[kind].schema["properties"].keys():
            validators[kind].validate(keys)
    assert not validators["metric"].is_valid({"output": "boolean", "prompt": "x", "base_url": "http://localhost"})
    assert not validators["metric"].is_valid({"output": "boolean"})
    assert not validators["settings"].is_valid({"modle": "m"})
    assert validators["suite"].is_valid({"tests": [{"metric": "m", "dataset": "d", "map": {"input": "q"}}]})
    assert not validators["suite"].is_valid({"tests": [{"metric": "m", "dataset": "d", "min_scor": 1}]})
