"""Compare two results tables row by row."""

import numpy as np
import pyarrow as pa

from judgeflow.compare.comparison import LISTED, Comparison
from judgeflow.compare.findings import flipped_rows, paired_figures
from judgeflow.compare.measures import f1_measure, rmse_measure
from judgeflow.compare.pairing import pair_rows
from judgeflow.errors import InputError
from judgeflow.metrics.scale import Scale
from judgeflow.score.agreement import Graded, Ints, gradable
from judgeflow.score.resample import effective_groups
from judgeflow.score.tally import errors_per_row, highest, row_errors, tally

COLUMNS = ("content_hash", "label", "value", "status", "group")
"""All that a comparison reads. `group` may be absent, and `row_id` is used to name flipped rows if present."""


def compare_tables(scale: Scale, base: pa.Table, new: pa.Table, *, listed: int | None = LISTED) -> Comparison:
    """Is the new run worse or better than the base, on the labelled rows with the same content and label?

    Failed rows count as wrong. At most `listed` flipped rows are listed each way. Raises `InputError` if the
    tables share no such row.
    """
    base_rows, new_rows = pair_rows(scale, base, new)
    if not len(new_rows):
        raise InputError(
            "The two runs share no labelled row with the same content and label. Run both on one dataset; "
            "if only the labels changed, rescore the older run with `judgeflow score RUN`."
        )
    pairs = _rows_at(base, base_rows), _rows_at(new, new_rows)
    before, after = (Graded.of(scale, table) for table in pairs)
    groups = min(after.groups, before.groups, key=effective_groups)
    ceiling = max(highest(before), highest(after))
    scored = tally(before, ceiling=ceiling), tally(after, ceiling=ceiling)
    if not any(counted.totals().any() for counted in scored):
        raise InputError("Every label and every verdict in both runs is [], so there is no score to compare.")
    base_errors, new_errors = row_errors(before, ceiling), row_errors(after, ceiling)
    if scale.is_numeric:
        least = 0.1 if scale.output == "percentage" else 1.0
        large = max(float(np.abs(base_errors**2 - new_errors**2).max()) ** 0.5, least)
        measure = rmse_measure(scored[0].totals(), large_error=large, least_error=least)
    else:
        measure = f1_measure(scored[0].totals(), scored[1].totals(), errors_per_row=errors_per_row(scale))
    gains = np.round(base_errors - new_errors, 12)
    figures = paired_figures(measure, scored, groups, gains)
    only_base, only_new = (int(gradable(table).sum()) - len(new_rows) for table in (base, new))
    if only_base or only_new:
        figures["notes"].append(
            f"The data changed, so the runs are compared on the {len(new_rows):,} rows they share. "
            f"{only_base:,} are only in the base run and {only_new:,} only in the new one."
        )
    return Comparison(
        **figures,
        **flipped_rows(*pairs, gains, listed),
        only_base=only_base,
        only_new=only_new,
        failed_base=int(before.failed.sum()),
        failed_new=int(after.failed.sum()),
    )


def _rows_at(table: pa.Table, places: Ints) -> pa.Table:
    needed = [name for name in ("row_id", *COLUMNS) if name in table.column_names]
    return table.select(needed).take(places).append_column("place", [places])
