"""`canaries.pages.charts`.

Across is in percent and down in pixels, so that a chart fills any width and its text keeps its size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from canaries.judge.figures import figure
from evidence.wire.fields import Record
from interverse_site.console.comparison import Reading

TOP, BOTTOM = 26, 176
MAX_STEPS = 5
SMALLEST_AXIS = 0.005
# Each side keeps this share of the width, however few its sessions.
NARROWEST_SIDE = 0.36


class Dot(NamedTuple):
    x: str
    y: str
    title: str


class Band(NamedTuple):
    y: str
    height: str


@dataclass(frozen=True)
class Axis:
    step: float
    steps: int

    def y(self, value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * min(max(value / (self.step * self.steps), 0), 1)

    @property
    def ticks(self) -> list[tuple[str, str]]:
        return [(f"{self.y(n * self.step):.1f}", f"{n * self.step:g}") for n in range(self.steps + 1)]


@dataclass(frozen=True)
class Chart:
    unit: str
    ticks: list[tuple[str, str]]
    split: str
    after_width: str
    before: list[Dot]
    after: list[Dot]
    baseline_y: str
    mean_y: str
    interval: Band | None
    top, bottom, height = TOP, BOTTOM, BOTTOM - TOP


def axis_to(highest: float) -> Axis:
    """From zero, in round steps."""
    highest = max(highest, SMALLEST_AXIS) if highest else 1
    unit = 10 ** math.floor(math.log10(highest / MAX_STEPS))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size * MAX_STEPS >= highest)
    return Axis(step, math.ceil(round(highest / step, 9)))


def interval_of(metric: Record) -> tuple[float, float] | None:
    """The judge's interval for the change, in the metric's own unit. An end that is open is infinite."""
    before, low, high = metric["before"], metric.get("low_pct"), metric.get("high_pct")
    if not before or (low is None and high is None):
        return None
    return 0 if low is None else before * (1 + low / 100), math.inf if high is None else before * (1 + high / 100)


def chart_of(metric: Record, column: int, readings: Sequence[Reading]) -> Chart | None:
    """None if there is nothing to draw. `column` is the metric's place in each reading's values."""
    known = [v for v in (metric["before"], metric["after"], *(r.values[column] for r in readings)) if v is not None]
    if not known:
        return None
    interval = interval_of(metric)
    # A very wide interval runs off the top, and does not flatten the sessions.
    highest = max(*known, min(interval[1], 1.5 * max(known)) if interval else 0)
    axis = axis_to(1 if _is_share(metric) else highest)
    before = [reading for reading in readings if not reading.is_after]
    after = [reading for reading in readings if reading.is_after and not reading.left_out]
    split = 100 * min(max(len(before) / max(len(before) + len(after), 1), NARROWEST_SIDE), 1 - NARROWEST_SIDE)
    low, high = map(axis.y, interval or (0, 0))
    return Chart(
        unit="share" if _is_share(metric) else unit_of(metric),
        ticks=axis.ticks,
        split=f"{split:.2f}%",
        after_width=f"{100 - split:.2f}%",
        before=_dots(before, column, axis, 0.5, split - 1),
        after=_dots(after, column, axis, split + 1, 99.5),
        baseline_y=_level(axis, metric["before"]),
        mean_y=_level(axis, metric["after"]),
        interval=Band(f"{high:.1f}", f"{low - high:.1f}") if interval else None,
    )


def unit_of(metric: Record) -> str:
    """The judge's `a finding` reads well only after a figure."""
    return metric["unit"] if _is_share(metric) else f"per {metric['unit'].removeprefix('a ')}"


def _is_share(metric: Record) -> bool:
    return metric["unit"].startswith("of ")


def _level(axis: Axis, value: float | None) -> str:
    return "" if value is None else f"{axis.y(value):.1f}"


def _dots(readings: Sequence[Reading], column: int, axis: Axis, left: float, right: float) -> list[Dot]:
    return [
        Dot(
            f"{left + (right - left) * (index + 0.5) / len(readings):.2f}%",
            _level(axis, value),
            f"{reading.at:%Y-%m-%d %H:%M}: {figure(value)}",
        )
        for index, reading in enumerate(readings)
        if (value := reading.values[column]) is not None
    ]
