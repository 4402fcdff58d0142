"""Export a random sample of logs for labelling, and keep a record of the draw so that its labels can correct a rate."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from pydantic import BaseModel

from judgeflow.errors import InputError
from judgeflow.logs.options import Scope, Selection
from judgeflow.logs.rows import choosing
from judgeflow.logs.span import CARRIED
from judgeflow.logs.stream import Stream
from judgeflow.logs.units import takes_answering_call
from judgeflow.metrics.metric import Metric
from judgeflow.read.files import File
from judgeflow.read.sheet import write_csv
from judgeflow.store import Store

# A few rows that a labeller could not decide hardly bias a sample; a chosen handful would.
MOST_PASSED_OVER = 0.05


class Sample(BaseModel):
    """The units drawn, in their random order, and what they were drawn from."""

    level: str
    fields: list[str]
    answering_only: bool
    span_name: str | None
    metadata: list[str]
    since: int | None
    horizon: int
    """The `arrival` of the last record that the stream then held."""
    seed: int
    ids: list[str]

    def stands_for(self, metric: Metric, scope: Scope) -> bool:
        """Whether each unit that this metric and scope choose could have been drawn, its time aside."""
        return (
            self.level == metric.level
            and set(self.fields) <= set(metric.fields)
            and (takes_answering_call(metric, scope) or not self.answering_only)
            and self.span_name in (None, scope.span_name)
            and set(self.metadata) <= set(scope.metadata)
        )

    def is_still_random(self, labelled: Collection[str]) -> bool:
        """Labels from the top of the sheet down are a smaller random sample; labels here and there are not."""
        reached = max(place for place, name in enumerate(self.ids, 1) if name in labelled)
        return len(labelled) >= reached * (1 - MOST_PASSED_OVER)


@dataclass(frozen=True)
class Export:
    file: str
    rows: int
    level: str
    columns: list[str]
    sample: str


def export_sample(store: Store, metric: Metric, scope: Scope, size: int, destination: str) -> Export:
    """Write a sheet with an empty `label` column. It never replaces a file, which may hold someone's labels."""
    if File(destination).suffix != ".csv" or destination.lower().endswith(".gz"):
        raise InputError(f"The sheet is written as CSV, so give {destination} the ending .csv.")
    if File(destination).exists():
        raise InputError(f"{destination} exists, and may hold labels. Name another file with --out, or delete it.")
    # Logs seldom hold a reference, so that column is the labeller's to fill too.
    logged = metric.model_copy(update={"reference": False})
    selection = Selection(**scope.model_dump(include=set(Scope.model_fields)), sample=size)
    with choosing(store, logged, selection) as chosen:
        chosen.collect(applicable_only=True)
        if not chosen.rows:
            with choosing(store, logged, selection) as with_reasons:
                with_reasons.collect()
                raise InputError(with_reasons.why_none(store))
        source = chosen.source
        sample = Sample(
            level=metric.level,
            fields=list(logged.fields),
            answering_only=chosen.chooser.maker.answering_only,
            span_name=scope.span_name,
            metadata=scope.metadata,
            since=chosen.chooser.maker.since,
            horizon=chosen.chooser.horizon,
            seed=scope.seed,
            ids=[str(name) for batch in source.batches(["id"]) for name in batch.column("id")],
        )
        content = sample.model_dump_json().encode()
        key = chosen.stream.key(f"samples/{sample.horizon:019d}-{hashlib.sha256(content).hexdigest()[:12]}.json")
        store.create(key, content)
        columns = ["id", *metric.fields, "label", *CARRIED]
        rows = write_csv(destination, columns, (map(cells.get, columns) for _, cells in source.records()))
    return Export(destination, rows, metric.level, columns, store.address(key))


def read_samples(store: Store, stream: Stream) -> list[Sample]:
    """Oldest first."""
    folder = stream.key("samples")
    return [store.load(f"{folder}/{name}", Sample) for name in store.names(folder)]
