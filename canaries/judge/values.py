"""What the judges take and give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from evidence.confidence import Confidence

HISTORY_USES = 100
EXTENSION = 3

UseCounts = Mapping[str, Mapping[str, Any]]
Status = Literal["active", "passed", "alert", "inconclusive"]
State = Literal["alert", "clear", "undecided", "not_judged"]
Direction = Literal["up", "down"]


@dataclass(frozen=True)
class Rules:
    window_uses: int = Confidence.canary_window_uses
    min_baseline: int = Confidence.canary_min_baseline
    alert_pct: float = Confidence.canary_alert_pct
    noise_floor: float = Confidence.canary_noise_floor


@dataclass(frozen=True)
class Means:
    override_rate: float
    fp_rate: float
    finding_density: float


@dataclass(frozen=True)
class MetricChange:
    """One metric before and after. The two lists hold each session's own value, oldest first."""

    name: str
    label: str
    unit: str
    before: float | None
    after: float | None
    change_pct: float | None
    low_pct: float | None
    high_pct: float | None
    sessions_before: int | None
    sessions_after: int
    worse: Direction
    state: State
    sentence: str
    before_values: list[float | None]
    after_values: list[float | None]


@dataclass(frozen=True)
class Judgement:
    """`uses` is how many samples were seen; `uses_needed` how many more an active canary is likely to take."""

    status: Status
    uses: int
    reason: str
    metrics: list[MetricChange]
    uses_needed: int | None = None
