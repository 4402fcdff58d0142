"""Roll verdicts up from spans to their traces and sessions."""

from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from judgeflow.logs.findings import RollUp
from judgeflow.logs.outcomes import Numbers


def roll_up(
    level: Literal["trace", "session"], ids: pa.ChunkedArray, verdicts: Numbers, *, is_share: bool, address: str
) -> tuple[RollUp, pa.Table] | None:
    """A row for each trace or session: its `units`, how many were `judged`, and each rate over those."""
    columns = {
        f"rate.{name}" if is_share else name: pa.array(values, from_pandas=True) for name, values in verdicts.items()
    }
    key, first = f"{level}_id", next(iter(columns))
    units = pa.table({key: ids, **columns}).filter(pc.is_valid(ids))
    # By place, since Arrow would take the dot in a name for a path.
    numbered = units.rename_columns([key, *map(str, range(len(columns)))])
    sums = [([], "count_all"), ("0", "count"), *((str(place), "mean") for place in range(len(columns)))]
    rolled = numbered.group_by(key, use_threads=False).aggregate(sums)
    table = rolled.rename_columns([key, "units", "judged", *columns])
    judged = table.filter(pc.is_valid(table[first]))
    if not len(judged):
        return None
    means = {name: judged[column].to_numpy() for name, column in zip(verdicts, columns, strict=True)}
    summary = RollUp(
        level=level,
        count=len(judged),
        mean={name: float(values.mean()) for name, values in means.items()},
        any={name: int((values > 0).sum()) for name, values in means.items() if is_share},
        all={name: int((values == 1).sum()) for name, values in means.items() if is_share},
        results=address,
    )
    return summary, table
