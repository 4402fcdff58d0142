"""The training and test rows of a student: kept apart, labelled by the teacher where need be, and checked."""

import logging
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.errors import InputError
from judgeflow.metrics.metric import Metric
from judgeflow.read.stored import store_tables
from judgeflow.rows import Fields, content_hash
from judgeflow.runs.wording import counted
from judgeflow.score.agreement import Flags, encode, label_names, present
from judgeflow.score.splits import split_rows
from judgeflow.store import Store
from judgeflow.student.card import Origin
from judgeflow.student.views import MAX_ROW_CHARACTERS, characters
from judgeflow.validate.snapshot import ROW_GROUP_ROWS, Snapshot, snapshot_key

FEWEST_TRAINING_ROWS = 20
MOST_ROWS = 200_000
# With fewer labels of its own than this, a test set takes the teacher's for its other rows.
FEWEST_OWN_LABELS = 30
ADVISED_TEST_ROWS = 300
ADVISED_CLASS_ROWS = 100
HELD_OUT = 0.2

log = logging.getLogger(__name__)


class Sets:
    """A plain class, because Prefect would walk through a dataclass."""

    def __init__(self, store: Store, metric: Metric, train: Snapshot, test: Snapshot | None, seed: int) -> None:
        """With no test set, a fifth of the training rows is held out as one."""
        self.metric, self.grouped_by = metric, (test or train).grouped_by
        self.warnings = list(dict.fromkeys(train.warnings + (test.warnings if test else [])))
        self.train = self._read(store, train)
        self.train_origin = Origin(source=train.source, rows=0)
        self.test_origin = Origin(source=test.source if test else f"{train.source} (held out)", rows=0)
        if test:
            self.test = self._read(store, test)
        else:
            self.train, self.test = map(
                self.train.take, split_rows(metric.scale, self.train, [1 - HELD_OUT, HELD_OUT], seed)
            )
        tuned_on = pc.is_in(self.test["content_hash"], pa.array(metric.tuned_on, pa.string()))
        self.test = self._without(self.test, tuned_on, "test", "that the prompt was tuned on")
        self.train = self._without(
            self.train, self.too_long(self.train), "training", f"of over {MAX_ROW_CHARACTERS:,} characters"
        )
        in_test = set(map(_spelling, self.fields(self.test)))
        repeated = [_spelling(fields) in in_test for fields in self.fields(self.train)]
        self.train = self._without(self.train, repeated, "training", "that the test set holds too")
        if test and test.grouped_by and test.grouped_by == train.grouped_by:
            self._warn_of_shared_groups()

    def fields(self, table: pa.Table) -> Iterator[Fields]:
        for batch in table.select(self.metric.fields).to_batches(ROW_GROUP_ROWS):
            yield from batch.to_pylist()

    def too_long(self, table: pa.Table) -> Flags:
        return np.array([characters(fields) > MAX_ROW_CHARACTERS for fields in self.fields(table)], dtype=bool)

    def settle(self, teacher: str | None) -> None:
        """Leave out the rows that will have no label, and refuse now what could never train or test a student."""
        if not teacher:
            for table, origin in ((self.train, self.train_origin), (self.test, self.test_origin)):
                if len(table) and not present(table["label"]).any():
                    raise InputError(
                        f"{origin.source} has no labels for {self.metric.name}. Name their column with --label, "
                        "or name a model to make them with --model."
                    )
            unlabelled = ~present(self.train["label"])
            self.train = self._without(self.train, unlabelled, "training", "with no label; --model would label them")
        if not teacher or present(self.test["label"]).sum() >= FEWEST_OWN_LABELS:
            self.test = self._without(self.test, ~present(self.test["label"]), "test", "with no label")
        self._require_enough()
        if missing := self.train["label"].null_count + self.test["label"].null_count:
            log.info("%s will label %s; they are recorded as model-labelled.", teacher, counted(missing, "row"))

    def for_teacher(self, store: Store) -> Snapshot:
        """The test rows, then the unlabelled training rows. So the teacher's score is its score on the test rows."""
        unlabelled = self.train.filter(~present(self.train["label"]))
        parts = [
            _replaced(table, "row_id", pa.array([f"{name}:{row_id}" for row_id in table["row_id"].to_pylist()], "str"))
            for name, table in (("test", self.test), ("train", unlabelled))
        ]
        sources = [self.test_origin.source, *([self.train_origin.source] if len(unlabelled) else [])]
        return self.snapshot(store, pa.concat_tables(parts), " and ".join(sources))

    def learn_from(self, verdicts: pa.ChunkedArray) -> None:
        """Take the teacher's values, in the order of `for_teacher`, as the labels that are missing."""
        tested, unlabelled = len(self.test), ~present(self.train["label"])
        places = pa.array(tested + np.cumsum(unlabelled) - 1, mask=~unlabelled)
        self.test = self.test.append_column("teacher", verdicts.slice(0, tested))
        self.test = self._filled(self.test, self.test["teacher"], self.test_origin, "test")
        self.train = self._filled(self.train, verdicts.take(places), self.train_origin, "training")
        self._require_enough()

    def advise(self) -> None:
        self.train_origin.rows, self.test_origin.rows = len(self.train), len(self.test)
        if len(self.test) < ADVISED_TEST_ROWS:
            self._warn(f"With {counted(len(self.test), 'test row')}, the score is rough. Aim for {ADVISED_TEST_ROWS}.")
        if long := int(self.too_long(self.test).sum()):
            self._warn(f"{counted(long, 'test row')} of over {MAX_ROW_CHARACTERS:,} characters will count as wrong.")
        scale = self.metric.scale
        if not scale.is_numeric:
            names, coded = label_names(scale), encode(scale, self.train["label"])
            counts = coded.sum(axis=0) if coded.ndim > 1 else np.bincount(coded, minlength=len(names))
            few = [f"{names[at]} ({counts[at]})" for at in np.argsort(counts) if counts[at] < ADVISED_CLASS_ROWS]
            if few:
                shown = ", ".join(few[:6]) + (f" and {len(few) - 6} more" if len(few) > 6 else "")
                self._warn(f"These labels have fewer than {ADVISED_CLASS_ROWS} training rows: {shown}. Add more.")

    def snapshot(self, store: Store, table: pa.Table, source: str) -> Snapshot:
        rows = table.select(self._columns).add_column(0, "position", pa.array(np.arange(len(table))))
        return Snapshot(
            source=source,
            hash=store_tables(store, iter([rows]), snapshot_key, ("position", *self.metric.fields)),
            rows=len(rows),
            labelled=len(rows) - rows["label"].null_count,
            grouped_by=self.grouped_by,
        )

    @property
    def _columns(self) -> list[str]:
        return ["row_id", *self.metric.fields, "label", "content_hash", "group"]

    def _read(self, store: Store, snapshot: Snapshot) -> pa.Table:
        if snapshot.rows > MOST_ROWS:
            raise InputError(
                f"{snapshot.source} has {snapshot.rows:,} rows, and a student takes up to {MOST_ROWS:,}. "
                "Use --limit, or --sample for logs."
            )
        return snapshot.read(store, self._columns)

    def _filled(self, table: pa.Table, verdicts: pa.ChunkedArray, origin: Origin, kind: str) -> pa.Table:
        labels = pc.coalesce(table["label"], verdicts.cast(table["label"].type))
        origin.model_labelled = table["label"].null_count - labels.null_count
        return self._without(_replaced(table, "label", labels), ~present(labels), kind, "that the teacher failed on")

    def _without(self, table: pa.Table, unwanted: object, kind: str, why: str) -> pa.Table:
        flags = np.asarray(unwanted, dtype=bool)
        if not flags.any():
            return table
        self._warn(f"Left out {counted(int(flags.sum()), f'{kind} row')} {why}.")
        return table.filter(~flags)

    def _require_enough(self) -> None:
        if len(self.train) < FEWEST_TRAINING_ROWS:
            raise InputError(
                f"{self.train_origin.source} leaves {counted(len(self.train), 'row')} to train on, and a student "
                f"needs {FEWEST_TRAINING_ROWS} that are not in the test set. Add rows, or leave --test out."
            )
        if self.too_long(self.test).all():
            raise InputError(
                f"{self.test_origin.source} leaves no rows to test on, of up to {MAX_ROW_CHARACTERS:,} characters. "
                "Name other rows with --test."
            )
        labels = self.train["label"]
        if not labels.null_count and len(np.unique(encode(self.metric.scale, labels), axis=0)) < 2:
            raise InputError(
                f"Every training row has the label {self.metric.scale.format(labels[0].as_py())}, so there is "
                "nothing to learn. Add rows with other labels."
            )

    def _warn_of_shared_groups(self) -> None:
        # A row with an empty key is named after its id, which two files may share by chance.
        named = self.train["group"].filter(pc.invert(pc.starts_with(self.train["group"], "row:")))
        if shared := pc.sum(pc.is_in(self.test["group"], named)).as_py():
            self._warn(
                f"{shared:,} of the test rows have the same {self.grouped_by} as a training row, so the score may "
                "be too good for new ones. Split by it, or leave --test out to have that done."
            )

    def _warn(self, warning: str) -> None:
        log.warning("%s", warning)
        self.warnings.append(warning)


def _replaced(table: pa.Table, name: str, column: object) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, column)


def _spelling(fields: Fields) -> str:
    """One name for rows that differ only in letter case or spacing."""
    texts = {name: field if isinstance(field, str) else " ".join(field) for name, field in fields.items()}
    return content_hash({name: " ".join(text.casefold().split()) for name, text in texts.items()})
