"""Write the sample store of the current format: `python -m tests.stores.write_store`.

Run it once for each new format, and leave the earlier ones as they are. Every row is invented, and a mock judges it.
"""

import csv
import json
import os
import shlex
import shutil
import tempfile
from contextlib import chdir, suppress
from itertools import product
from pathlib import Path

import numpy as np
import onnx

from judgeflow.cli.main import run
from judgeflow.errors import CutShort
from judgeflow.flows.launch import run_flow, stop_embedded_servers
from judgeflow.store import FORMAT, Store
from tests.mock_endpoint import MockEndpoint, any_value, error, verdict

ANSWERS = {"gladly": True, "never": False, "genius": False}
TOPICS = [" ".join(words) for words in product(("red", "blue", "old", "new"), ("pen", "cup", "hat", "map", "key"))]
ROWS = [
    (f"r{n}", f"{topic} {n}", answer, ANSWERS[answer]) for n, (topic, answer) in enumerate(product(TOPICS, ANSWERS))
]
TEST = "{metric: polite.yaml, dataset: few, model: small, min_score: 0.9}"
AGENT = "--agent bot:answer --skip answer_relevance --skip message_completion"
FILES = {
    "polite.yaml": "output: boolean\nprompt: True if the output is polite.\n",
    "suite.yaml": f"name: nightly\ncanaries: 4\ntests: [{TEST}]",
    "cases.csv": "Prompt,Answer\nSay hello,hello\nBreak,never\n",
    "more.csv": "Prompt,Answer\n" + "".join(f"Say hello {n},hello\n" for n in range(6)),
    "corrections.csv": "row_id,label.polite,reason\nr2,true,It is praise.\n",
    "bot.py": "def answer(prompt):\n    assert prompt != 'Break'\n    return 'hello'\n",
}


def judge(call):
    """It takes sarcasm for politeness until the rubric says otherwise, and proposes that edit when asked for one."""
    schema = call.body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
    if "value" not in schema:
        edit = "True if the output is polite. Sarcasm is rude."
        return json.dumps({key: [] if form.get("type") == "array" else edit for key, form in schema.items()})
    if schema["value"].get("type") != "boolean":
        return any_value(call)
    answer = call.field("output")
    return verdict(answer == "gladly" or (answer == "genius" and "Sarcasm" not in call.system))


def write_project():
    for name, text in FILES.items():
        Path(name).write_text(text)
    for name, rows in ("rows.csv", ROWS), ("few.csv", ROWS[:6]):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([("id", "input", "output", "label"), *rows])
    chats = ([{"role": "user", "content": row[1]}, {"role": "assistant", "content": row[2]}] for row in ROWS[:6])
    Path("chats.jsonl").write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats))


def write_encoder():
    """A real encoder has 23 MB. This one looks each word up in a table."""
    words = ["[UNK]", "[CLS]", "[SEP]", *ANSWERS]
    table = onnx.numpy_helper.from_array(np.eye(len(words), dtype=np.float32), "table")
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "words",
        [onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [None, None])],
        [onnx.helper.make_tensor_value_info("states", onnx.TensorProto.FLOAT, [None, None, len(words)])],
        [table],
    )
    Path("encoder/onnx").mkdir(parents=True)
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 14)])
    onnx.save(model, "encoder/onnx/model_quantized.onnx")
    vocabulary = {word: number for number, word in enumerate(words)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": vocabulary,
        },
    }
    Path("encoder/tokenizer.json").write_text(json.dumps(tokenizer))


def command(line, exits=0):
    assert run(shlex.split(line)) == exits, line


def fill_store(endpoint):
    endpoint.reply = judge
    command("datasets add few.csv --metric polite.yaml")
    command("regress suite.yaml", exits=1)
    run_flow("model_watch", Store(), suites=["suite.yaml"])
    endpoint.reply = lambda call: error(401, "Wrong key.")
    with suppress(CutShort):
        run_flow("model_watch", Store(), suites=["suite.yaml"])
    endpoint.reply = judge
    command("score latest corrections.csv")
    command("logs import chats.jsonl --project shop")
    command("logs export polite.yaml --project shop --sample 3")
    command("logs test polite.yaml --project shop --model small --new")
    command("cases add cases.csv")
    command(f"agent run {AGENT} --model small", exits=1)
    command("sweep polite.yaml few --model small,large")
    command("tune polite.yaml rows.csv --model small")
    command("distill polite.yaml --train rows.csv --name pupil --model small --encoder encoder")
    command("register pupil")
    command("datasets label few corrections.csv --metric polite.yaml")
    command(f"agent run more.csv {AGENT} --model gpt-5 --max-cost 0.0008", exits=3)

    endpoint.reply = lambda call: "No idea." if call.field("output") == "never" else judge(call)
    command("test polite.yaml few@1 --model shaky", exits=3)
    endpoint.reply = judge
    command("runs retry latest")
    # The cap stops this run after its first verdicts.
    command("test polite.yaml rows.csv --model gpt-5 --concurrency 1 --max-cost 0.003", exits=3)


def scrub(folder):
    """Leave no trace of this machine. Pages are most of a store's size, and nothing reads them back."""
    (folder / ".gitignore").unlink()
    for path in folder.rglob("*"):
        if path.suffix == ".html":
            path.write_text("<!doctype html>\n")
        elif path.suffix == ".json" and path.parent.name == "leases":
            path.write_text(json.dumps(json.loads(path.read_text()) | {"machine": "elsewhere", "pid": 1}))
        elif path.suffix in (".json", ".jsonl", ".xml", ".md", ".yaml", ".stop"):
            path.write_text(path.read_text().replace(str(Path.cwd()), "/project"))


def main():
    target = Path(__file__).resolve().parent / f"format-{FORMAT}"
    assert not target.exists(), f"{target.name} is written already"
    with tempfile.TemporaryDirectory() as folder, chdir(folder), MockEndpoint() as endpoint:
        os.environ.pop("CI", None)
        os.environ.update(OPENAI_BASE_URL=endpoint.url, OPENAI_API_KEY="none", XDG_STATE_HOME=f"{folder}/state")
        os.environ.update(JUDGEFLOW_USER="someone", JUDGEFLOW_STORE="store")
        write_project()
        write_encoder()
        fill_store(endpoint)
        stop_embedded_servers()
        scrub(Path("store"))
        shutil.copytree("store", target)


if __name__ == "__main__":
    main()
