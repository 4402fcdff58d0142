"""A small boolean task whose truth the mock endpoint can tell."""

import json
from pathlib import Path

from judgeflow import Metric, loop
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import judge_all
from judgeflow.judge.spec import judge_spec
from judgeflow.options import JudgeOptions
from judgeflow.rows import Row
from judgeflow.store import Store
from tests.mock_endpoint import verdict

CORRECT = Metric(name="correct", output="boolean", prompt="True if the output answers the input.")


def sample_rows(count):
    return [
        {"id": f"r{n}", "input": f"question {n}", "output": f"answer {n}", "label": n % 3 > 0} for n in range(count)
    ]


def number(call):
    """Which sample row a call is about; None for a health check."""
    return int(text.split()[-1]) if (text := call.field("input")) else None


def truthful(call):
    return verdict((number(call) or 0) % 3 > 0)


def write_sample(count):
    """Writes correct.yaml and rows.jsonl, and returns the command that tests the one on the other."""
    Path("correct.yaml").write_text(f"output: boolean\nprompt: {CORRECT.prompt}\n")
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in sample_rows(count)))
    return ["test", "correct.yaml", "rows.jsonl", "--model", "judge", "--json"]


def outcomes(count, metric=CORRECT, **options):
    """Judge sample rows with nothing stored."""
    spec = judge_spec(metric, JudgeOptions(**({} if "panel" in options else {"model": "judge"}) | options))
    rows = [Row(n, {name: row[name] for name in metric.fields}) for n, row in enumerate(sample_rows(count))]
    return loop.run(judge_all(build_judge(spec, Store()), rows))
