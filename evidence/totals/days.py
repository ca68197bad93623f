"""Recomputes the totals of some days from the uses, and those of their months from the days."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from evidence.models import DAY_COUNTS, SPEND_COUNTS, AgentDay, AgentMonth, Project, SpendDay, SpendMonth, Use
from evidence.models.totals import DAY_GROUP, SPEND_GROUP, Totals

DAY = timedelta(days=1)
Sums = dict[tuple[Any, ...], dict[str, Any]]  # by day and group


def recompute_days(project: Project, days: Iterable[str]) -> None:
    """Call it with the project locked."""
    by_month = defaultdict(list)
    for day in sorted(map(date.fromisoformat, days)):
        by_month[day.replace(day=1)].append(day)
    for month, own in by_month.items():
        agents, spend = _sum_uses(project, own)
        _replace(project, AgentDay, DAY_GROUP, own, agents)
        _replace(project, SpendDay, SPEND_GROUP, own, spend)
        agents = _sum_days(project, AgentDay, DAY_GROUP, month, ("name", *DAY_COUNTS))
        _replace(project, AgentMonth, DAY_GROUP, [month], agents)
        spend = _sum_days(project, SpendDay, SPEND_GROUP, month, SPEND_COUNTS)
        _replace(project, SpendMonth, SPEND_GROUP, [month], spend)


def next_month(day: date) -> date:
    """Its first day."""
    return (day.replace(day=1) + 31 * DAY).replace(day=1)


def _sum_uses(project: Project, days: list[date]) -> tuple[Sums, Sums]:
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


def _sum_days(project: Project, table: type[Totals], group: tuple[str, ...], month: date, names: Iterable[str]) -> Sums:
    sums: Sums = defaultdict(dict)
    rows = table._default_manager.filter(project=project, day__gte=month, day__lt=next_month(month))
    for row in rows.values(*group, *names):
        _add(sums[month, *map(row.pop, group)], row)
    return sums


def _add(total: dict[str, Any], more: Mapping[str, Any]) -> None:
    """Of an agent's spellings, the first in the alphabet is its name."""
    for column, value in more.items():
        total[column] = min(total.get(column, value), value) if column == "name" else total.get(column, 0) + value


def _replace(project: Project, table: type[Totals], group: tuple[str, ...], days: list[date], sums: Sums) -> None:
    table._default_manager.filter(project=project, day__in=days).delete()
    rows = []
    for (day, *place), counts in sums.items():
        rows.append(table(project=project, day=day, **dict(zip(group, place, strict=True)), **counts))
    table._default_manager.bulk_create(rows, 200)


def _spans(days: list[date]) -> Iterator[tuple[date, date]]:
    """The first and the last of each run of days that follow each other."""
    firsts = [day for day in days if day - DAY not in days]
    return zip(firsts, [day for day in days if day + DAY not in days], strict=True)
