"""The rules that a dataset must meet, as Great Expectations suites, and their running."""
# mypy: disable-error-code="attr-defined"

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.exceptions import DataContextRequiredError
from great_expectations.expectations import core as gxe
from great_expectations.expectations.expectation import Expectation

from judgeflow.metrics.scale import Scale
from judgeflow.validate.fields import STRUCTURED
from judgeflow.validate.parse import WELL_FORMED, form_column

_EVERY_INDEX: Any = {"result_format": "COMPLETE", "return_unexpected_index_query": False}
# Great Expectations has one current context for the whole process.
_running = threading.Lock()


def missing_columns(columns: Sequence[str], required: Sequence[str]) -> list[str]:
    if not required:
        return []
    rule = gxe.ExpectTableColumnsToMatchSet(column_set=list(required), exact_match=False)
    for _, result in _failures(pd.DataFrame(columns=list(columns)), [rule]):
        return [name for name in required if name in result["details"]["mismatched"]["missing"]]
    return []


def row_rules(fields: Sequence[str], scale: Scale | None, *, fields_required: bool) -> list[Expectation]:
    """The rules for a metric's shape and output type, over the scalar columns that `parse` derives."""
    rules: list[Expectation] = []
    for field in fields:
        if fields_required:
            rules.append(gxe.ExpectColumnValuesToNotBeNull(column=field))
        if field in STRUCTURED:
            rules.append(gxe.ExpectColumnValuesToBeInSet(column=form_column(field), value_set=[WELL_FORMED]))
    if scale is None:
        return rules
    if scale.is_numeric:
        low, high = scale.bounds
        return [*rules, gxe.ExpectColumnValuesToBeBetween(column="label", min_value=low, max_value=high)]
    allowed = {"boolean": ["true", "false"], "multi_label": [WELL_FORMED]}.get(scale.output, list(scale.labels))
    return [*rules, gxe.ExpectColumnValuesToBeInSet(column="label", value_set=allowed)]


def id_rules() -> list[Expectation]:
    return [gxe.ExpectColumnValuesToNotBeNull(column="row_id"), gxe.ExpectColumnValuesToBeUnique(column="row_id")]


def breaches(frame: pd.DataFrame, rules: Sequence[Expectation]) -> Iterator[tuple[str, list[int]]]:
    """For each broken rule, its column and the indexes of the rows that break it."""
    for column, result in _failures(frame, rules) if rules else ():
        yield column, result["unexpected_index_list"]


def _failures(frame: pd.DataFrame, rules: Sequence[Expectation]) -> list[tuple[str, dict[str, Any]]]:
    with _own_context() as definition:
        batch = definition.get_batch({"dataframe": frame})
        suite = gx.ExpectationSuite("dataset", expectations=[rule.copy() for rule in rules])
        outcome = batch.validate(suite, result_format=_EVERY_INDEX)
    failed = [result for result in outcome.results if not result.success]
    for result in failed:
        # A fault inside Great Expectations looks like a failure with nothing in it.
        if not result.result:
            raise RuntimeError(f"Great Expectations could not run a check: {result.exception_info}")
    return [(result.expectation_config.kwargs.get("column"), result.result) for result in failed]


@contextmanager
def _own_context() -> Iterator[Any]:
    """Yield our batch definition. A caller's own context is the current one again afterwards."""
    with _running:
        callers = None
        with suppress(DataContextRequiredError):
            callers = project_manager.get_current_project()
        try:
            context, definition = _context()
            project_manager.set_project(context)
            yield definition
        finally:
            project_manager.set_project(callers)


@cache
def _context() -> tuple[Any, Any]:
    """The default context would make folders and draw progress bars."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("judgeflow").add_dataframe_asset("rows")
    return context, asset.add_batch_definition_whole_dataframe("chunk")
