"""Simulated models for tuning. Only their replies are simulated.

A ticket is fine unless it mentions an insult or a refund, and the first rubric knows only of insults. The proposer is
told neither: it blames the word that is commonest in the mistakes.
"""

import json
import random
import re
import tempfile
from collections import Counter
from unittest.mock import patch

import pyarrow as pa

from judgeflow.endpoint.answer import Answer
from judgeflow.endpoint.chat import Chat
from judgeflow.judge.protocol import Status, Usage
from judgeflow.metrics.metric import Metric
from judgeflow.read.ingest import ingest
from judgeflow.runs.pipeline import judge_snapshot
from judgeflow.store import Store
from judgeflow.tune.models import tuning_models
from judgeflow.tune.options import TuneOptions
from judgeflow.tune.plan import Plan, with_notes
from judgeflow.tune.proposer import TASK
from judgeflow.tune.tuning import conclude_tuning, judge_held_out, open_tuning, search_prompts
from judgeflow.validate.dataset import validate

RUBRIC = "True if the ticket is fine.\nFalse if it mentions insult."
METRIC = Metric(name="fine", output="boolean", shape="input", prompt=RUBRIC)
FILLERS = ["order", "parcel", "invoice", "login", "delay", "colour"]
FILLERS += ["size", "address", "gift", "coupon", "stock", "app"]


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


def run_tuning(store, metric, dataset, **given):
    """The steps of the flow, without Prefect."""
    options = TuneOptions(**{"model": "m", **given})
    snapshot = validate(with_notes(ingest(dataset, metric, options, store), metric), metric, store)
    plan = Plan(store, *tuning_models(metric, options), snapshot, options)
    with open_tuning(plan) as run:
        found = search_prompts(run, plan)
        return conclude_tuning(run, plan, found, judge_held_out(run, plan, found, judge_snapshot))


def tune_once(models, rows, seed):
    """With no endpoint either, so that hundreds of trials take minutes."""

    async def complete(_, messages, *__):
        return Answer(Status.OK, models.reply(messages[0]["content"], messages[1]["content"]), usage=Usage(1))

    with tempfile.TemporaryDirectory() as folder, patch.object(Chat, "complete", complete):
        return run_tuning(Store(folder), METRIC, tickets(rows, seed), base_url="http://127.0.0.1/v1", seed=seed)
