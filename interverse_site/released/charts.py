"""`canaries.pages.charts`, whose metrics are dictionaries."""

from __future__ import annotations

import math
from collections.abc import Sequence

from canaries.judge.figures import interval_in_unit
from evidence.wire.fields import Record
from interverse_site.console import charts
from interverse_site.console.charts import (
    BOTTOM,
    MAX_STEPS,
    NARROWEST_SIDE,
    SMALLEST_AXIS,
    TOP,
    Axis,
    Band,
    Chart,
    Dot,
    axis_to,
)
from interverse_site.console.comparison import Reading

__all__ = ["BOTTOM", "MAX_STEPS", "NARROWEST_SIDE", "SMALLEST_AXIS", "TOP", "Axis", "Band", "Chart", "Dot", "axis_to"]


def interval_of(metric: Record) -> tuple[float, float] | None:
    low, high = interval_in_unit(
        metric["before"], metric.get("low_pct"), metric.get("high_pct"), is_share=_is_share(metric)
    )
    return None if low is None else (low, math.inf if high is None else high)


def chart_of(metric: Record, column: int, readings: Sequence[Reading]) -> Chart | None:
    low, high = interval_of(metric) or (None, None)
    levels = charts.Levels(metric["before"], metric["after"], None, low, high)
    return charts.draw(levels, unit_of(metric), column, readings, is_share=_is_share(metric))


def unit_of(metric: Record) -> str:
    unit: str = metric["unit"]
    return unit if unit.startswith(("of ", "per ")) else f"per {unit.removeprefix('a ')}"


def _is_share(metric: Record) -> bool:
    return bool(metric.get("unit", "").startswith("of "))
