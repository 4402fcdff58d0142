"""Tuning against simulated models: does it find a real gain, and does it resist a false one?

Usage: python benchmarks/tune.py [TRIALS]

Only the models' replies are simulated. A ticket is fine unless it mentions an insult or a refund, and the first
rubric knows only of insults. The proposer is told neither: it blames the word that is commonest in the mistakes.
"""

import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from unittest.mock import patch

import pyarrow as pa
from scipy.stats import binomtest

from judgeflow.endpoint.answer import Answer
from judgeflow.endpoint.chat import Chat
from judgeflow.judge.protocol import Status, Usage
from judgeflow.metrics.metric import Metric
from judgeflow.read.ingest import ingest
from judgeflow.runs.pipeline import judge_snapshot
from judgeflow.store import Store
from judgeflow.tune.models import tuning_models
from judgeflow.tune.options import TuneOptions
from judgeflow.tune.plan import Plan
from judgeflow.tune.proposer import TASK
from judgeflow.tune.tuning import conclude_tuning, judge_held_out, open_tuning, search_prompts
from judgeflow.validate.dataset import validate

RUBRIC = "True if the ticket is fine.\nFalse if it mentions insult."
METRIC = Metric(name="fine", output="boolean", shape="input", prompt=RUBRIC)
FILLERS = [
    "order",
    "parcel",
    "invoice",
    "login",
    "delay",
    "colour",
    "size",
    "address",
    "gift",
    "coupon",
    "stock",
    "app",
]


def is_fine(text):
    return not {"insult", "refund"} & set(text.split())


def tickets(rows, seed):
    rng = random.Random(seed)
    words = [[*rng.sample(FILLERS, 3), *(w for w in ("insult", "refund") if rng.random() < 0.25)] for _ in range(rows)]
    texts = [f"t{index}x {' '.join(rng.sample(some, len(some)))}" for index, some in enumerate(words)]
    return pa.table({"id": [f"t{index}x" for index in range(rows)], "input": texts, "label": list(map(is_fine, texts))})


def propose(request):
    blame = Counter()
    for text, right, verdict in re.findall(
        r"<input>\n(.*)\n</input>\nRight value: (\w+)\nJudge's verdict: (\w+)", request
    ):
        blame.update(dict.fromkeys(text.split()[1:], 1 if right != verdict else -1))
    known = re.findall(r"(?:mentions|Added) (\w+)", request)
    word = next((word for word, _ in blame.most_common() if word not in known), "nothing")
    rubric = re.search(r"<rubric>\n(.*?)\n</rubric>", request, re.DOTALL)[1]
    return json.dumps(
        {"change": f"Added {word}.", "rubric": f"{rubric}\nFalse if it mentions {word}.", "examples": [1]}
    )


class Models:
    """The judge slips with the chance `noise`. It obeys every rule of the rubric, good or bad, or else ignores it."""

    def __init__(self, seed, noise, obeys=True):
        self.rng, self.noise, self.obeys = random.Random(seed), noise, obeys

    def reply(self, system, request):
        if system == TASK:
            return propose(request)
        text = request.splitlines()[1]
        rules = set(re.findall(r"False if it mentions (\w+)", system))
        fine = not rules & set(text.split()) if self.obeys else is_fine(text)
        return json.dumps({"explanation": "By the rubric.", "value": fine != (self.rng.random() < self.noise)})


def tune_once(models, rows, seed):
    async def complete(_, messages, *__):
        return Answer(Status.OK, models.reply(messages[0]["content"], messages[1]["content"]), usage=Usage(1))

    options = TuneOptions(model="simulated", base_url="http://127.0.0.1/v1", seed=seed)
    with tempfile.TemporaryDirectory() as folder, patch.object(Chat, "complete", complete):
        store = Store(folder)
        snapshot = validate(ingest(tickets(rows, seed), METRIC, options, store), METRIC, store)
        plan = Plan(store, *tuning_models(METRIC, options), snapshot, options)
        with open_tuning(plan) as run:
            found = search_prompts(run, plan)
            return conclude_tuning(run, plan, found, judge_held_out(run, plan, found, judge_snapshot))


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 200
    print("judge                     rows  trials  compared  recommended (95% interval)  has rule  mean calls  CPU s")
    for name, noise, obeys, rows, count in [
        ("lacks a rule, 5% slips", 0.05, True, 300, trials // 4),
        ("lacks a rule, 5% slips", 0.05, True, 120, trials // 4),
        ("coin flips", 0.5, False, 300, trials),
        ("ignores rubric, 20% slips", 0.2, False, 300, trials),
    ]:
        started = time.process_time()
        runs = [tune_once(Models(seed, noise, obeys), rows, seed) for seed in range(count)]
        wins = sum(run.recommended for run in runs)
        low, high = binomtest(wins, count).proportion_ci()
        print(
            f"{name:25} {rows:4} {count:7} {sum(bool(run.comparison) for run in runs):9} "
            f"{wins:7} = {wins / count:5.1%} ({low:5.1%} to {high:6.1%}) "
            f"{sum('mentions refund' in run.diff for run in runs):7} "
            f"{sum(run.usage.requests for run in runs) / count:11.0f} {(time.process_time() - started) / count:6.2f}",
            flush=True,
        )
