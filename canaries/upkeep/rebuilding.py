"""Works out a project's derived figures again, and files its decisions under the names that roles have now.

Ids and marks stay, and closed canaries keep their outcomes.
"""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from canaries.deciding.decisions import close_proposal, deciding
from canaries.evaluation import evaluate_project
from canaries.models import OBSERVED, BlacklistEntry, Canary, Decision, Modification, Proposal
from canaries.watch.watching import note_changed_uses
from evidence.agents import agent_key
from evidence.ingest.batch import SESSIONS_PER_TRANSACTION, rebuild_sessions
from evidence.models import AgentDay, Event, Evidence, Project, Run, Session
from evidence.roles import renamed
from evidence.totals.days import rebuild_day_totals

# How long a running canary waits for the runs to be filed under the new name, should nothing wake it sooner.
REFILING = timedelta(minutes=10)


class Rebuilt(NamedTuple):
    sessions: int
    next: int | None  # the `after` with which to go on, if time ran out


def rebuild_project(project: Project, *, after: int = 0, seconds: float | None = None) -> Rebuilt:
    """Every figure is consistent between its steps, so it may be stopped, and others may store meanwhile."""
    project.refresh_from_db()
    began, count = time.monotonic(), 0
    sessions = Session.objects.filter(project=project).order_by("pk").values_list("pk", "session_id")
    while some := dict(sessions.filter(pk__gt=after)[:SESSIONS_PER_TRANSACTION]):
        if count and seconds is not None and time.monotonic() - began >= seconds:
            return Rebuilt(count, after)
        rebuild_sessions(project, list(some.values()))
        count, after = count + len(some), max(some)
    rebuild_day_totals(project)
    follow_up(project)
    return Rebuilt(count, None)


def apply_renames(project: Project) -> None:
    """Rebuilds the sessions that hold a reviewer under a name that the project has since replaced."""
    project.refresh_from_db()
    agents = AgentDay.objects.filter(project=project).values_list("agent", flat=True).distinct()
    roles = project.roles
    rebuild_reviewers(project, [agent for agent in agents if agent_key(renamed(agent, roles)) != agent])


def rebuild_reviewers(project: Project, agents: Sequence[str]) -> None:
    runs = Run.objects.filter(project=project, agent__in=agents).order_by("started_at")
    corrections = Evidence.objects.filter(project=project, agent__in=agents, event=Event.CORRECTION).order_by("ts")
    in_order = [*runs.values_list("session_id", flat=True), *corrections.values_list("session_id", flat=True)]
    rebuild_sessions(project, list(dict.fromkeys(in_order)))


def follow_up(project: Project) -> None:
    """After runs have been filed anew."""
    follow_renames(project)
    with project.locked():
        note_changed_uses(project)
    evaluate_project(project, announce=False)


def follow_renames(project: Project) -> None:
    """Whether the console, `reviewer_roles` or a merge gave the new name."""
    with deciding(project) as project:
        roles = project.roles
        for old in sorted(roles):
            if agent_key(new := renamed(old, roles)) != agent_key(old):
                _move(project, agent_key(old), agent_key(new))


def _move(project: Project, old: str, new: str) -> None:
    overrides = Modification.objects.filter(project=project).routing()
    if overrides.live().filter(agent__in=(old, new)).count() == 2:
        return  # an agent has one live override, so one of the two must be reverted first
    overrides.filter(agent=old).update(agent=new, group_id=new)
    blacklist = BlacklistEntry.objects.filter(project=project)
    if blacklist.filter(pattern_key=new).exists():
        blacklist.filter(pattern_key=old).delete()
    blacklist.filter(pattern_key=old).update(pattern_key=new)
    close_proposal(project, old, Proposal.Status.WITHDRAWN, "")
    Proposal.objects.filter(project=project, agent=old).update(agent=new)
    Decision.objects.filter(project=project, agent__iexact=old).update(agent=new)
    # Other closed canaries have their figures frozen under the name that they had.
    canaries = Canary.objects.filter(project=project, group_id__iexact=old)
    canaries.active().update(group_id=new, baseline_is_current=False, next_check_at=timezone.now() + REFILING)
    canaries.open_alerts().update(group_id=new)
    canaries.filter(kind=OBSERVED).update(group_id=new)  # or its change would be found again under the new name
