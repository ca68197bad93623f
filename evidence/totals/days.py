"""Recomputes the totals of some days from the uses, and those of their months from the days."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db.models import Max, Min

from evidence.models import AgentDay, Project, SpendDay, Use
from evidence.models.totals import BY_MONTH, DAY_GROUP, SPEND_GROUP, TOTALS_TABLES, Totals

DAY = timedelta(days=1)
Sums = dict[tuple[Any, ...], dict[str, Any]]  # by day and group


def recompute_days(project: Project, days: Iterable[date]) -> None:
    """Call it with the project locked."""
    by_month = defaultdict(set)
    for day in days:
        by_month[day.replace(day=1)].add(day)
    for month, own in by_month.items():
        agents, spend = _sum_uses(project, own)
        for table, group, sums in ((AgentDay, DAY_GROUP, agents), (SpendDay, SPEND_GROUP, spend)):
            _replace(project, table, group, own, sums)
            _replace(project, BY_MONTH[table], group, {month}, _sum_days(project, table, group, month))


def rebuild_day_totals(project: Project) -> None:
    """Of every month that has a use or a total."""
    uses = Use.objects.filter(project=project).aggregate(Min("started_at"), Max("last_run_at"))
    days = [moment.date() for moment in uses.values() if moment]
    for table in TOTALS_TABLES:
        days += filter(None, table._default_manager.filter(project=project).aggregate(Min("day"), Max("day")).values())
    month = min(days, default=date.max).replace(day=1)
    while days and month <= max(days):
        with project.locked():
            recompute_days(project, [month + number * DAY for number in range((next_month(month) - month).days)])
        month = next_month(month)


def next_month(day: date) -> date:
    """Its first day."""
    return (day.replace(day=1) + 31 * DAY).replace(day=1)


def _sum_uses(project: Project, days: set[date]) -> tuple[Sums, Sums]:
    agents: Sums = defaultdict(dict)
    spend: Sums = defaultdict(dict)
    for first, last in _spans(days):
        start, end = (datetime.combine(day, time(), UTC) for day in (first, last + DAY))
        since, until = first.isoformat(), last.isoformat()
        # With a bound on `started_at` as an index could use it, the database might read every earlier use.
        ids = Use.objects.filter(project=project, last_run_at__gte=start).exclude(started_at__gte=end).values("pk")
        for source, parts in Use.objects.filter(pk__in=ids).values_list("source", "parts").iterator(500):
            for day, agent, model, version, name, counts in parts.get("days", ()):
                if since <= day <= until:
                    _add(agents[day, agent, source, model, version], counts | {"name": name})
            for day, agent, *rest, counts in parts.get("spend", ()):
                if since <= day <= until:
                    _add(spend[day, agent, source, *rest], counts)
    return agents, spend


def _spans(days: set[date]) -> Iterator[tuple[date, date]]:
    """The first and the last of each run of days. The uses between two runs are not read."""
    firsts = sorted(day for day in days if day - DAY not in days)
    return zip(firsts, sorted(day for day in days if day + DAY not in days), strict=True)


def _sum_days(project: Project, table: type[Totals], group: tuple[str, ...], month: date) -> Sums:
    sums: Sums = defaultdict(dict)
    columns = [field.name for field in table._meta.fields if field.name not in ("id", "project", "day")]
    rows = table._default_manager.filter(project=project, day__gte=month, day__lt=next_month(month))
    for row in rows.values(*columns):
        _add(sums[month, *map(row.pop, group)], row)
    return sums


def _add(total: dict[str, Any], more: Mapping[str, Any]) -> None:
    """Of an agent's spellings, the first in the alphabet is its name."""
    for column, value in more.items():
        total[column] = min(total.get(column, value), value) if column == "name" else total.get(column, 0) + value


def _replace(project: Project, table: type[Totals], group: tuple[str, ...], days: set[date], sums: Sums) -> None:
    table._default_manager.filter(project=project, day__in=days).delete()
    rows = []
    for (day, *place), counts in sums.items():
        rows.append(table(project=project, day=day, **dict(zip(group, place, strict=True)), **counts))
    table._default_manager.bulk_create(rows, 200)
