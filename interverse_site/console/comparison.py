"""A canary's metrics and the sessions behind them, in one shape whichever judge made them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from canaries.judge import HISTORY_USES, MetricChange, means
from canaries.judge.threshold import METRICS
from canaries.models import Canary
from canaries.watch.figures import metrics_of, sample_figures


@dataclass(frozen=True)
class Reading:
    """One session, with its value for each metric."""

    key: str
    at: datetime
    is_after: bool
    values: list[float | None] = field(default_factory=list)
    left_out: str = ""

    @property
    def session_id(self) -> str:
        return self.key.partition("#")[0]


def compare(canary: Canary) -> tuple[list[MetricChange], list[Reading]]:
    """The metrics, alerts first, and the readings, oldest first."""
    metrics = sorted(metrics_of(canary), key=_urgency)
    return metrics, [*_before(canary, metrics), *_after(canary, metrics)]


def _urgency(metric: MetricChange) -> tuple[bool, bool, bool]:
    return metric.state != "alert", metric.state == "not_judged", metric.name != "serious"


def _before(canary: Canary, metrics: Sequence[MetricChange]) -> list[Reading]:
    by_means = metrics[0].name in METRICS
    sessions = (canary.baseline or [])[-(canary.window_uses if by_means else HISTORY_USES) :]
    readings = []
    for index, session in enumerate(sessions):
        if by_means:
            own = means([session["counts"]])
            values = [getattr(own, metric.name, None) for metric in metrics]
        else:
            values = [_at(metric.before_values, index) for metric in metrics]
        readings.append(Reading(session["session"], datetime.fromisoformat(session["at"]), False, values))
    return readings


def _after(canary: Canary, metrics: Sequence[MetricChange]) -> list[Reading]:
    figures, readings = sample_figures(canary), []
    for sample in canary.samples.defer("counts").order_by("ts", "id"):
        values = [figures.get(sample.session_id, {}).get(metric.name) for metric in metrics]
        readings.append(Reading(sample.session_id, sample.ts, True, values, sample.left_out))
    return readings


def _at(values: Sequence[float | None], index: int) -> float | None:
    return values[index] if index < len(values) else None
