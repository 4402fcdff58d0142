"""How often a suite raises a false alarm, and how often it catches a real drop.

    python benchmarks/regress_alarms.py [--suites 200] [--drops 1000]

Each test has 300 boolean rows and a judge that is right on 85%. In every run, 3% of its verdicts flip at random.
A suite keeps its first run as the baseline for 30 nights, as `judgeflow regress` does.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from judgeflow.compare.measures import f1_measure
from judgeflow.compare.permutation import permutation_test
from judgeflow.metrics.scale import Scale
from judgeflow.regress.alarm import confirms, suspects
from judgeflow.score.agreement import Graded
from judgeflow.score.tally import Tally, tally

ROWS, ACCURACY, FLIPS, NIGHTS = 300, 0.85, 0.03, 30
BOOLEAN = Scale("boolean", (), None)


@dataclass
class NoisyTest:
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.labels = self.rng.random(ROWS) < 0.5
        self.usual = self.labels ^ (self.rng.random(ROWS) > ACCURACY)
        self.baseline = self.run()

    def run(self) -> Tally:
        values = self.usual ^ (self.rng.random(ROWS) < FLIPS)
        return tally(Graded.of(BOOLEAN, pa.table({"label": self.labels, "value": values, "status": ["ok"] * ROWS})))

    def p_worse(self) -> float:
        """The test that `compare_tables` runs, without its interval and its lists of rows."""
        new = self.run()
        measure = f1_measure(self.baseline.totals(), new.totals(), errors_per_row=2)
        return permutation_test(self.baseline, new, np.arange(ROWS), measure.merit).p_worse

    def worsen(self, points: float) -> None:
        """Turn enough right verdicts wrong for the expected score to fall by this much."""
        count = round(points * ROWS / (1 - 2 * FLIPS))
        self.usual[self.rng.choice(np.flatnonzero(self.usual == self.labels), count, replace=False)] ^= True


def night(tests: list[NoisyTest]) -> tuple[bool, bool]:
    """Whether the first runs named a suspect, and whether a fresh run confirmed one."""
    named = suspects({str(number): test.p_worse() for number, test in enumerate(tests)})
    return bool(named), any(confirms(tests[int(name)].p_worse()) for name in named)


def false_alarms(tests: int, suites: int, nights: int, seed: int = 0) -> np.ndarray:
    """Indexed by suite, night, and suspected or confirmed."""
    rng = np.random.default_rng([seed, tests])
    made = ([NoisyTest(rng) for _ in range(tests)] for _ in range(suites))
    return np.array([[night(suite) for _ in range(nights)] for suite in made])


def caught(points: float, trials: int, seed: int = 0) -> float:
    rng, alarms = np.random.default_rng(seed), 0
    for _ in range(trials):
        test = NoisyTest(rng)
        test.worsen(points)
        alarms += night([test])[1]
    return alarms / trials


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=200)
    parser.add_argument("--drops", type=int, default=1000)
    arguments = parser.parse_args()
    print(f"five-point drop caught: {caught(0.05, arguments.drops):.1%} of {arguments.drops}", flush=True)
    for size in (1, 10):
        alarms = false_alarms(size, arguments.suites, NIGHTS)
        print(
            f"{size:2} unchanged tests, {arguments.suites} suites: a suspect on {alarms[..., 0].mean():.1%} of nights, "
            f"an alarm on {alarms[..., 1].mean():.1%}; any alarm in {NIGHTS} nights: "
            f"{alarms[..., 1].any(axis=1).mean():.1%}",
            flush=True,
        )
