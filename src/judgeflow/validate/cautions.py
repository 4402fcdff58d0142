"""What does not stop a run, but makes its score less worth trusting."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.errors import did_you_mean
from judgeflow.metrics.metric import Metric
from judgeflow.metrics.scale import Scale
from judgeflow.read.columns import listed
from judgeflow.read.ingest import Staged
from judgeflow.read.labels import label_mapping
from judgeflow.read.table import Batch, Source
from judgeflow.validate.problems import rows_in_words

FEWEST_IN_CLASS = 5
_SETS_SHOWN = 5
_TOTAL = re.compile(r"\s*(?:grand )?(?:totals?|sum|average|mean):?\s*", re.IGNORECASE)


def cautions(staged: Staged, metric: Metric, rows: pa.Table) -> Iterator[str]:
    """`rows` has the columns number, content_hash and label."""
    if not staged.label:
        return
    labelled = rows.filter(pc.is_valid(rows["label"])) if rows["label"].null_count else rows
    if not labelled.num_rows:
        if staged.labels_expected:
            yield _nothing_labelled(staged, staged.label, metric)
        return
    yield from _conflicts(staged, labelled, metric.scale)
    # A table of labels alone corrects a few rows of a run, so its classes are not the run's.
    if not metric.scale.is_numeric and (staged.fields_required or staged.carried):
        yield from _small_classes(labelled["label"], metric.scale)


def totals_row(source: Source, last: Batch) -> str | None:
    """A spreadsheet's last row is often a sum, and with a one-field metric it passes every check."""
    word = next(filter(None, last.cells.slice(len(last.numbers) - 1).to_pylist()[0].values()), "")
    if _TOTAL.fullmatch(word):
        return f"{source.place(last.numbers[-1])} begins with {word!r}. If it is a total and not data, remove it."
    return None


def _nothing_labelled(staged: Staged, column: str, metric: Metric) -> str:
    cells = next(staged.source.batches([column])).column(column)
    others = list(dict.fromkeys(name for cell in cells for name in label_mapping(cell) or ()))
    remedy = f" It has labels for {listed(others)}.{did_you_mean(metric.name, others)}" if others else ""
    return (
        f"The column {column!r} of {staged.source.name} holds no ground truth for {metric.name}, "
        f"so there will be no score.{remedy or ' Fill it in, or name another with --label.'}"
    )


def _conflicts(staged: Staged, labelled: pa.Table, scale: Scale) -> Iterator[str]:
    labels = pc.binary_join(labelled["label"], "\0") if scale.output == "multi_label" else labelled["label"]
    pairs = pa.table({"hash": labelled["content_hash"], "label": labels})
    spans = pairs.group_by("hash", use_threads=False).aggregate([("label", "count_distinct")])
    hashes = spans.filter(pc.greater(spans["label_count_distinct"], 1))["hash"].combine_chunks()
    if not len(hashes):
        return
    shown = labelled.filter(pc.is_in(labelled["content_hash"], hashes[:_SETS_SHOWN]))
    sets = defaultdict(list)
    for content, number in zip(shown["content_hash"].to_pylist(), shown["number"].to_pylist(), strict=True):
        sets[content].append(number)
    places = "; ".join(rows_in_words(staged.source, numbers[:6], len(numbers)) for numbers in sets.values())
    more = f"; and {len(hashes) - len(sets):,} more sets" if len(hashes) > len(sets) else ""
    yield f"Duplicate rows have conflicting labels, so no judge can match them all: {places}{more}."


def _small_classes(labels: pa.ChunkedArray, scale: Scale) -> Iterator[str]:
    found = pc.value_counts(pc.list_flatten(labels) if scale.output == "multi_label" else labels)
    counts = Counter({scale.format(entry["values"]): entry["counts"] for entry in found.to_pylist()})
    small = [f"{name} ({counts[name]})" for name in scale.labels or ("true", "false") if counts[name] < FEWEST_IN_CLASS]
    if small:
        more = f" and {len(small) - 10} more" if len(small) > 10 else ""
        yield (
            f"Classes with fewer than {FEWEST_IN_CLASS} labelled rows are too small to score well: "
            f"{', '.join(small[:10])}{more}. Label more rows of each."
        )
