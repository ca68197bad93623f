"""What the judges take and give."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from evidence.confidence import Confidence

HISTORY_USES = 100
EXTENSION = 3

UseCounts = Mapping[str, Mapping[str, Any]]
Status = Literal["active", "passed", "alert", "inconclusive"]
State = Literal["alert", "clear", "undecided", "not_judged"]
Direction = Literal["up", "down"]
Cause = Literal["override", "elsewhere"]


@dataclass(frozen=True)
class Rules:
    window_uses: int = Confidence.canary_window_uses
    min_baseline: int = Confidence.canary_min_baseline
    alert_pct: float = Confidence.canary_alert_pct
    noise_floor: float = Confidence.canary_noise_floor
    planned_uses: int | None = None  # the sessions that its forecast named; no decision depends on them


@dataclass(frozen=True)
class Means:
    override_rate: float
    fp_rate: float
    finding_density: float


@dataclass(frozen=True)
class MetricChange:
    """One metric before and after. The lists hold each session's own value, oldest first.

    `low` and `high` are the interval of `low_pct` and `high_pct` in the metric's unit, and `remark` is what the judge
    makes of the figures. Where a reviewer is held against its peers, the change and its interval are measured from
    `expected`, the figure that they lead one to expect, and not from `before`.
    """

    name: str
    label: str
    unit: str
    before: float | None
    after: float | None
    change_pct: float | None
    low_pct: float | None = None
    high_pct: float | None = None
    sessions_before: int | None = None
    sessions_after: int = 0
    worse: Direction = "up"
    state: State = "not_judged"
    sentence: str = ""
    before_values: list[float | None] = field(default_factory=list)
    after_values: list[float | None] = field(default_factory=list)
    is_share: bool = False
    remark: str = ""
    low: float | None = None
    high: float | None = None
    expected: float | None = None
    peers_before: float | None = None
    peers_after: float | None = None
    peers_before_values: list[float | None] = field(default_factory=list)
    peers_after_values: list[float | None] = field(default_factory=list)


@dataclass(frozen=True)
class Judgement:
    """`uses` is how many samples were seen, and `uses_needed` how many more an active canary is likely to take.

    An alert has a `cause`. A `caveat` is a sentence to read after the reason.
    """

    status: Status
    uses: int
    reason: str
    metrics: list[MetricChange]
    uses_needed: int | None = None
    cause: Cause | None = None
    caveat: str = ""
