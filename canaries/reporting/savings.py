"""An estimate of what overrides have saved: what the reviewer would have cost at its old rate, less what it did."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Sum
from django.utils import timezone

from canaries.kinds import EXCLUDE, MODEL
from canaries.models import Modification
from canaries.models.override import Period
from evidence.costs import Prices, prices_for_each, sum_of_known
from evidence.models import SPEND_COUNTS, AgentDay, Project, SpendDay

DAYS_BEFORE = 30
# Fewer days than this between two overrides of a reviewer say too little of what it costs.
MIN_DAYS_BETWEEN = 7


class Saving(NamedTuple):
    override: Modification
    dollars: float | None  # None without priced runs on the days before it


class _Window(NamedTuple):
    first: date
    last: date

    def of(self, rows: Iterable[Any]) -> list[Any]:
        return [row for row in rows if self.first <= row["day"] <= self.last]


class _Case(NamedTuple):
    period: Period
    before: _Window  # the days that give the reviewer's old rate
    after: _Window  # on its first and last day, runs that the override did not touch cost that rate and save nothing


def savings(projects: Iterable[Project], since: datetime) -> list[Saving]:
    """For each exclusion and model change that has been in force since that day, in a fixed number of queries."""
    projects = list(projects)
    overrides = Modification.objects.filter(project__in=projects, kind__in=(EXCLUDE.name, MODEL.name))
    cases = [case for case in _cases(overrides.periods(), since) if case.period.end is None or case.period.end >= since]
    if not cases:
        return []
    first, agents = min(case.before.first for case in cases), {case.period.override.agent for case in cases}
    spent, reviews = defaultdict(list), defaultdict(list)
    own = SpendDay.objects.filter(project__in=projects, day__gte=first, agent__in=agents, is_review=True)
    for row in own.values("project_id", "agent", "day", "source", "billed_model", *SPEND_COUNTS):
        spent[row["project_id"], row["agent"]].append(row)
    days = AgentDay.objects.filter(project__in={project_id for project_id, _ in spent}, day__gte=first)
    days = days.exclude(agent__startswith="main:")
    for day in days.values("project_id", "day", "source").annotate(count=Sum("reviews")):
        reviews[day["project_id"]].append(day)
    prices, found = prices_for_each(projects), []
    for (override, _, _), *windows in cases:
        rows = spent[override.project_id, override.agent]
        old_cost, new_cost = (_cost(window.of(rows), prices[override.project_id]) for window in windows)
        # An exclusion's old rate is per review that it could have joined. A model change's is per run of the reviewer.
        sources = {row["source"] for row in rows}
        joinable = [day for day in reviews[override.project_id] if day["source"] in sources]
        counted, column = (joinable, "count") if override.kind == EXCLUDE.name else (rows, "runs")
        old_count, new_count = (sum(row[column] for row in window.of(counted)) for window in windows)
        dollars = None
        if old_cost and old_count and new_cost is not None:
            dollars = old_cost / old_count * new_count - new_cost
        found.append(Saving(override, dollars))
    return found


def total_saved(found: Iterable[Saving]) -> float | None:
    return sum_of_known(saving.dollars for saving in found)


def _cases(periods: Sequence[Period], since: datetime) -> Iterator[_Case]:
    previous: dict[tuple[int, str], _Case] = {}
    for period in periods:
        who, start = (period.override.project_id, period.override.agent), period.start.date()
        before = _Window(start - timedelta(days=DAYS_BEFORE), start - timedelta(days=1))
        after = _Window(max(start, since.date()), (period.end or timezone.now()).date())
        if earlier := previous.get(who):
            # Days under an earlier override do not show the old rate, and none is counted for two.
            free_from = earlier.after.last + timedelta(days=1)
            after = after._replace(first=max(after.first, free_from))
            before = before._replace(first=max(before.first, free_from))
            if (start - before.first).days < MIN_DAYS_BETWEEN:
                before = earlier.before
        previous[who] = _Case(period, before, after)
        yield previous[who]


def _cost(rows: Sequence[Any], prices: Prices) -> float | None:
    usage: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        usage[row["billed_model"]].update({name: row[name] for name in SPEND_COUNTS})
    return prices.cost(usage) if usage else 0.0
