"""Measure students: python benchmarks/students.py DATA_FOLDER [scores] [speed] [scale] [promise] [cascade]

The folder holds the JSONL sets that docs/distill.md names. With no part named, all five run.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.model_selection import GroupKFold

from judgeflow.metrics.metric import Metric
from judgeflow.score.agreement import encode
from judgeflow.score.verdicts import score_verdicts
from judgeflow.student.encoder_download import fetch_encoder
from judgeflow.student.options import DEFAULT_ENCODER
from judgeflow.student.promise import Evidence, agree
from judgeflow.student.training import train
from judgeflow.student.views import Views, in_batches, read_views

SETS = {
    "clinc_domain": {"output": "categorical", "shape": "input"},
    "begin_wow": {"output": "boolean", "shape": "rag"},
    "nq301": {"output": "boolean", "shape": "pair", "reference": True},
    "poem_sentiment": {"output": "categorical", "shape": "output"},
    "nlupp_banking": {"output": "multi_label", "shape": "input"},
    "mlqe_roen": {"output": "percentage", "shape": "pair"},
}


class Data:
    def __init__(self, name):
        self.rows = [json.loads(line) for line in Path(sys.argv[1], f"{name}.jsonl").read_text().splitlines()]
        labels, settings = [row["label"] for row in self.rows], dict(SETS[name])
        if settings["output"] in ("categorical", "multi_label"):
            settings["labels"] = sorted(set(np.hstack(labels).tolist()))
        self.metric = Metric(prompt="Label the row.", **settings)
        self.scale = self.metric.scale
        self.groups = [row.get("input") or row["output"] for row in self.rows]
        self.table = pa.table({"label": labels, "group": self.groups, "content_hash": self.groups})

    def batches(self, then=lambda views: views):
        names = self.metric.fields
        fields = [{name: row[name] for name in names} for row in self.rows]
        encoder = fetch_encoder(DEFAULT_ENCODER)
        return in_batches(lambda rows: then(read_views(encoder, names, rows)), fields)

    def fold(self, views, training, testing):
        trained = train(self.scale, views.take(training), self.table.take(training))
        predictions = trained.model.predict(views.take(testing))
        results = self.table.take(testing).append_column("value", pa.array(predictions.values, self.scale.arrow_type))
        return trained, predictions, results.append_column("status", pa.array(["ok"] * len(testing)))


@cache
def loaded(name):
    data = Data(name)
    return data, Views.concatenate(list(data.batches()))


def scores():
    """Means over five folds, grouped by identical input, else output."""
    for name in SETS:
        data, views = loaded(name)
        folds = GroupKFold(5, shuffle=True, random_state=7).split(data.rows, groups=data.groups)
        cards = [score_verdicts(data.scale, data.fold(views, *fold)[2]) for fold in folds]
        values = [card.score.value for card in cards]
        print(
            f"{name:15} {data.scale.score_name} {np.mean(values):.4f} (folds {min(values):.3f} to {max(values):.3f}), "
            f"baseline {np.mean([card.baseline for card in cards]):.3f}"
        )


def speed():
    """Train on all 4,500 rows, then judge them: text to verdict both times, with the encoder loaded."""
    data = Data("clinc_domain")
    fetch_encoder(DEFAULT_ENCODER)
    marks = [(time.perf_counter(), time.process_time())]
    model = train(data.scale, Views.concatenate(list(data.batches())), data.table).model
    marks.append((time.perf_counter(), time.process_time()))
    rows = sum(len(predictions.values) for predictions in data.batches(model.predict))
    marks.append((time.perf_counter(), time.process_time()))
    (training, training_cpu), (judging, judging_cpu) = np.diff(marks, axis=0)
    print(f"training on {rows:,} rows: {training:.1f} s ({training_cpu:.1f} s of CPU)")
    print(f"judging: {rows / judging:,.0f} rows a second ({1000 * judging_cpu / rows:.2f} ms of CPU a row)")


def scale():
    """Train on ten times the rows: each request again, with two random words added."""
    data, rng = Data("clinc_domain"), np.random.default_rng(0)
    words = np.array(" ".join(data.groups).split())
    data.rows = [{**row, "input": " ".join([row["input"], *rng.choice(words, 2)])} for row in data.rows * 10]
    began = time.process_time()
    train(data.scale, Views.concatenate(list(data.batches())), pa.concat_tables([data.table] * 10))
    cpu, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"training on {len(data.rows):,} rows: {cpu:.0f} s of CPU, peak {peak:.0f} MB")


def promise():
    """One student; 200 seeded splits of its unseen rows into 900 that set the threshold and the rest that check it."""
    data, views = loaded("clinc_domain")
    order = np.random.default_rng(0).permutation(len(views))
    trained, predictions, results = data.fold(views, order[:1500], order[1500:])
    agreed = agree(data.scale, encode(data.scale, results["label"]), encode(data.scale, results["value"]))
    confidence = predictions.confidence
    for agreement in (0.95, 0.98, 0.99):
        kept, shares = 0, []
        for seed in range(200):
            setting, checking = np.split(np.random.default_rng(seed).permutation(len(agreed)), [900])
            evidence = Evidence.gather(
                trained.confidence, confidence[setting], agreed[setting], setting, agreed[setting]
            )
            threshold = evidence.threshold(agreement)
            answered = checking[confidence[checking] >= (threshold.confidence if threshold else np.inf)]
            kept += not len(answered) or agreed[answered].mean() >= agreement
            shares.append(len(answered) / len(checking))
        print(f"promise of {agreement:.0%}: kept in {kept} of 200 splits; the student answers {np.mean(shares):.1%}")


def cascade():
    """The commands themselves, against an endpoint that knows the labels."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.mock_endpoint import MockEndpoint, verdict

    data = Data("clinc_domain")
    labels = {row["input"]: row["label"] for row in data.rows}
    with tempfile.TemporaryDirectory() as folder, MockEndpoint() as endpoint:

        def judgeflow(*arguments):
            command = [Path(sys.executable).with_name("judgeflow"), *arguments, "--store", "store", "--json"]
            return json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)

        endpoint.reply = lambda call: verdict(labels[call.field("input")])
        Path(folder, "domain.yaml").write_text(data.metric.model_dump_json(exclude_defaults=True))
        for name, rows in (("train", data.rows[:2700]), ("test", data.rows[2700:3600]), ("new", data.rows[3600:])):
            Path(folder, f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        judgeflow("distill", "domain.yaml", "--train", "train.jsonl", "--test", "test.jsonl", "--name", "domain")
        judgeflow("register", "domain")
        model = "--model", "big", "--base-url", endpoint.url
        run = judgeflow("test", "domain.yaml", "new.jsonl", *model, "--cascade", "domain")
        print(f"cascade: {len(endpoint.calls)} calls for {run['rows']} rows, macro F1 {run['score']['value']:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, speed, scale, promise, cascade)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen]()
