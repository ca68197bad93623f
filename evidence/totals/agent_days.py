"""Keeps the daily totals in step with the uses."""

from __future__ import annotations

from collections import Counter, defaultdict
from datetime import date

from evidence.models import DAY_COUNTS, AgentDay, Project, Use


class DayChanges:
    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._changes: dict[tuple[date, str], Counter[str]] = defaultdict(Counter)

    def add(self, use: Use) -> None:
        for agent, tally in use.tallies.items():
            self._changes[use.started_at.date(), agent].update(tally)

    def subtract(self, use: Use) -> None:
        for agent, tally in use.tallies.items():
            self._changes[use.started_at.date(), agent].subtract(tally)

    def save(self, project: Project) -> None:
        changes = {place: change for place, change in self._changes.items() if any(change.values())}
        if not changes:
            return
        stored = AgentDay.objects.filter(project=project, day__in={day for day, _ in changes})
        totals = {(row.pop("day"), row.pop("agent")): row for row in stored.values("day", "agent", "name", *DAY_COUNTS)}
        rows = []
        for (day, agent), change in changes.items():
            old = totals.get((day, agent), {})
            counts = {name: old.get(name, 0) + change[name] for name in DAY_COUNTS}
            name = old.get("name") or self.names.get(agent, agent)
            rows.append(AgentDay(project=project, day=day, agent=agent, name=name, **counts))
        AgentDay.objects.bulk_create(
            rows, 500, update_conflicts=True, unique_fields=["project", "day", "agent"], update_fields=DAY_COUNTS
        )
        if any(row.uses == 0 for row in rows):
            stored.filter(uses=0).delete()
