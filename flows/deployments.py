"""What `judgeflow serve` deploys: each metric, each suite, the model watch, and every other flow."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.events import DeploymentEventTrigger
from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType

from judgeflow.flows import deployed
from judgeflow.flows.registry import FLOWS, load_flow
from judgeflow.metrics.catalogue import list_metrics
from judgeflow.metrics.load import Place, locate
from judgeflow.options import DatasetTestOptions
from judgeflow.regress.prepare import SuiteTest
from judgeflow.regress.suite import DatasetEntry, Suite
from judgeflow.regress.watch import watched_models
from judgeflow.runs.index import digest
from judgeflow.store import Store
from judgeflow.tasks.events import ID, MODEL_CHANGED, store_resource, suite_resource

WATCH = "model-watch"
OWN_DEPLOYMENTS = {"regress", "model_watch"}

Suites = Mapping[Suite, list[SuiteTest]]


def store_tag(store: Store) -> str:
    """Marks the deployments of one store, on a server that may hold others'."""
    return f"store-{digest(store.url)[:8]}"


def deployments_for(suites: Suites, store: Store) -> list[RunnerDeployment]:
    found = [*_metrics(suites, store), *(_suite(suite, store) for suite in suites)]
    if watched := [suite for suite, tests in suites.items() if any(map(watched_models, tests))]:
        found.append(_watch(watched, store))
    for name in FLOWS.keys() - OWN_DEPLOYMENTS:
        found.append(_deployment(name, load_flow(name).name, "job", store))
    return list({deployment.full_name: deployment for deployment in reversed(found)}.values())


def _metrics(suites: Suites, store: Store) -> Iterator[RunnerDeployment]:
    """Where names clash the first wins: a suite's metric, then a saved one, then a file."""
    for suite, tests in suites.items():
        for test in tests:
            if isinstance(entry := test.entry, DatasetEntry):
                options = entry.model_dump(include=set(DatasetTestOptions.model_fields), exclude_defaults=True)
                named = _lasting(locate(entry.metric, store, suite.folder), entry.metric)
                parameters = {"metric": named, "dataset": entry.dataset, "options": options}
                about = test.spec.metric.description
                yield _deployment("dataset_test", test.name, "metric", store, parameters, description=about)
    for listed in reversed(list_metrics(store)):
        # Presets would bury the user's own metrics, and the test-metric deployment runs any of them by name.
        if (metric := listed.metric) and listed.place.group != "preset":
            parameters = {"metric": _lasting(listed.place, f"{metric.name}@latest")}
            yield _deployment("dataset_test", metric.name, "metric", store, parameters, description=metric.description)


def _lasting(place: Place, saved_as: str) -> str:
    """A name that finds the metric as it is when the run starts."""
    return {"file": os.path.abspath(place.reference), "saved": saved_as, "preset": place.reference}[place.group]


def _suite(suite: Suite, store: Store) -> RunnerDeployment:
    settings = suite.settings
    trigger = DeploymentEventTrigger(
        name=f"Run {suite.name} when its model changes",
        expect={MODEL_CHANGED},
        match={ID: store_resource(store)[ID]},
        match_related={ID: suite_resource(suite.name)[ID]},
    )
    schedules = [Cron(settings.schedule, timezone=settings.timezone, slug="suite")] if settings.schedule else []
    parameters = {"suite": str(suite.path)}
    return _deployment(
        "regress", suite.name, "suite", store, parameters, schedules=schedules, triggers=[trigger], concurrency_limit=1
    )


def _watch(suites: list[Suite], store: Store) -> RunnerDeployment:
    every = Interval(min(suite.settings.watch_seconds for suite in suites), slug="watch")
    # Looks that queued up behind a slow one would only repeat it.
    alone = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    parameters = {"suites": [str(suite.path) for suite in suites]}
    return _deployment("model_watch", WATCH, "watch", store, parameters, schedules=[every], concurrency_limit=alone)


def _deployment(
    flow: str, name: str, kind: str, store: Store, parameters: Mapping[str, Any] | None = None, **settings: Any
) -> RunnerDeployment:
    deployment = RunnerDeployment.from_flow(
        load_flow(flow),
        re.sub(r"[/%&<>]", "-", name),
        parameters={**(parameters or {}), "store": store.url},
        tags=["judgeflow", kind, store_tag(store)],
        entrypoint_type=EntrypointType.MODULE_PATH,
        **settings,
    )
    deployment.entrypoint = f"{deployed.__name__}.{flow}"
    # A flow's docstring goes on to its arguments, which the form shows anyway.
    deployment.description = (deployment.description or "").partition("\n\n")[0]
    return deployment
