"""Watch the suites' models: ask the canaries → learn a changed model → emit one event for the suites that use it."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prefect import flow
from prefect.events import emit_event
from prefect.variables import Variable

from judgeflow.errors import CutShort, JudgeflowError
from judgeflow.flows.scheduled import is_on_schedule
from judgeflow.markdown import markdown_table
from judgeflow.regress.prepare import prepare_tests
from judgeflow.regress.suite import Suite, load_suite
from judgeflow.regress.watch import Change, Lookout, watched_models
from judgeflow.runs.index import digest
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.artifacts import attach_markdown
from judgeflow.tasks.events import MODEL_CHANGED, ROLE, store_resource, suite_resource
from judgeflow.tasks.regress import WHOLE_SUITE, announce_outages_task, ask_canaries_task, learn_new_model_task

Problems = dict[str, JudgeflowError]

log = logging.getLogger(__name__)


@flow(name="model-watch", flow_run_name="look for changed models", persist_result=False)
def model_watch(suites: list[str], store: str = DEFAULT_STORE) -> list[str]:
    """Look for a changed model behind the suites' tests. A change starts each suite that uses the model, once.

    Args:
        suites: The suite files.
        store: Where runs, and what the watch has learnt, are kept.
    """
    kept = Store(store)
    problems: dict[str, Problems] = {path: {} for path in suites}
    lookouts: dict[Lookout, str] = {}
    for path in suites:
        with _noted(problems[path], WHOLE_SUITE):
            for test in prepare_tests(load_suite(path), kept):
                with _noted(problems[path], test.name):
                    if test.problem and test.kind == "dataset":
                        raise test.problem
                    if watched_models(test):
                        lookouts[Lookout(test, kept)] = path
    waiting = _waiting({path: lookout.test.suite for lookout, path in lookouts.items()}, kept)

    changes: dict[Lookout, Change] = {}
    changed_models: set[str] = set()
    for lookout, path in lookouts.items():
        if path not in waiting and changed_models.isdisjoint(lookout.models):
            with _noted(problems[path], lookout.test.name):
                if change := ask_canaries_task(lookout):
                    changes[lookout] = change
                    changed_models.update(lookout.models if change.is_of_model else ())
                else:
                    lookout.save()

    affected = [lookout for lookout in lookouts if lookout in changes or not changed_models.isdisjoint(lookout.models)]
    for lookout in affected:
        if not changed_models.isdisjoint(lookout.models):
            with _noted(problems[lookouts[lookout]], lookout.test.name):
                learn_new_model_task(lookout)
    started = sorted({lookout.test.suite.name for lookout in affected})
    if started:
        _announce(changes, started, kept)
    # Last, so that a crash repeats the event and never loses it.
    for lookout in affected:
        lookout.save()
    for path in problems.keys() - waiting:
        announce_outages_task(path, problems[path], kept)
    if lines := [f"{path}, {name}: {error}" for path, found in problems.items() for name, error in found.items()]:
        raise CutShort("\n".join(lines))
    return started


def _waiting(suites: dict[str, Suite], store: Store) -> set[str]:
    """The watch runs as often as the most eager suite asks. The others wait for their turn."""
    tick = min((suite.settings.watch_seconds for suite in suites.values()), default=0)
    waiting = set()
    for path, suite in suites.items():
        if suite.settings.watch_seconds > tick and is_on_schedule():
            variable, now = f"judgeflow_watched_{digest(store.url, suite.name)}", time.time()
            last = Variable.get(variable)
            if isinstance(last, int) and now - last < suite.settings.watch_seconds - tick:
                waiting.add(path)
            else:
                Variable.set(variable, int(now), overwrite=True)
    return waiting


def _announce(changes: dict[Lookout, Change], suites: list[str], store: Store) -> None:
    found = [
        {"test": lookout.test.name, "model": lookout.test.spec.model, "reason": change.reason, "text": change.text}
        for lookout, change in changes.items()
    ]
    related = [suite_resource(name) | {ROLE: "suite"} for name in suites]
    emit_event(MODEL_CHANGED, store_resource(store), related=related, payload={"suites": suites, "changes": found})
    rows = [[change["test"], change["model"], change["text"]] for change in found]
    attach_markdown("model-changes", markdown_table(["Test", "Model", "Change"], rows), "What the watch found")
    for test, model, text in rows:
        log.info("%s, judged by %s: %s.", test, model, text)


@contextmanager
def _noted(problems: Problems, test: str) -> Iterator[None]:
    """One dead endpoint or broken suite must not blind the watch to the rest."""
    try:
        yield
    except JudgeflowError as error:
        problems[test] = error
