"""Keeps the daily and monthly totals in step with the uses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from evidence.db.bulk import add_to_rows
from evidence.models import DAY_COUNTS, SPEND_COUNTS, AgentDay, AgentMonth, Project, SpendDay, SpendMonth, Use
from evidence.models.totals import DAY_GROUP, SPEND_GROUP, AgentTotals, Totals
from evidence.totals.counts import Counts, add_counts, no_counts

Changes = dict[tuple[Any, ...], Counts]  # by day and group


class DayChanges:
    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._days: Changes = defaultdict(no_counts)
        self._spend: Changes = defaultdict(no_counts)

    def add(self, use: Use) -> None:
        self._apply(use, 1)

    def subtract(self, use: Use) -> None:
        self._apply(use, -1)

    def keep_between(self, first: date, end: date) -> None:
        for changes in (self._days, self._spend):
            for place in [place for place in changes if not first <= place[0] < end]:
                del changes[place]

    def save(self, project: Project) -> None:
        self._save(project, AgentDay, DAY_GROUP, DAY_COUNTS, self._days)
        self._save(project, SpendDay, SPEND_GROUP, SPEND_COUNTS, self._spend)
        self._save(project, AgentMonth, DAY_GROUP, DAY_COUNTS, _by_month(self._days))
        self._save(project, SpendMonth, SPEND_GROUP, SPEND_COUNTS, _by_month(self._spend))

    def _apply(self, use: Use, sign: int) -> None:
        if not use.parts:  # one that a program made by hand
            for agent, tally in use.tallies.items():
                add_counts(self._days[use.started_at.date(), agent, use.source, "", ""], tally, sign)
            return
        for day, agent, model, version, name, counts in use.parts["days"]:
            add_counts(self._days[date.fromisoformat(day), agent, use.source, model, version], counts, sign)
            self.names[agent] = name
        for day, agent, *rest, counts in use.parts["spend"]:
            add_counts(self._spend[date.fromisoformat(day), agent, use.source, *rest], counts, sign)

    def _save(
        self, project: Project, model: type[Totals], group: Sequence[str], counts: Sequence[str], changes: Changes
    ) -> None:
        rows = []
        for (day, *place), change in changes.items():
            if not any(change.values()):
                continue
            row = {"project_id": project.pk, "day": day.isoformat(), **dict(zip(group, place, strict=True))}
            if issubclass(model, AgentTotals):
                row["name"] = self.names.get(row["agent"], row["agent"])
            rows.append(row | {name: change[name] for name in counts})
        add_to_rows(model, ("project_id", "day", *group), counts, rows)


def next_month(day: date) -> date:
    """Its first day."""
    return (day.replace(day=1) + timedelta(days=31)).replace(day=1)


def _by_month(changes: Changes) -> Changes:
    months: Changes = defaultdict(no_counts)
    for (day, *group), change in changes.items():
        add_counts(months[day.replace(day=1), *group], change)
    return months
