"""The limiter against simulated providers, on a clock that jumps, so that nothing here is timed."""

import asyncio
import math
import random
import selectors
import statistics
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from judgeflow.endpoint import limiter as limiter_module
from judgeflow.endpoint.limiter import Limiter
from judgeflow.endpoint.rates import retry_after
from judgeflow.settings import Endpoint


class Provider:
    """A bucket of `burst` seconds in front of `slots` workers."""

    def __init__(self, *, rate=math.inf, unit="requests", burst=1, headers=True, slots=10**6, latency=0.5, spread=0.0):
        self.rate, self.unit, self.sends_headers, self.latency, self.spread = rate, unit, headers, latency, spread
        self.capacity = self.level = rate * burst
        self.slots, self.random, self.refilled = asyncio.Semaphore(slots), random.Random(0), 0.0
        self.refused, self.in_flight, self.crowds, self.arrivals = 0, 0, [], []

    async def call(self, tokens, now):
        """The reply's headers, and the wait if it is a refusal."""
        headers, amount = {}, tokens if self.unit == "tokens" else 1
        if self.rate < math.inf:
            self.level, self.refilled = min(self.capacity, self.level + (now - self.refilled) * self.rate), now
            admitted = self.level >= amount
            self.level -= amount * admitted
            if self.sends_headers:
                headers[f"x-ratelimit-limit-{self.unit}"] = str(self.rate * 60)
                headers[f"x-ratelimit-remaining-{self.unit}"] = str(int(self.level))
            if not admitted:
                self.refused += 1
                await asyncio.sleep(0.01)
                return headers, (amount - self.level) / self.rate
        self.arrivals.append(now)
        self.in_flight += 1
        self.crowds.append(self.in_flight)
        async with self.slots:
            await asyncio.sleep(self.latency * self.random.lognormvariate(0, self.spread))
        self.in_flight -= 1
        return headers, None

    @property
    def served_rate(self):
        return len(self.arrivals) / (self.arrivals[-1] - self.arrivals[0])


@pytest.fixture
def simulate(monkeypatch):
    class Jumping(selectors.DefaultSelector):
        now = 1000.0

        def select(self, timeout=None):
            self.now += (timeout or 0) + 1e-7
            return []

    clock = Jumping()
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now
    monkeypatch.setattr(limiter_module, "time", SimpleNamespace(monotonic=loop.time))

    async def send(limiter, provider, position):
        while True:
            slot = await limiter.acquire(position, 500, None)
            headers, wait = await provider.call(500, loop.time())
            limiter.answered(slot, headers, 120) if wait is None else limiter.refused(slot, headers, wait)
            limiter.release()
            if wait is None:
                return

    def run(provider, rows, processes=1, **caps):
        async def everything():
            limiters = [Limiter(Endpoint(base_url="http://127.0.0.1", **caps)) for _ in range(processes)]
            for limiter in limiters:
                limiter.quota_share = limiter.cap_share = 1 / processes
            await asyncio.gather(*(send(limiters[row % processes], provider, row) for row in range(rows)))

        loop.run_until_complete(everything())
        return provider

    yield run
    loop.close()


@pytest.mark.parametrize("headers", [True, False])
@pytest.mark.parametrize(("rate", "latency", "rows"), [(200, 0.5, 10_000), (100, 0.05, 3000), (5, 3, 1500)])
def test_it_reaches_the_rate_limit_with_few_refusals(simulate, headers, rate, latency, rows):
    provider = simulate(Provider(rate=rate, latency=latency, headers=headers, spread=0.4), rows)
    assert provider.served_rate >= (0.9 if headers else 0.8) * rate
    assert provider.refused <= (0.01 if headers else 0.06) * rows


def test_it_follows_a_limit_on_tokens(simulate):
    provider = simulate(Provider(rate=25_000, unit="tokens", burst=2), 3000)
    assert provider.served_rate >= 0.9 * 50
    assert provider.refused <= 30


def test_a_small_job_may_use_the_whole_minutes_allowance_at_once(simulate):
    assert simulate(Provider(rate=8, burst=60), 300).served_rate > 40


def test_workers_share_a_limit(simulate):
    provider = simulate(Provider(rate=100), 4000, processes=3)
    assert provider.served_rate >= 90
    assert provider.refused <= 40


@pytest.mark.parametrize("slots", [1, 4])
def test_a_small_server_is_kept_busy_but_not_swamped(simulate, slots):
    provider = simulate(Provider(slots=slots, latency=2, spread=0.4), 3000)
    assert max(provider.crowds) <= 32 * slots**0.5
    assert statistics.median(provider.crowds) <= 16
    assert provider.served_rate >= 0.85 * slots / 2 / math.exp(0.4**2 / 2)


def test_a_large_server_with_uneven_latency_is_filled(simulate):
    assert max(simulate(Provider(slots=256, latency=2, spread=0.6), 6000).crowds) >= 256


@pytest.mark.parametrize("processes", [1, 2])
def test_the_users_caps_hold(simulate, processes):
    assert max(simulate(Provider(), 500, processes, concurrency=10).crowds) == 10
    assert 9.5 <= simulate(Provider(latency=0.05), 500, processes, rpm=600).served_rate <= 10.1


def test_retry_after_in_each_spelling():
    assert retry_after({"retry-after-ms": "20", "retry-after": "1"}) == 0.02
    assert retry_after({"retry-after": "1.5"}) == 1.5
    assert 3000 < retry_after({"retry-after": format_datetime(datetime.now(UTC) + timedelta(hours=1))}) <= 3600
    assert retry_after({"retry-after": "nan"}) is retry_after({}) is None
