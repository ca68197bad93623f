"""Finds what has been decided on an agent, under every spelling that the client takes and every former name."""

from __future__ import annotations

from collections.abc import Iterable

from django.db.models import QuerySet

from canaries.models import BlacklistEntry, Modification, ModificationQuerySet
from evidence.agents import agent_key, is_same_agent, known_spelling
from evidence.models import AgentDay, Project
from evidence.totals.reviewers import Naming


def overrides_of(project: Project, agent: str) -> ModificationQuerySet:
    """Oldest first."""
    overrides = Modification.objects.filter(project=project).routing()
    return overrides.filter(agent__in=_same(project, agent, overrides.values_list("agent", flat=True))).order_by("id")


def blacklisting_of(project: Project, agent: str) -> QuerySet[BlacklistEntry]:
    entries = BlacklistEntry.objects.filter(project=project)
    return entries.filter(pattern_key__in=_same(project, agent, entries.values_list("pattern_key", flat=True)))


def recorded_spelling(project: Project, agent: str) -> str:
    """The name under which its runs are stored, since that is where its canary will look for them."""
    agent = Naming.of(project).renamed(agent)
    days = AgentDay.objects.filter(project=project)
    if days.filter(agent=agent_key(agent)).exists():
        return agent
    return known_spelling(agent, days.order_by().values_list("name", flat=True).distinct())


def _same(project: Project, agent: str, names: Iterable[str]) -> list[str]:
    renamed = Naming.of(project).renamed
    return [name for name in set(names) if is_same_agent(renamed(name), renamed(agent))]
