"""The quality report: each agent's totals over a period, and what follows from them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from django.db.models import Min, Q, QuerySet, Sum
from django.utils import timezone

from evidence.agents import agent_key
from evidence.costs import prices_for_each
from evidence.models import DAY_COUNTS, SPEND_COUNTS, AgentDay, Finding, FindingQuerySet, Project, SpendDay
from evidence.totals.score import Score, ScoreSums, score_of
from evidence.wire.kinds import Usage
from evidence.wire.records import USAGE_KINDS

TREND_DAYS = 30
TREND_MIN_RUNS = 5
TREND_MIN_CHANGE = 0.1
SPLITS = ("model", "prompt_version")
_SCORE_COUNTS = ("readable", *ScoreSums._fields)
_REVIEW_COUNTS = tuple(name for name in DAY_COUNTS if not name.startswith("other_"))

Totals = TypeVar("Totals", AgentDay, SpendDay)


@dataclass
class Spend:
    """Of the runs whose tokens, and the prices of all whose models, are known."""

    runs: int = 0
    useful: int = 0
    dollars: float = 0.0
    usage: Usage = field(default_factory=dict)

    @property
    def cost(self) -> float | None:
        return round(self.dollars, 8) if self.runs else None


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
    columns = ["project_id", "agent", *splits]
    trend_days = TREND_DAYS if days is None else min(TREND_DAYS, days // 2)
    recent = Q(day__gte=period_start(trend_days).date())
    sums: dict[str, Any] = {f"total_{name}": Sum(name) for name in _REVIEW_COUNTS}
    sums |= {f"total_recent_{name}": Sum(name, filter=recent) for name in _SCORE_COUNTS}
    rows = _chosen(AgentDay, projects, days, agent, source).filter(Q(runs__gt=0) | Q(overrides__gt=0))
    spends = _spends(projects, _chosen(SpendDay, projects, days, agent, source).filter(is_review=True), columns)
    found = []
    for row in rows.values(*columns).annotate(shown=Min("name"), **sums):
        totals = Counter({name.removeprefix("total_"): int(row[name] or 0) for name in sums})
        totals["open"] = totals["findings"] - totals["fixed"] - totals["dismissed"] - totals["left"]
        spend, split = spends[tuple(row[name] for name in columns)], {name: row[name] for name in splits}
        found.append(AgentQuality(row["project_id"], row["agent"], row["shown"], totals, spend, split))
    return sorted(found, key=_rank)


def other_runs(projects: Iterable[Project], days: int | None = None, *, source: str | None = None) -> OtherRuns:
    projects = list(projects)
    rows = _chosen(AgentDay, projects, days, None, source).filter(other_runs__gt=0)
    sums = rows.aggregate(count=Sum("other_runs", default=0), spent=Sum("other_tokens", default=0))
    spends = _spends(projects, _chosen(SpendDay, projects, days, None, source).filter(is_review=False), ["project_id"])
    total = Spend(sum(spend.runs for spend in spends.values()), 0, sum(spend.dollars for spend in spends.values()))
    return OtherRuns(sums["count"], int(sums["spent"]) or None, total.cost, sums["count"] - total.runs)


def findings_of(project: Project, agent: str, days: int | None = None, *, source: str | None = None) -> FindingQuerySet:
    """Those that `agent_quality` counts, newest first."""
    findings = Finding.objects.filter(project=project, agent=agent_key(agent))
    if days is not None:
        findings = findings.filter(ts__gte=period_start(days))
    if source:
        findings = findings.filter(source=source)
    return findings.select_related("run", "verdict").order_by("-ts", "-id")


def known_tokens(totals: Mapping[str, int]) -> int | None:
    return totals["tokens"] if totals["costed_runs"] else None


def period_start(days: int) -> datetime:
    """A period is whole days in UTC, today among them."""
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days - 1)


def _ratio(part: float, whole: int, places: int) -> float | None:
    return round(part / whole, places) if whole else None


def _chosen(
    model: type[Totals], projects: Sequence[Project], days: int | None, agent: str | None, source: str | None
) -> QuerySet[Totals]:
    rows = model.objects.filter(project__in=projects)
    if days is not None:
        rows = rows.filter(day__gte=period_start(days).date())
    if agent is not None:
        rows = rows.filter(agent=agent_key(agent))
    return rows.filter(source=source) if source else rows


def _spends(projects: Sequence[Project], rows: QuerySet[SpendDay], columns: Sequence[str]) -> dict[tuple, Spend]:
    """By the values of those columns, of which the first is the project's id."""
    alike: dict[tuple, dict[str, Any]] = defaultdict(dict)  # the runs that used one set of models, by model
    sums = {f"total_{name}": Sum(name) for name in SPEND_COUNTS}
    for row in rows.values(*columns, "model_set", "billed_model").annotate(**sums):
        counts = {name: int(row[f"total_{name}"]) for name in SPEND_COUNTS}
        key = tuple(row[name] for name in columns)
        alike[key, row["model_set"] or row["billed_model"]][row["billed_model"]] = counts
    prices = prices_for_each(projects)
    spends: dict[tuple, Spend] = defaultdict(Spend)
    for (key, _), by_model in alike.items():
        if (dollars := prices[key[0]].cost(by_model)) is None:
            continue
        spend = spends[key]
        spend.dollars += dollars
        for model, counts in by_model.items():
            spend.runs += counts["runs"]
            spend.useful += counts["useful"]
            before = spend.usage.get(model, {})
            spend.usage[model] = {kind: before.get(kind, 0) + counts[kind] for kind in USAGE_KINDS}
    return spends


def _score(totals: Mapping[str, int]) -> Score | None:
    return score_of(ScoreSums(*(totals[name] for name in ScoreSums._fields)), totals["readable"])


def _scaled(totals: Mapping[str, int], runs: int) -> dict[str, int]:
    return {name: round(count * runs / totals["readable"]) for name, count in totals.items()}


def _rank(quality: AgentQuality) -> tuple[object, ...]:
    score = quality.score
    return -(score.value if score else -1), quality.key, quality.project_id, *quality.split.values()
