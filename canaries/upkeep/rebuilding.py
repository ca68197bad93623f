"""Works out a project's derived figures again. Ids and marks stay, and closed canaries keep their outcomes."""

from __future__ import annotations

import time
from typing import NamedTuple

from django.db import transaction

from canaries.deciding.renames import follow_renames
from canaries.evaluation import evaluate_project
from canaries.watch.watching import note_changed_uses
from evidence.agents import agent_key
from evidence.ingest.rebuilding import SESSIONS_PER_TRANSACTION, apply_renames, rebuild_day_totals, rebuild_sessions
from evidence.models import Project, Session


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
    _follow_up(project)
    return Rebuilt(count, None)


def rename_reviewer(project: Project, old: str, new: str) -> None:
    """Gives a role's stored runs another name, which joins them to any that have it. Both are whole names.

    The project remembers it, so that it also holds for laptops whose checkout lacks the setting.
    """
    old = agent_key(old)
    with transaction.atomic():
        project = Project.objects.lock(project)
        names = {role: new if agent_key(name) == old else name for role, name in project.role_names.items()}
        names[old] = new
        names.pop(agent_key(new), None)
        project.role_names = names
        project.save(update_fields=["role_names"])
    apply_renames(project)
    _follow_up(project)


def _follow_up(project: Project) -> None:
    follow_renames(project)
    with transaction.atomic():
        note_changed_uses(Project.objects.lock(project))
    evaluate_project(project, announce=False)
