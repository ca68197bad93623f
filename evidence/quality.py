"""The quality report: each agent's totals over a period, and what follows from them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from evidence.agents import agent_key
from evidence.models import DAY_COUNTS, Finding, FindingQuerySet, Project
from evidence.quality_columns import SPLITS
from evidence.totals.reading import Key, Selection, Spend, other_counts, priced_spends, reviewers_counts
from evidence.totals.score import Score, ScoreSums, score_of

TREND_DAYS = 30
TREND_MIN_RUNS = 5
TREND_MIN_CHANGE = 0.1
_SCORE_COUNTS = ("readable", *ScoreSums._fields)
_REVIEW_COUNTS = tuple(name for name in DAY_COUNTS if not name.startswith("other_"))


class OtherRuns(NamedTuple):
    """Checks, and runs that were no review."""

    runs: int
    tokens: int | None
    cost_usd: float | None
    unpriced_runs: int


@dataclass(frozen=True)
class AgentQuality:
    project_id: int
    key: str
    name: str
    totals: Counter[str]  # the counts of AgentDay, with `open` and those for the trend
    spend: Spend = field(default_factory=Spend)
    split: Mapping[str, str] = field(default_factory=dict)  # the model or prompt version that it is narrowed to

    @property
    def score(self) -> Score | None:
        return _score(self.totals)

    @property
    def cost_usd(self) -> float | None:
        return self.spend.cost

    @property
    def unpriced_runs(self) -> int:
        """Those that `cost_usd` leaves out."""
        return self.totals["runs"] - self.spend.runs

    @property
    def cost_per_useful(self) -> float | None:
        """Over the runs that have a price."""
        return _ratio(self.spend.dollars, self.spend.useful, 8)

    @property
    def fix_rate(self) -> float | None:
        """Of the findings that are no longer open."""
        return _ratio(self.totals["fixed"], self.totals["fixed"] + self.totals["dismissed"] + self.totals["left"], 3)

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
        recent = {name: self.totals[f"recent_{name}"] for name in _SCORE_COUNTS}
        earlier = {name: self.totals[name] - recent[name] for name in _SCORE_COUNTS}
        runs = min(recent["readable"], earlier["readable"])
        if runs < TREND_MIN_RUNS:
            return None
        # Few runs score low by design, so both are scored as if they had as many runs as the shorter has.
        now, then = _score(_scaled(recent, runs)), _score(_scaled(earlier, runs))
        assert now and then
        apart = not now.low <= then.value <= now.high and not then.low <= now.value <= then.high
        if not apart or abs(now.value - then.value) < TREND_MIN_CHANGE:
            return "steady"
        return "rising" if now.value > then.value else "falling"

    def as_json(self) -> dict[str, Any]:
        totals, known = self.totals, self.totals["readable"] > 0
        value, low, high = self.score or (None, None, None)
        by_findings = {
            "findings": totals["findings"],
            **{rank: totals[rank] for rank in ("p0", "p1", "p2", "p3", "unranked")},
            "unique_findings": totals["sole"],
            "unique_serious": totals["sole_serious"],
            **{name: totals[name] for name in ("fixed", "dismissed", "left", "open", "useful")},
        }
        return {
            "agent": self.name,
            **{name: value or None for name, value in self.split.items()},
            "runs": totals["runs"],
            "unfinished": totals["unfinished"],
            "readable": totals["readable"],
            "score": value,
            "score_low": low,
            "score_high": high,
            **{name: count if known else None for name, count in by_findings.items()},
            "corrections": totals["overrides"],
            "wrong_share": self.wrong_share,
            "tokens": self.tokens,
            "tokens_per_serious": self.tokens_per_serious,
            "cost_usd": self.cost_usd,
            "unpriced_runs": self.unpriced_runs,
            "fix_rate": self.fix_rate,
            "cost_per_useful": self.cost_per_useful,
            "trend": self.trend,
        }


def agent_quality(
    projects: Iterable[Project],
    days: int | None = None,
    agent: str | None = None,
    *,
    source: str | None = None,
    by: Sequence[str] = (),
) -> list[AgentQuality]:
    """One entry for each project and reviewer, best score first. `days` None is all history; `by` is of SPLITS."""
    projects, splits = list(projects), [name for name in SPLITS if name in by]
    chosen = Selection(projects, _first_day(days), agent, source)
    recent = chosen._replace(since=_first_day(TREND_DAYS if days is None else min(TREND_DAYS, days // 2)))
    totals: dict[Key, Counter[str]] = defaultdict(Counter)
    names: dict[Key, str] = {}
    for key, name, sums in reviewers_counts(chosen, _REVIEW_COUNTS, splits):
        totals[key].update(sums, open=sums["findings"] - sums["fixed"] - sums["dismissed"] - sums["left"])
        names[key] = min(name, names.get(key, name))
    for key, _, sums in reviewers_counts(recent, _SCORE_COUNTS, splits):
        totals[key].update({f"recent_{name}": count for name, count in sums.items()})
    spends = priced_spends(chosen, splits, is_review=True)
    found = []
    for key, name in names.items():
        project_id, reviewer, *split = key
        found.append(
            AgentQuality(project_id, reviewer, name, totals[key], spends[key], dict(zip(splits, split, strict=True)))
        )
    return sorted(found, key=_rank)


def other_runs(projects: Iterable[Project], days: int | None = None, *, source: str | None = None) -> OtherRuns:
    chosen = Selection(list(projects), _first_day(days), None, source)
    totals = other_counts(chosen)
    spends = priced_spends(chosen, (), is_review=False).values()
    priced = Spend(runs=sum(spend.runs for spend in spends), dollars=sum(spend.dollars for spend in spends))
    runs = totals["other_runs"]
    return OtherRuns(runs, totals["other_tokens"] or None, priced.cost, runs - priced.runs)


def findings_of(project: Project, agent: str, days: int | None = None, *, source: str | None = None) -> FindingQuerySet:
    """Those that `agent_quality` counts, newest first."""
    findings = Finding.objects.filter(project=project, agent=agent_key(agent))
    if days is not None:
        findings = findings.filter(ts__gte=period_start(days))
    if source:
        findings = findings.filter(source=source)
    return findings.select_related("run").order_by("-ts", "-id")


def known_tokens(totals: Mapping[str, int]) -> int | None:
    return totals["tokens"] if totals["costed_runs"] else None


def period_start(days: int) -> datetime:
    """A period is whole days in UTC, today among them."""
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days - 1)


def _ratio(part: float, whole: int, places: int) -> float | None:
    return round(part / whole, places) if whole else None


def _first_day(days: int | None) -> date | None:
    return None if days is None else period_start(days).date()


def _score(totals: Mapping[str, int]) -> Score | None:
    return score_of(ScoreSums(*(totals[name] for name in ScoreSums._fields)), totals["readable"])


def _scaled(totals: Mapping[str, int], runs: int) -> dict[str, int]:
    return {name: round(count * runs / totals["readable"]) for name, count in totals.items()}


def _rank(quality: AgentQuality) -> tuple[object, ...]:
    score = quality.score
    return -(score.value if score else -1), quality.key, quality.project_id, *quality.split.values()
