"""Which problems are news. A problem is announced once, and again only after it changes or has gone away."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from pydantic import BaseModel, RootModel

from judgeflow.compare.comparison import Comparison
from judgeflow.regress.results import Check
from judgeflow.store import Store, key_part

# A score near the line passes now and then by luck, and must not be announced again each time it fails.
PASSES_TO_CLEAR = 3
FELL_FURTHER_ALPHA = 0.001
# One failed look may be a restart or a blip.
LOOKS_TO_AN_OUTAGE = 2


class Alert(BaseModel):
    setup: str = ""
    """A digest of the baseline, the judge and the thresholds."""
    run_id: str | None = None
    served_models: list[str] = []
    passes: int = 0
    told: list[str] = []
    """The channels that have taken it."""


class OpenAlerts(BaseModel):
    """One test's. An outage in the middle of a regression is news of its own, and does not end the regression."""

    failure: Alert | None = None
    error: Alert | None = None

    def about(self, check: Check) -> Alert | None:
        return self.failure if check.failed else self.error if check.status == "error" else None

    def update(self, check: Check, setup: str, against: Callable[[str], Comparison | None]) -> None:
        """`against` compares the check's run with an earlier one."""
        if check.status == "error":
            self.error = self.error or Alert()
            return
        if check.status == "skipped":
            return
        self.error = None
        if self.failure and self.failure.setup != setup:
            self.failure = None
        since = against(self.failure.run_id) if self.failure and self.failure.run_id else None
        if check.failed:
            fell_further = since and since.p_worse <= FELL_FURTHER_ALPHA
            if self.failure and set(check.served_models) <= set(self.failure.served_models) and not fell_further:
                self.failure.passes = 0
            else:
                served = sorted({*check.served_models, *(self.failure.served_models if self.failure else ())})
                self.failure = Alert(setup=setup, run_id=check.run_id, served_models=served)
        elif self.failure:
            self.failure.passes += 1
            if self.failure.passes >= PASSES_TO_CLEAR or (since and since.verdict == "better"):
                self.failure = None


class _ByTest(RootModel[dict[str, OpenAlerts]]):
    pass


def load_alerts(store: Store, suite: str) -> dict[str, OpenAlerts]:
    return (store.load_latest(_folder(suite, "alerts"), _ByTest) or _ByTest({})).root


def save_alerts(store: Store, suite: str, alerts: dict[str, OpenAlerts]) -> None:
    still_open = {test: found for test, found in alerts.items() if found.failure or found.error}
    store.add_version(_folder(suite, "alerts"), lambda _: _ByTest(still_open).model_dump_json().encode())


class Outage(Alert):
    looks: int = 0
    """How many have failed in a row. It stops at `LOOKS_TO_AN_OUTAGE`, so a long outage stores nothing new."""


class _Outages(RootModel[dict[str, Outage]]):
    pass


@contextmanager
def outages(store: Store, suite: str, failed: Collection[str]) -> Iterator[dict[str, Outage]]:
    """Count a look of the watch, at which these tests failed. Yields those that keep failing, and saves who is told."""
    folder = _folder(suite, "outages")
    before = (store.load_latest(folder, _Outages) or _Outages({})).root
    now = {test: before.get(test, Outage()) for test in failed}
    for outage in now.values():
        outage.looks = min(outage.looks + 1, LOOKS_TO_AN_OUTAGE)
    yield {test: outage for test, outage in now.items() if outage.looks == LOOKS_TO_AN_OUTAGE}
    if before or now:
        store.add_version(folder, lambda _: _Outages(now).model_dump_json().encode())


def _folder(suite: str, kind: str) -> str:
    return f"suites/{key_part(suite)}/{kind}"
