"""Lays out a canary's chart: one metric, session by session, before and after the change."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from canaries.judge import MetricChange
from canaries.judge.figures import amount

MAX_STEPS = 5
SMALLEST_AXIS = 0.005
NARROWEST_SIDE = 0.36  # each side keeps this share of the width, however few its sessions


class Reading(NamedTuple):
    """One session, with its value for each metric."""

    key: str
    at: datetime
    is_after: bool
    values: Mapping[str, float | None]
    left_out: str = ""

    @property
    def session_id(self) -> str:
        return self.key.partition("#")[0]


class Chart:
    """The sessions of one metric. Its axis goes from zero, in round steps.

    Across is in percent and down in pixels, so that it fills any width and its text keeps its size.
    """

    top, bottom, height = 26, 176, 150

    def __init__(self, metric: MetricChange, before: Sequence[Reading], after: Sequence[Reading]) -> None:
        self.metric = metric
        levels = [metric.before, metric.after, metric.expected]
        values = [*levels, *(reading.values.get(metric.name) for reading in (*before, *after))]
        self.is_empty = set(values) == {None}
        highest = max(value or 0 for value in values)
        interval_top = math.inf if metric.high is None else metric.high
        if metric.low is not None:
            # A very wide interval runs off the top, and does not flatten the sessions.
            highest = max(highest, min(interval_top, 1.5 * highest))

        ticks = ticks_to(1 if metric.is_share else highest)
        self.highest = ticks[-1]
        self.ticks = [(self.y(tick), f"{tick:.0%}" if metric.is_share else f"{tick:g}") for tick in ticks]
        self.baseline_y, self.mean_y, self.expected_y = (None if level is None else self.y(level) for level in levels)
        if metric.low is not None:
            self.interval_y = self.y(interval_top)
            self.interval_height = round(self.y(metric.low) - self.interval_y, 1)

        share_before = len(before) / max(len(before) + len(after), 1)
        split = 100 * min(max(share_before, NARROWEST_SIDE), 1 - NARROWEST_SIDE)
        self.split, self.after_width = f"{split:.2f}%", f"{100 - split:.2f}%"
        self.before, self.after = self.dots(before, 0.5, split - 1), self.dots(after, split + 1, 99.5)

    def y(self, value: float) -> float:
        return round(self.bottom - self.height * min(max(value / self.highest, 0.0), 1.0), 1)

    def dots(self, readings: Sequence[Reading], left: float, right: float) -> list[tuple[str, float, str]]:
        """The x, the y and the title of each, evenly spaced. A session with no figure leaves a gap."""
        dots = []
        for index, reading in enumerate(readings):
            if (value := reading.values.get(self.metric.name)) is not None:
                x = left + (right - left) * (index + 0.5) / len(readings)
                title = f"{reading.at:%Y-%m-%d %H:%M}: {amount(value, is_share=self.metric.is_share)}"
                dots.append((f"{x:.2f}%", self.y(value), title))
        return dots


def ticks_to(highest: float) -> list[float]:
    highest = max(highest, SMALLEST_AXIS) if highest else 1
    unit = 10 ** math.floor(math.log10(highest / MAX_STEPS))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size * MAX_STEPS >= highest)
    return [number * step for number in range(math.ceil(round(highest / step, 9)) + 1)]
