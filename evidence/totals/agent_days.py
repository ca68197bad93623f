"""Keeps the daily totals in step with the uses."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any

from evidence.db.bulk import chunks, delete_all, save_all
from evidence.models import DAY_COUNTS, SPEND_COUNTS, AgentDay, Project, SpendDay, Use
from evidence.models.totals import DAY_KEY, SPEND_KEY, DayTotals

Changes = dict[tuple[Any, ...], Counter[str]]


class DayChanges:
    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._days: Changes = defaultdict(Counter)
        self._spend: Changes = defaultdict(Counter)

    def add(self, use: Use) -> None:
        self._apply(use, Counter.update)

    def subtract(self, use: Use) -> None:
        self._apply(use, Counter.subtract)

    def keep_between(self, first: date, end: date) -> None:
        for changes in (self._days, self._spend):
            for place in [place for place in changes if not first <= place[0] < end]:
                del changes[place]

    def save(self, project: Project) -> None:
        self._save(project, AgentDay, DAY_KEY, DAY_COUNTS, self._days)
        self._save(project, SpendDay, SPEND_KEY, SPEND_COUNTS, self._spend)

    def _apply(self, use: Use, change: Callable[[Counter[str], Mapping[str, int]], None]) -> None:
        if not use.parts:  # until an upgrade has rebuilt it, a use counts whole on its first day
            for agent, tally in use.tallies.items():
                change(self._days[use.started_at.date(), agent, use.source, "", ""], tally)
            return
        for day, agent, model, version, name, counts in use.parts["days"]:
            change(self._days[date.fromisoformat(day), agent, use.source, model, version], counts)
            self.names[agent] = name
        for day, agent, *rest, counts in use.parts["spend"]:
            change(self._spend[date.fromisoformat(day), agent, use.source, *rest], counts)

    def _save(
        self, project: Project, model: type[DayTotals], key: Sequence[str], counts: Sequence[str], changes: Changes
    ) -> None:
        changes = {place: change for place, change in changes.items() if any(change.values())}
        stored = {}
        for days in chunks(list({place[0] for place in changes})):
            for row in model._default_manager.filter(project=project, day__in=days):
                stored[tuple(getattr(row, name) for name in key)] = row
        kept, emptied = [], []
        for place, change in changes.items():
            row = stored.get(place) or model(project_id=project.pk, **dict(zip(key, place, strict=True)))
            for name in counts:
                setattr(row, name, getattr(row, name) + change[name])
            if isinstance(row, AgentDay) and not row.name:
                row.name = self.names.get(row.agent, row.agent)
            if any(getattr(row, name) for name in counts):
                kept.append(row)
            elif row.pk:
                emptied.append(row.pk)
        delete_all(model, emptied)
        save_all(model, kept)
