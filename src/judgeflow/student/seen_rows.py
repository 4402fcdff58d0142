"""Notice when a student is scored on rows that it was trained on."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from judgeflow.judge.spec import STUDENT, JudgeSpec
from judgeflow.runs.wording import counted, score_text
from judgeflow.score.verdicts import COLUMNS, score_verdicts
from judgeflow.store import Store
from judgeflow.student.registry import load_card, read_file


def seen_row_warnings(store: Store, spec: JudgeSpec, results_key: str) -> list[str]:
    """For each registered student in a run whose score its training rows flatter: the score without them."""
    names = [voter.model.removeprefix(STUDENT) for voter in spec.voters if voter.model.startswith(STUDENT)]
    if spec.cascade and load_card(store, spec.cascade.student).evidence.threshold(spec.cascade.agreement):
        names.append(spec.cascade.student)
    warnings = []
    # The run that trains a student names it with no version.
    for name in dict.fromkeys(name for name in names if "@" in name):
        trained_on = pa.array(read_file(store, load_card(store, name).rows_digest).decode().split())
        with store.open(results_key) as file:
            table = pq.ParquetFile(file).read([*COLUMNS, "content_hash"])
        others = table.filter(pc.invert(pc.is_in(table["content_hash"], trained_on)))
        if seen := pc.count(table["label"]).as_py() - pc.count(others["label"]).as_py():
            card = score_verdicts(spec.metric.scale, others)
            rest = f"On the others it is {score_text(card.score)}." if card else "Test it on rows that it has not seen."
            warnings.append(f"The score is too good: {name} was trained on {counted(seen, 'row')} of these. {rest}")
    return warnings
