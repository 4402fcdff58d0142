"""Measure the code presets against labelled data.

python benchmarks/presets.py DATA_FOLDER   (it holds nq301.jsonl and bfcl_calls.jsonl)
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sklearn.metrics import f1_score, roc_auc_score

from judgeflow import loop
from judgeflow.judge.build import build_judge
from judgeflow.judge.protocol import judge_all
from judgeflow.judge.spec import judge_spec
from judgeflow.metrics.load import load_metric
from judgeflow.options import JudgeOptions
from judgeflow.rows import Row
from judgeflow.store import Store
from judgeflow.validate.fields import parse_fields


def judged(preset, records):
    with tempfile.TemporaryDirectory() as folder:
        metric = load_metric(f"preset:{preset}", Store(folder))
        judge = build_judge(judge_spec(metric, JudgeOptions()), Store(folder))
        return loop.run(judge_all(judge, [Row(n, parse_fields(metric, record)) for n, record in enumerate(records)]))


def main(folder):
    answers, calls = (
        [json.loads(line) for line in (folder / name).read_bytes().splitlines()]
        for name in ("nq301.jsonl", "bfcl_calls.jsonl")
    )
    answers = [{**answer, "reference": answer["reference"].split(" | ")} for answer in answers]
    truth = [answer["label"] for answer in answers]
    matches = [outcome.value for outcome in judged("exact_match", answers)]
    print(f"exact_match, {len(truth)} rows: macro F1 {f1_score(truth, matches, average='macro'):.3f}")
    print(f"  (label, verdict): {dict(Counter(zip(truth, matches, strict=True)))}")
    overlaps = [outcome.value for outcome in judged("token_overlap", answers)]
    print(f"token_overlap, {len(truth)} rows: ROC AUC {roc_auc_score(truth, overlaps):.3f}")

    outcomes = judged("tool_call_schema", calls)
    score = f1_score([call["label"] for call in calls], [outcome.value for outcome in outcomes], average="macro")
    print(f"tool_call_schema, {len(calls)} rows: macro F1 {score:.3f}")
    found = ("passed" if outcome.value else outcome.explanation.partition(":")[0] for outcome in outcomes)
    for (planted, kind), count in Counter(zip((call["fault"] for call in calls), found, strict=True)).items():
        print(f"  {planted or 'right call'} -> {kind}: {count}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
