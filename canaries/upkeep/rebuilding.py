"""Works out a project's derived figures again. Ids and marks stay, and closed canaries keep their outcomes."""

from __future__ import annotations

import time
from typing import NamedTuple

from django.db import transaction

from canaries.deciding.renames import follow_renames
from canaries.evaluation import evaluate_project
from canaries.watch.watching import note_changed_uses
from evidence.ingest.rebuilding import SESSIONS_PER_TRANSACTION, rebuild_day_totals, rebuild_sessions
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
    follow_up(project)
    return Rebuilt(count, None)


def follow_up(project: Project) -> None:
    """After runs have been filed anew."""
    follow_renames(project)
    with transaction.atomic():
        note_changed_uses(Project.objects.lock(project))
    evaluate_project(project, announce=False)
