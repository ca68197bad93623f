"""Recomputes the totals of some days from the uses, and those of their months from the days."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import orjson
from django.db.models import Max, Min, TextField
from django.db.models.functions import Cast

from evidence.models import DAY_COUNTS, SPEND_COUNTS, AgentDay, Project, SpendDay, Use
from evidence.models.totals import BY_MONTH, DAY_GROUP, SPEND_GROUP, TOTALS_TABLES, Totals

DAY = timedelta(days=1)
_PARTS = Cast("parts", TextField())  # a busy day has thousands, and the ORM's own parser takes three times as long
Sums = dict[tuple[Any, ...], dict[str, Any]]  # by group


def recompute_days(project: Project, days: Iterable[date]) -> None:
    """Call it with the project locked."""
    by_month = defaultdict(set)
    for day in days:
        by_month[day.replace(day=1)].add(day)
    for month, own in by_month.items():
        agents, spend = _sum_uses(project, own)
        for table, group, counts, sums in (
            (AgentDay, DAY_GROUP, ("name", *DAY_COUNTS), agents),
            (SpendDay, SPEND_GROUP, SPEND_COUNTS, spend),
        ):
            _replace(project, table, group, own, sums)
            rows = table._default_manager.filter(project=project, day__gte=month, day__lt=next_month(month))
            monthly = added_up(rows.values_list(*group, *counts), counts)
            _replace(project, BY_MONTH[table], group, {month}, {(month, *key): monthly[key] for key in monthly})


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


def added_up(rows: Iterable[tuple[Any, ...]], counts: Sequence[str]) -> Sums:
    """Each row is its group, then those columns. Of an agent's spellings, the first in the alphabet is its name."""
    groups = defaultdict(list)
    for row in rows:
        groups[row[: -len(counts)]].append(row[-len(counts) :])
    sums = {}
    for group, own in groups.items():
        columns = zip(counts, zip(*own, strict=True), strict=True)
        sums[group] = {name: min(values) if name == "name" else int(sum(values)) for name, values in columns}
    return sums


def _sum_uses(project: Project, days: set[date]) -> tuple[Sums, Sums]:
    agents: Sums = defaultdict(lambda: defaultdict(int))
    spend: Sums = defaultdict(lambda: defaultdict(int))
    for first, last in _spans(days):
        start, end = (datetime.combine(day, time(), UTC) for day in (first, last + DAY))
        since, until = first.isoformat(), last.isoformat()
        # With a bound on `started_at` as an index could use it, the database might read every earlier use.
        ids = Use.objects.filter(project=project, last_run_at__gte=start).exclude(started_at__gte=end).values("pk")
        for source, text in Use.objects.filter(pk__in=ids).values_list("source", _PARTS).iterator(500):
            parts = orjson.loads(text)
            for day, agent, model, version, name, counts in parts.get("days", ()):
                if since <= day <= until:
                    _add(total := agents[day, agent, source, model, version], counts)
                    total["name"] = min(total["name"] or name, name)
            for day, agent, *rest, counts in parts.get("spend", ()):
                if since <= day <= until:
                    _add(spend[day, agent, source, *rest], counts)
    return agents, spend


def _spans(days: set[date]) -> Iterator[tuple[date, date]]:
    """The first and the last of each run of days. The uses between two runs are not read."""
    firsts = sorted(day for day in days if day - DAY not in days)
    return zip(firsts, sorted(day for day in days if day + DAY not in days), strict=True)


def _add(total: dict[str, int], more: dict[str, int]) -> None:
    for column, value in more.items():
        total[column] += value


def _replace(project: Project, table: type[Totals], group: tuple[str, ...], days: set[date], sums: Sums) -> None:
    table._default_manager.filter(project=project, day__in=days).delete()
    rows = []
    for (day, *place), counts in sums.items():
        rows.append(table(project=project, day=day, **dict(zip(group, place, strict=True)), **counts))
    table._default_manager.bulk_create(rows, 200)
