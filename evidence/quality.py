"""The quality report: each agent's totals over a period, and what follows from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Min, Q, QuerySet, Sum
from django.utils import timezone

from evidence.agents import agent_key
from evidence.models import DAY_COUNTS, AgentDay, Finding, Project
from evidence.totals.score import Score, score

TREND_DAYS = 30
TREND_MIN_RUNS = 5
TREND_MIN_CHANGE = 0.1


@dataclass(frozen=True)
class AgentQuality:
    project_id: int
    key: str
    name: str
    totals: Counter[str]  # the counts of AgentDay, with those for the trend

    @property
    def score(self) -> Score | None:
        return score(self.totals["worth"] / 1000, self.totals["readable"])

    @property
    def wrong_share(self) -> float | None:
        """Of its findings."""
        return _ratio(self.totals["wrong_findings"], self.totals["findings"], 3)

    @property
    def tokens(self) -> int | None:
        return known_tokens(self.totals)

    @property
    def tokens_per_serious(self) -> int | None:
        """Over the runs for which both are known."""
        ratio = _ratio(self.totals["judged_tokens"], self.totals["judged_serious"], 0)
        return None if ratio is None else int(ratio)

    @property
    def trend(self) -> str | None:
        """The last 30 days against the rest of the period. Each score must be outside the other's interval."""
        runs, worth = self.totals["recent_readable"], self.totals["recent_worth"]
        earlier_runs = self.totals["readable"] - runs
        recent, earlier = score(worth / 1000, runs), score((self.totals["worth"] - worth) / 1000, earlier_runs)
        if recent is None or earlier is None or min(runs, earlier_runs) < TREND_MIN_RUNS:
            return None
        apart = not recent.low <= earlier.value <= recent.high and not earlier.low <= recent.value <= earlier.high
        if not apart or abs(recent.value - earlier.value) < TREND_MIN_CHANGE:
            return "steady"
        return "rising" if recent.value > earlier.value else "falling"

    def as_json(self) -> dict[str, Any]:
        totals, known = self.totals, self.totals["readable"] > 0
        value, low, high = self.score or (None, None, None)
        by_findings = {
            "findings": totals["findings"],
            **{rank: totals[rank] for rank in ("p0", "p1", "p2", "p3", "unranked")},
            "unique_findings": totals["sole"],
            "unique_serious": totals["sole_serious"],
        }
        return {
            "agent": self.name,
            "runs": totals["runs"],
            "readable": totals["readable"],
            "score": value,
            "score_low": low,
            "score_high": high,
            **{name: count if known else None for name, count in by_findings.items()},
            "corrections": totals["overrides"],
            "wrong_share": self.wrong_share,
            "tokens": self.tokens,
            "tokens_per_serious": self.tokens_per_serious,
            "trend": self.trend,
        }


def agent_quality(projects: Iterable[Project], days: int | None = None, agent: str | None = None) -> list[AgentQuality]:
    """One entry a project and agent, best score first, in one query. `days` None is all history."""
    today = timezone.now().date()
    rows = AgentDay.objects.filter(project__in=projects)
    if days is not None:
        rows = rows.filter(day__gt=today - timedelta(days=days))
    if agent is not None:
        rows = rows.filter(agent=agent_key(agent))
    recent = Q(day__gt=today - timedelta(days=TREND_DAYS if days is None else min(TREND_DAYS, days // 2)))
    sums: dict[str, Any] = {f"total_{name}": Sum(name) for name in DAY_COUNTS}
    sums |= {f"total_recent_{name}": Sum(name, filter=recent) for name in ("readable", "worth")}
    found = [
        AgentQuality(
            row["project_id"],
            row["agent"],
            row["shown"],
            Counter({name.removeprefix("total_"): int(row[name] or 0) for name in sums}),
        )
        for row in rows.values("project_id", "agent").annotate(shown=Min("name"), **sums)
    ]
    return sorted(found, key=lambda quality: (-(quality.score.value if quality.score else -1), quality.key))


def findings_of(project: Project, agent: str, days: int | None = None) -> QuerySet[Finding]:
    """Newest first."""
    findings = Finding.objects.filter(project=project, agent=agent_key(agent))
    if days is not None:
        findings = findings.filter(ts__gte=period_start(days))
    return findings.select_related("verdict").order_by("-ts", "-id")


def known_tokens(totals: Mapping[str, int]) -> int | None:
    return totals["tokens"] if totals["costed_runs"] else None


def period_start(days: int) -> datetime:
    """A period is whole days in UTC, today among them."""
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days - 1)


def _ratio(part: int, whole: int, places: int) -> float | None:
    return round(part / whole, places) if whole else None
