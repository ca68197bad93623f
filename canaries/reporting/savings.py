"""An estimate of what overrides have saved: what the reviewer would have cost at its old rate, less what it did."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone

from canaries.kinds import EXCLUDE, MODEL
from canaries.models import Modification
from canaries.models.override import Period
from evidence.chunks import chunks
from evidence.costs import Prices, prices_for_each, sum_of_known
from evidence.models import Project, Review, SpendDay
from evidence.wire.records import USAGE_KINDS

DAYS_BEFORE = 30
# Fewer days than this between two overrides of a reviewer say too little of what it costs.
MIN_DAYS_BETWEEN = 7
WINDOWS_A_QUERY = 2000


@dataclass(frozen=True)
class Saving:
    override: Modification
    dollars: float | None  # None without priced runs on the days before it


class _Window(NamedTuple):
    """Some days of one reviewer."""

    project_id: int
    agent: str
    first: date
    last: date


class _Case(NamedTuple):
    period: Period
    before: _Window  # the days that give the reviewer's old rate
    after: _Window  # on its first and last day, runs that the override did not touch cost that rate and save nothing


@dataclass
class _Spent:
    runs: int = 0
    usage: dict[str, dict[str, int]] = field(default_factory=dict)

    def cost(self, prices: Prices) -> float | None:
        return prices.cost(self.usage) if self.usage else 0.0


def savings(projects: Iterable[Project], since: datetime) -> list[Saving]:
    """For each exclusion and model change that has been in force since that day, in a fixed number of queries."""
    projects = list(projects)
    overrides = Modification.objects.filter(project__in=projects, kind__in=(EXCLUDE.name, MODEL.name))
    cases = [case for case in _cases(overrides.periods(), since) if case.period.end is None or case.period.end >= since]
    if not cases:
        return []
    prices = prices_for_each(projects)
    spent = _spent_in({window for case in cases for window in (case.before, case.after)})
    costs = {window: own.cost(prices[window.project_id]) for window, own in spent.items()}
    # An exclusion's old rate is per review of the project. A model change's is per run of the reviewer.
    by_review = set()
    for period, before, after in cases:
        if period.override.kind == EXCLUDE.name and costs[before]:
            by_review |= {before, after}
    reviews = _reviews_in(by_review)
    found = []
    for period, before, after in cases:
        cost_before, cost_after = costs[before], costs[after]
        if period.override.kind == EXCLUDE.name:
            count_before, count_after = reviews.get(before, 0), reviews.get(after, 0)
        else:
            count_before, count_after = spent[before].runs, spent[after].runs
        dollars = None
        if cost_before and count_before and cost_after is not None:
            dollars = cost_before / count_before * count_after - cost_after
        found.append(Saving(period.override, dollars))
    return found


def total_saved(found: Iterable[Saving]) -> float | None:
    return sum_of_known(saving.dollars for saving in found)


def _cases(periods: Sequence[Period], since: datetime) -> Iterator[_Case]:
    previous: dict[tuple[int, str], _Case] = {}
    for period in periods:
        who, start = (period.override.project_id, period.override.agent), period.start.date()
        before = _Window(*who, start - timedelta(days=DAYS_BEFORE), start - timedelta(days=1))
        after = _Window(*who, max(start, since.date()), (period.end or timezone.now()).date())
        if earlier := previous.get(who):
            # Days under an earlier override do not show the old rate, and none is counted for two.
            free_from = earlier.after.last + timedelta(days=1)
            after = after._replace(first=max(after.first, free_from))
            before = before._replace(first=max(before.first, free_from))
            if (start - before.first).days < MIN_DAYS_BETWEEN:
                before = earlier.before
        previous[who] = _Case(period, before, after)
        yield previous[who]


def _spent_in(windows: set[_Window]) -> dict[_Window, _Spent]:
    spent = {window: _Spent() for window in windows}
    sums = ", ".join(f"SUM(spend.{name})" for name in ("runs", *USAGE_KINDS))
    select = (
        f"SELECT place, spend.billed_model, {sums} FROM wanted CROSS JOIN {SpendDay._meta.db_table} spend "
        "WHERE spend.project_id = wanted.project_id AND spend.day >= wanted.since AND spend.day < wanted.until "
        "AND spend.agent = wanted.agent AND spend.is_review GROUP BY place, spend.billed_model"
    )
    for window, (model, runs, *tokens) in _rows_by_window(windows, select, connection.ops.adapt_datefield_value):
        spent[window].runs += int(runs)
        spent[window].usage[model] = dict(zip(USAGE_KINDS, map(int, tokens), strict=True))
    return spent


def _reviews_in(windows: set[_Window]) -> dict[_Window, int]:
    """Of the whole project."""
    select = (
        f"SELECT place, (SELECT COUNT(*) FROM {Review._meta.db_table} review "
        "WHERE review.project_id = wanted.project_id "
        "AND review.started_at >= wanted.since AND review.started_at < wanted.until) FROM wanted"
    )
    return {window: count for window, (count,) in _rows_by_window(windows, select, _midnight)}


def _midnight(day: date) -> object:
    return connection.ops.adapt_datetimefield_value(datetime.combine(day, time(), UTC))


def _rows_by_window(
    windows: set[_Window], select: str, bound: Callable[[date], object]
) -> Iterator[tuple[_Window, Sequence[Any]]]:
    """`select` reads the table `wanted`. The ORM takes far longer to build such conditions than they run."""
    for some in chunks(list(windows), WINDOWS_A_QUERY):
        values: list[Any] = []
        for place, (project_id, agent, first, last) in enumerate(some):
            values += [place, project_id, agent, bound(first), bound(last + timedelta(days=1))]
        rows = ", ".join(["(%s, %s, %s, %s, %s)"] * len(some))
        with connection.cursor() as cursor:
            cursor.execute(f"WITH wanted (place, project_id, agent, since, until) AS (VALUES {rows}) {select}", values)
            for place, *columns in cursor.fetchall():
                yield some[place], columns
