"""`canaries.pages.comparison`."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from datetime import datetime

from canaries.judge import HISTORY_USES, means
from canaries.judge.figures import percent_change
from canaries.judge.threshold import METRICS
from canaries.models import Canary
from evidence.wire.fields import Record


@dataclass(frozen=True)
class Reading:
    """One use, with its value for each metric."""

    key: str
    at: datetime
    is_after: bool
    values: list[float | None] = field(default_factory=list)
    left_out: str = ""

    @property
    def session_id(self) -> str:
        return self.key.partition("#")[0]


def compare(canary: Canary) -> tuple[list[Record], list[Reading]]:
    """The metrics, alerts first, and the readings, oldest first."""
    metrics = sorted(canary.metrics or _stored_means(canary), key=_urgency)
    names = [metric["name"] for metric in metrics]
    return metrics, [*_before(canary, names), *_after(canary, names)]


def _urgency(metric: Record) -> tuple[bool, bool, bool]:
    return metric["state"] != "alert", metric["state"] == "not_judged", metric["name"] != "serious"


def _stored_means(canary: Canary) -> list[Record]:
    """All that there is for a canary that was imported with its outcome, or that has no baseline."""
    metrics = []
    for name, (label, unit, worse) in METRICS.items():
        before, after = getattr(canary, f"baseline_{name}"), getattr(canary, f"avg_{name}")
        figures = {"before": before, "after": after, "change_pct": percent_change(before, after)}
        metrics.append({"name": name, "label": label, "unit": unit, "worse": worse, "state": "", **figures})
    return metrics


def _before(canary: Canary, names: list[str]) -> list[Reading]:
    by_means = names[0] in METRICS
    uses = (canary.baseline or [])[-(canary.window_uses if by_means else HISTORY_USES) :]
    readings = []
    for index, use in enumerate(uses):
        own = means([use["counts"]]) if by_means else None
        values = [asdict(own)[name] if own else _judged(canary, name, "before_values", index) for name in names]
        readings.append(Reading(use["session"], datetime.fromisoformat(use["at"]), False, values))
    return readings


def _after(canary: Canary, names: list[str]) -> list[Reading]:
    readings, index = [], 0
    for sample in canary.samples.defer("counts").order_by("ts", "id"):
        values: list[float | None] = [None] * len(names)
        if not sample.left_out:
            values = [getattr(sample, n) if n in METRICS else _judged(canary, n, "after_values", index) for n in names]
            index += 1
        readings.append(Reading(sample.session_id, sample.ts, True, values, sample.left_out))
    return readings


def _judged(canary: Canary, name: str, side: str, index: int) -> float | None:
    values = canary.series.get(name, {}).get(side, [])
    return values[index] if index < len(values) else None
