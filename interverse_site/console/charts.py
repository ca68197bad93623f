"""A canary's sessions before and after, and where everything goes in their chart.

Across is in percent and down in pixels, so that a chart fills any width and its text keeps its size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from canaries.judge import HISTORY_USES, MetricChange, means
from canaries.judge.figures import amount
from canaries.judge.threshold import METRICS
from canaries.models import Canary
from canaries.watch.outcome import metrics_of, sample_figures, value_at

TOP, BOTTOM = 26, 176
MAX_STEPS = 5
SMALLEST_AXIS = 0.005
# Each side keeps this share of the width, however few its sessions.
NARROWEST_SIDE = 0.36


@dataclass(frozen=True)
class Reading:
    """One session, with its value for each metric."""

    key: str
    at: datetime
    is_after: bool
    values: list[float | None]
    left_out: str = ""

    @property
    def session_id(self) -> str:
        return self.key.partition("#")[0]


def compare(canary: Canary) -> tuple[list[MetricChange], list[Reading]]:
    """The metrics, alerts first, and the readings, oldest first."""
    metrics = metrics_of(canary)
    metrics.sort(key=lambda metric: (metric.state != "alert", metric.state == "not_judged", metric.name != "serious"))
    by_means, readings = metrics[0].name in METRICS, []
    for index, session in enumerate((canary.baseline or [])[-(canary.window_uses if by_means else HISTORY_USES) :]):
        if by_means:
            values = [getattr(means([session["counts"]]), metric.name) for metric in metrics]
        else:
            values = [value_at(metric.before_values, index) for metric in metrics]
        readings.append(Reading(session["session"], datetime.fromisoformat(session["at"]), False, values))
    figures = sample_figures(canary)
    for sample in canary.samples.defer("counts", "setup").order_by("ts", "id"):
        values = [figures.get(sample.session_id, {}).get(metric.name) for metric in metrics]
        readings.append(Reading(sample.session_id, sample.ts, True, values, sample.left_out))
    return metrics, readings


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
    is_share: bool = False

    def y(self, value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * min(max(value / (self.step * self.steps), 0), 1)

    @property
    def ticks(self) -> list[tuple[str, str]]:
        """The height and the label of each."""
        values = [number * self.step for number in range(self.steps + 1)]
        return [(f"{self.y(value):.1f}", f"{value:.0%}" if self.is_share else f"{value:g}") for value in values]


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
    expected_y: str = ""
    top, bottom, height = TOP, BOTTOM, BOTTOM - TOP


def axis_to(highest: float) -> Axis:
    """From zero, in round steps."""
    highest = max(highest, SMALLEST_AXIS) if highest else 1
    unit = 10 ** math.floor(math.log10(highest / MAX_STEPS))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size * MAX_STEPS >= highest)
    return Axis(step, math.ceil(round(highest / step, 9)))


def chart_of(metric: MetricChange, column: int, readings: Sequence[Reading]) -> Chart | None:
    """None if there is nothing to draw. `column` is the metric's place in each reading's values."""
    values = [metric.before, metric.after, metric.expected, *(reading.values[column] for reading in readings)]
    known = [value for value in values if value is not None]
    if not known:
        return None
    highest = max(known)
    interval_top = math.inf if metric.high is None else metric.high
    if metric.low is not None:
        # A very wide interval runs off the top, and does not flatten the sessions.
        highest = max(highest, min(interval_top, 1.5 * highest))
    axis = replace(axis_to(1), is_share=True) if metric.is_share else axis_to(highest)
    band = None
    if metric.low is not None:
        top, bottom = axis.y(interval_top), axis.y(metric.low)
        band = Band(f"{top:.1f}", f"{bottom - top:.1f}")
    before = [reading for reading in readings if not reading.is_after]
    after = [reading for reading in readings if reading.is_after and not reading.left_out]
    share_before = len(before) / max(len(before) + len(after), 1)
    split = 100 * min(max(share_before, NARROWEST_SIDE), 1 - NARROWEST_SIDE)
    return Chart(
        unit="share" if metric.is_share else metric.unit,
        ticks=axis.ticks,
        split=f"{split:.2f}%",
        after_width=f"{100 - split:.2f}%",
        before=_dots(before, column, axis, 0.5, split - 1),
        after=_dots(after, column, axis, split + 1, 99.5),
        baseline_y=_level(axis, metric.before),
        mean_y=_level(axis, metric.after),
        interval=band,
        expected_y=_level(axis, metric.expected),
    )


def _level(axis: Axis, value: float | None) -> str:
    return "" if value is None else f"{axis.y(value):.1f}"


def _dots(readings: Sequence[Reading], column: int, axis: Axis, left: float, right: float) -> list[Dot]:
    """Evenly spaced. A session with no figure leaves a gap."""
    dots = []
    for index, reading in enumerate(readings):
        value = reading.values[column]
        if value is None:
            continue
        x = left + (right - left) * (index + 0.5) / len(readings)
        dots.append(
            Dot(
                f"{x:.2f}%",
                _level(axis, value),
                f"{reading.at:%Y-%m-%d %H:%M}: {amount(value, is_share=axis.is_share)}",
            )
        )
    return dots
