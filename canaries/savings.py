"""An estimate of what overrides have saved: what the reviewer would have cost at its old rate, less what it did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.db.models import Max, Q
from django.utils import timezone

from canaries.kinds import EXCLUDE, MODEL
from canaries.models import Modification
from canaries.models.override import Period
from evidence.costs import Prices, prices_for_each
from evidence.db.bulk import chunks
from evidence.models import AgentDay, Project, SpendDay
from evidence.wire.records import USAGE_KINDS

DAYS_BEFORE = 30
REVIEWERS_A_QUERY = 200


@dataclass(frozen=True)
class Saving:
    override: Modification
    dollars: float | None  # None without priced runs on the days before it


@dataclass(frozen=True)
class _Spent:
    day: date
    runs: int
    dollars: float | None


@dataclass(frozen=True)
class _Days:
    first: date
    last: date

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last


def savings(projects: Iterable[Project], since: datetime) -> list[Saving]:
    """For each exclusion and model change that has been in force since that day, in a fixed number of queries."""
    projects = list(projects)
    overrides = Modification.objects.filter(project__in=projects, kind__in=(EXCLUDE.name, MODEL.name))
    periods = [period for period in overrides.periods() if period.end is None or period.end >= since]
    if not periods:
        return []
    spent = _spent_by_reviewer(periods, since, prices_for_each(projects))
    sessions = _sessions_by_day(periods)
    found = []
    for period in periods:
        override, before, after = period.override, _before(period), _after(period, since)
        own = spent[override.project_id, override.agent]
        if override.kind == EXCLUDE.name:
            occasions = sessions[override.project_id]
        else:
            occasions = [(row.day, row.runs) for row in own]
        found.append(Saving(override, _saved(own, occasions, before, after)))
    return found


def total_saved(found: Iterable[Saving]) -> float | None:
    known = [saving.dollars for saving in found if saving.dollars is not None]
    return sum(known) if known else None


def _saved(own: Sequence[_Spent], occasions: Sequence[tuple[date, int]], before: _Days, after: _Days) -> float | None:
    """`occasions` are what the cost goes by: reviewed sessions for an exclusion, else the reviewer's own runs."""
    cost_before, cost_after = _cost(own, before), _cost(own, after)
    count_before = sum(count for day, count in occasions if day in before)
    count_after = sum(count for day, count in occasions if day in after)
    if not cost_before or not count_before or cost_after is None:
        return None
    return cost_before / count_before * count_after - cost_after


def _cost(own: Sequence[_Spent], days: _Days) -> float | None:
    costs = [row.dollars for row in own if row.day in days]
    return None if None in costs else sum(filter(None, costs))


def _before(period: Period) -> _Days:
    start = period.start.date()
    return _Days(start - timedelta(days=DAYS_BEFORE), start - timedelta(days=1))


def _after(period: Period, since: datetime) -> _Days:
    """Whole days. Runs of the first and the last that the override did not touch cost the old rate, and cancel out."""
    return _Days(max(period.start, since).date(), (period.end or timezone.now()).date())


def _spent_by_reviewer(
    periods: Sequence[Period], since: datetime, prices: dict[int, Prices]
) -> dict[tuple[int, str], list[_Spent]]:
    windows: dict[tuple[int, str], Q] = defaultdict(Q)
    for period in periods:
        for days in (_before(period), _after(period, since)):
            windows[period.override.project_id, period.override.agent] |= Q(day__range=(days.first, days.last))
    spent = defaultdict(list)
    for reviewers in chunks(list(windows), REVIEWERS_A_QUERY):
        wanted = Q.create([Q(windows[key], project_id=key[0], agent=key[1]) for key in reviewers], connector=Q.OR)
        rows = SpendDay.objects.filter(wanted, is_review=True)
        for project, agent, day, runs, model, *tokens in rows.values_list(
            "project_id", "agent", "day", "runs", "billed_model", *USAGE_KINDS
        ):
            cost = prices[project].cost({model: dict(zip(USAGE_KINDS, tokens, strict=True))})
            spent[project, agent].append(_Spent(day, runs, cost))
    return spent


def _sessions_by_day(periods: Sequence[Period]) -> dict[int, list[tuple[date, int]]]:
    """A day's reviewed sessions are taken as those of its busiest reviewer."""
    rows = AgentDay.objects.filter(
        project__in={period.override.project_id for period in periods},
        day__gte=min(_before(period).first for period in periods),
    )
    sessions = defaultdict(list)
    for project, day, count in rows.values_list("project_id", "day").annotate(Max("uses")):
        sessions[project].append((day, count))
    return sessions
