"""A chart's axis. Positions are percentages, so charts stretch to any width while their text keeps its size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

STEPS_WANTED = 5
# The room that a dot's short name takes on a phone, as shares of the chart's width and height.
NAME_WIDTH, NAME_HEIGHT, NAME_GAP = 0.14, 0.07, 0.035


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    def across(self, value: float) -> str:
        return f"{self.share(value):.2%}"

    def down(self, value: float) -> str:
        """The position on an upright axis, measured from the top."""
        return f"{1 - self.share(value):.2%}"

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = [self.low + index * self.step for index in range(round((self.high - self.low) / self.step) + 1)]
        digits = max(0, -math.floor(math.log10(self.step)))
        return [(value, f"{value:z,.{digits}f}".replace("-", "−")) for value in values]

    def share(self, value: float) -> float:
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


def name_places(xs: Iterable[float], ys: Iterable[float], across: Axis, upright: Axis) -> list[tuple[str, str] | None]:
    """Where to write each dot's name, across and down, so that it covers no earlier one. None if there is no room."""
    taken: list[tuple[float, float]] = []
    places: list[tuple[str, str] | None] = []
    for dot in zip(xs, ys, strict=True):
        x, y = across.share(dot[0]) + NAME_GAP, 1 - upright.share(dot[1])
        near = [other_y for other_x, other_y in taken if abs(x - other_x) < NAME_WIDTH]
        tried = (y + lines * NAME_HEIGHT for lines in (0, -1, 1, -2, 2))
        free = [at for at in tried if 0 <= at <= 1 and all(abs(at - other) > NAME_HEIGHT * 0.99 for other in near)]
        taken += [(x, at) for at in free[:1]]
        places.append((f"{x:.2%}", f"{free[0]:.2%}") if free else None)
    return places
