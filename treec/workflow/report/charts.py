"""Line charts, worked out here and drawn by a template."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from treec.backends.pictures.captions import GREY

_WIDTH, _HEIGHT = 500, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 482, 12, 244
_LONGEST_LINEAR_AXIS = 40
_MOST_DOTS = 40

Point = tuple[float, float]


class Series(NamedTuple):
    name: str
    colour: str
    points: Sequence[Point]
    spreads: Sequence[float] = ()  # above and below each point
    is_reference: bool = False


@dataclass
class Chart:
    """The y axis is a share. The x axis is too, or else a count from 1."""

    x_title: str
    y_title: str
    series: list[Series]
    counts: bool = False
    marked: float | None = None  # the x of this model
    width, height, left, right, top, bottom = _WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM
    most_dots = _MOST_DOTS

    def __post_init__(self) -> None:
        self._x_end = max(x for line in self.series for x, _ in line.points)
        self.is_logarithmic = self._x_end > _LONGEST_LINEAR_AXIS
        heights = [y for line in self.series for _, y in [*line.points, *_band(line)]]
        self._heights = _round_steps(min(0, *heights), max(heights))

    def x(self, value: float) -> float:
        if self.is_logarithmic:
            part = math.log(value) / math.log(self._x_end)
        else:
            part = (value - self.counts) / (self._x_end - self.counts)
        return round(_LEFT + part * (_RIGHT - _LEFT), 1)

    def y(self, value: float) -> float:
        low, high = self._heights[0], self._heights[-1]
        return round(_BOTTOM - (value - low) / (high - low) * (_BOTTOM - _TOP), 1)

    def line(self, series: Series) -> str:
        return self._path(series.points)

    def band(self, series: Series) -> str:
        return self._path(_band(series))

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        return [(self.y(value), f"{value:z,.0%}") for value in self._heights]

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        if not self.counts:
            return [(self.x(value), f"{value:.0%}") for value in _round_steps(0, 1)]
        values = [digit * 10**power for power in range(8) for digit in (1, 2, 5)]
        if not self.is_logarithmic:
            values = [
                value
                for value in range(1, _LONGEST_LINEAR_AXIS + 1)
                if self._x_end <= 12 or value == 1 or not value % 5
            ]
        return [(self.x(value), f"{value:,}") for value in values if value <= self._x_end]

    def _path(self, points: Sequence[Point]) -> str:
        return " ".join(f"{self.x(x):g},{self.y(y):g}" for x, y in points)


class NumberChart(Chart):
    """Both axes are plain whole numbers, and x starts at 0."""

    def __post_init__(self) -> None:
        self._x_end, self.is_logarithmic = max(x for line in self.series for x, _ in line.points), False
        heights = [y for line in self.series for _, y in line.points]
        low = min(heights)
        self._heights = _round_steps(low, max(*heights, low + 5, low + abs(low) / 1e9))

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        return [(self.y(value), f"{value:z,.0f}") for value in self._heights]

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        steps = _round_steps(0, max(self._x_end, 5))
        return [(self.x(value), f"{value:,.0f}") for value in steps if value <= self._x_end]


def diagonal(name: str) -> Series:
    return Series(name, GREY, [(0, 0), (1, 1)], is_reference=True)


def _band(series: Series) -> list[Point]:
    spread = list(zip(series.points, series.spreads, strict=False))
    return [(x, y + by) for (x, y), by in spread] + [(x, y - by) for (x, y), by in reversed(spread)]


def _round_steps(low: float, high: float) -> list[float]:
    """Up to seven or so round values that cover the range."""
    unit = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * digit for digit in (1, 2, 5, 10) if (high - low) / (unit * digit) <= 6.5)
    return [step * place for place in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
