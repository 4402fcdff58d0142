"""A chart's axis. Positions are percentages, so charts stretch to any width while their text keeps its size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

STEPS_WANTED = 5


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    def across(self, value: float) -> str:
        return f"{self._share(value):.2%}"

    def down(self, value: float) -> str:
        """The position on an upright axis, measured from the top."""
        return f"{1 - self._share(value):.2%}"

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = [self.low + index * self.step for index in range(round((self.high - self.low) / self.step) + 1)]
        digits = max(0, -math.floor(math.log10(self.step)))
        return [(value, f"{value:z,.{digits}f}".replace("-", "−")) for value in values]

    def _share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


def axis_over(values: Iterable[float | None], whole: bool = False) -> Axis:
    """The axis with round ticks that holds all the values; `whole` keeps the ticks on whole numbers."""
    known = [value for value in values if value is not None] or [0, 1]
    low, high = min(known), max(known)
    if math.isclose(low, high, rel_tol=1e-6, abs_tol=1e-6):
        margin = max(abs(low) / 10, 0.1)
        low, high = low - margin, high + margin
    rough = (high - low) / STEPS_WANTED
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.999)
    step = max(step, 1) if whole else step
    return Axis(math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step, step)
