"""The quality report: each agent's totals over a period, and what follows from them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property

from django.db.models import Min
from django.utils import timezone

from evidence.agents import agent_key
from evidence.models import DAY_COUNTS, AgentDay, Finding, FindingQuerySet, Project, Source
from evidence.totals.reading import Selection, Spend, overall_counts, priced_spends, reviewers_counts
from evidence.totals.score import FEWEST_RUNS, Score, ScoreSums, score_of, with_interval
from evidence.wire.fields import Record

SPLITS = ("model", "prompt_version")
BOT_PREFIX = "bot:"
DAYS_IN_A_MONTH = 30
# One run's findings tend to share a fate. This is their correlation in model-labelled sessions of 21 repositories.
FATES_ALIKE = 0.25
TREND_DAYS = 30
TREND_MIN_RUNS = 5
TREND_MIN_CHANGE = 0.1
_SCORE_COUNTS = ("readable", *ScoreSums._fields)
_REVIEW_COUNTS = tuple(name for name in DAY_COUNTS if not name.startswith("other_"))


@dataclass(frozen=True)
class AgentQuality:
    project_id: int
    key: str
    name: str
    totals: Counter[str]  # the counts of AgentDay, with `open` and those for the trend
    spend: Spend = field(default_factory=Spend)
    split: Mapping[str, str] = field(default_factory=dict)  # the model or prompt version that it is narrowed to

    @property
    def is_bot(self) -> bool:
        return self.key.startswith(BOT_PREFIX)

    @cached_property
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
    def cost_per_run(self) -> float | None:
        """This and the next are over the runs that have a price."""
        return _ratio(self.spend.dollars, self.spend.runs, 8)

    @property
    def cost_per_useful(self) -> float | None:
        return _ratio(self.spend.dollars, self.spend.useful, 8)

    @property
    def fix_rate(self) -> float | None:
        return self.figures()["fix_rate"]

    @property
    def wrong_share(self) -> float | None:
        """Of its findings."""
        return _ratio(self.totals["wrong_findings"], self.totals["findings"], 3)

    @property
    def tokens_per_serious(self) -> float | None:
        """Over the runs for which both are known."""
        return _ratio(self.totals["judged_tokens"], self.totals["judged_serious"])

    @property
    def tokens(self) -> int | None:
        return self.totals["tokens"] if self.totals["costed_runs"] else None

    @property
    def trend(self) -> str | None:
        """The last 30 days against the rest of the period. Each score must be outside the other's interval."""
        recent = {name: self.totals[f"recent_{name}"] for name in _SCORE_COUNTS}
        earlier = {name: self.totals[name] - recent[name] for name in _SCORE_COUNTS}
        if min(recent["readable"], earlier["readable"]) < TREND_MIN_RUNS:
            return None
        now, then = _score(recent), _score(earlier)
        assert now and then
        apart = not now.low <= then.value <= now.high and not then.low <= now.value <= then.high
        if not apart or abs(now.value - then.value) < TREND_MIN_CHANGE:
            return "steady"
        return "rising" if now.value > then.value else "falling"

    def figures(self) -> Record:
        """Those that mean as much for many reviewers together as for one. Every report takes them from here."""
        totals = self.totals
        settled = totals["rated_fixed"] + totals["rated_dismissed"] + totals["rated_left"]
        rate, low, high = _share_fixed(totals, settled) if settled else (None, None, None)
        counts = ("findings", "p0", "p1", "p2", "p3", "unranked", "fixed", "dismissed", "left", "open", "useful")
        return {
            **{name: totals[name] for name in ("runs", "unfinished", "readable", "rated", "unread")},
            **{name: totals[name] if totals["readable"] else None for name in counts},
            "fixed_is_floor": totals["unread"] > 0,  # more may have been fixed than was seen
            "fixes_per_run": _ratio(totals["fixed"], totals["readable"], 3),
            "settled": settled,
            "fix_rate": rate,
            "fix_rate_low": low,
            "fix_rate_high": high,
            "cost_usd": self.cost_usd,
            "unpriced_runs": self.unpriced_runs,
            "cost_per_fix": _ratio(self.spend.dollars, self.spend.fixed, 8),
            "cost_per_useful": self.cost_per_useful,
        }

    def as_json(self) -> Record:
        totals = self.totals
        value, low, high = self.score or (None, None, None)
        return {
            "agent": self.name,
            **{name: value or None for name, value in self.split.items()},
            **self.figures(),
            "score": value,
            "score_low": low,
            "score_high": high,
            "trend": self.trend,
            "has_little_evidence": totals["runs"] - totals["unfinished"] < FEWEST_RUNS,
            "peered_runs": totals["peered"],
            "unique_findings": totals["peered_sole"] if totals["peered"] else None,
            "unique_serious": totals["peered_sole_serious"] if totals["peered"] else None,
            "corrections": totals["overrides"],
            "wrong_share": self.wrong_share,
            "tokens": self.tokens,
            "tokens_per_serious": self.tokens_per_serious,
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
    if not projects:
        return []
    chosen = Selection(projects, _first_day(days), agent, source)
    recent = chosen._replace(since=_first_day(TREND_DAYS if days is None else min(TREND_DAYS, days // 2)))
    lately, spends = reviewers_counts(recent, _SCORE_COUNTS, splits), priced_spends(chosen, splits, is_review=True)
    found = []
    for key, sums in reviewers_counts(chosen, ("name", *_REVIEW_COUNTS), splits).items():
        name, split = sums.pop("name"), dict(zip(splits, key[2:], strict=True))
        totals = Counter(sums | {f"recent_{column}": count for column, count in lately.get(key, {}).items()})
        totals["open"] = sums["findings"] - sums["fixed"] - sums["dismissed"] - sums["left"]
        found.append(AgentQuality(key[0], key[1], name, totals, spends[key], split))
    _price_bots(found, projects, days)
    return _ranked(found)


def summed(reviewers: Sequence[AgentQuality]) -> AgentQuality:
    """As one reviewer of no project, under the first one's name."""
    totals: Counter[str] = Counter()
    spend, usage = Spend(), defaultdict[str, Counter[str]](Counter)
    for each in reviewers:
        totals.update(each.totals)
        for name in ("runs", "useful", "fixed", "dollars"):
            setattr(spend, name, getattr(spend, name) + getattr(each.spend, name))
        for model, tokens in each.spend.usage.items():
            usage[model].update(tokens)
    spend.usage = {model: dict(tokens) for model, tokens in usage.items()}
    first = reviewers[0] if reviewers else AgentQuality(0, "", "", totals)
    return AgentQuality(0, first.key, first.name, totals, spend, first.split)


def pooled(reviewers: Iterable[AgentQuality]) -> list[AgentQuality]:
    """One entry for each reviewer, over all of its projects."""
    namesakes = defaultdict(list)
    for each in reviewers:
        namesakes[each.key, *each.split.values()].append(each)
    return _ranked([summed(same) for same in namesakes.values()])


def other_runs(projects: Iterable[Project], days: int | None = None, *, source: str | None = None) -> Record:
    """Checks, and runs that were no review."""
    chosen = Selection(list(projects), _first_day(days), None, source)
    totals = overall_counts(chosen, "other_runs", "other_tokens")
    spends = priced_spends(chosen, (), is_review=False).values()
    priced = Spend(runs=sum(spend.runs for spend in spends), dollars=sum(spend.dollars for spend in spends))
    runs, tokens = totals["other_runs"], totals["other_tokens"] or None
    return {"runs": runs, "tokens": tokens, "cost_usd": priced.cost, "unpriced_runs": runs - priced.runs}


def reading_cost(projects: Sequence[Project], days: int | None, source: str | None) -> float:
    """In dollars. It includes runs that turned out to be no review."""
    chosen = Selection(projects, _first_day(days), None, source)
    return overall_counts(chosen, "reading_microdollars")["reading_microdollars"] / 10**6


def findings_of(project: Project, agent: str, days: int | None = None, *, source: str | None = None) -> FindingQuerySet:
    """Those that `agent_quality` counts, newest first."""
    findings = Finding.objects.filter(project=project, agent=agent_key(agent))
    if days is not None:
        findings = findings.filter(ts__gte=period_start(days))
    if source:
        findings = findings.filter(source=source)
    return findings.select_related("run").order_by("-ts", "-id")


def period_start(days: int) -> datetime:
    """A period is whole days in UTC, today among them."""
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days - 1)


def _ratio(part: float, whole: int, places: int | None = None) -> float | None:
    return round(part / whole, places) if whole else None


def _share_fixed(totals: Counter[str], settled: int) -> Score:
    """Of the settled findings of rated runs, with its interval."""
    per_run = max(settled / totals["rated"], 1)
    return with_interval(totals["rated_fixed"] / settled, settled / (1 + FATES_ALIKE * (per_run - 1)))


def _first_day(days: int | None) -> date | None:
    return None if days is None else period_start(days).date()


def _score(totals: Mapping[str, int]) -> Score | None:
    return score_of(ScoreSums(*(totals[name] for name in ScoreSums._fields)), totals["readable"])


def _price_bots(reviewers: Sequence[AgentQuality], projects: Sequence[Project], days: int | None) -> None:
    by_id = {project.pk: project for project in projects}
    for bot in (each for each in reviewers if each.is_bot and each.totals["runs"]):
        prices = {_bot_name(name): price for name, price in by_id[bot.project_id].confidence.reviewer_prices.items()}
        if price := prices.get(_bot_name(bot.key)):
            spend, totals = bot.spend, bot.totals
            spend.runs, spend.useful, spend.fixed = totals["runs"], totals["useful"], totals["fixed"]
            if "per_review" in price:
                spend.dollars = price["per_review"] * totals["runs"]
            else:
                spend.dollars = price["per_month"] * _months_paid(bot, days)


def _bot_name(given: str) -> str:
    return given.lower().removeprefix(BOT_PREFIX).removesuffix("[bot]")


def _months_paid(bot: AgentQuality, days: int | None) -> float:
    """The period, but no more than the months that have begun since its first review."""
    own = AgentDay.objects.filter(project_id=bot.project_id, agent=bot.key, source=Source.PR)
    today = timezone.now().date()
    begun = max((today - (own.aggregate(first=Min("day"))["first"] or today)).days, 0) // DAYS_IN_A_MONTH + 1
    return min(begun, (days or math.inf) / DAYS_IN_A_MONTH)


def _ranked(reviewers: Sequence[AgentQuality]) -> list[AgentQuality]:
    """By score, except that a few runs never lead a project's reviewers that have had enough."""
    best: dict[int, float] = {}
    for each in reviewers:
        if each.score and each.totals["readable"] >= FEWEST_RUNS:
            best[each.project_id] = max(each.score.value, best.get(each.project_id, 0))

    def rank(each: AgentQuality) -> tuple[object, ...]:
        score = each.score.value if each.score else -1
        capped, is_unproven = min(score, best.get(each.project_id, 1)), each.totals["readable"] < FEWEST_RUNS
        return -capped, is_unproven, -score, each.key, each.project_id, *each.split.values()

    return sorted(reviewers, key=rank)
