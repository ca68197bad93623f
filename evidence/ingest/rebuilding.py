"""Works out again what follows from the log, a few sessions at a time, so that memory and locks stay small."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from datetime import UTC, date, datetime, time

from django.db import transaction
from django.db.models import Max, Min

from evidence.agents import agent_key
from evidence.db.bulk import chunks
from evidence.ingest.journal import Journal
from evidence.models import TOTALS_TABLES, AgentDay, Event, Evidence, Project, Run, Session, Use
from evidence.totals.agent_days import DayChanges, next_month
from evidence.totals.reviewers import Naming
from evidence.totals.runs import release_findings

SESSIONS_PER_TRANSACTION = 200
WORTH_A_NOTICE = 2000


def rebuild_sessions(project: Project, session_ids: Sequence[str], *, erase_details: bool = False) -> None:
    with transaction.atomic():
        journal = Journal(Project.objects.lock(project))
        stored = Session.objects.filter(session_id__in=session_ids).values_list("project_id", "session_id", "start_ts")
        journal.load({session_id: start for owner, session_id, start in stored if owner == project.pk})
        for log in journal.logs.values():
            log.touch(log.session)
            for verdict in (run.verdict for run in log.runs if run.verdict and erase_details):
                release_findings(log, verdict)
                for finding in log.findings(verdict):
                    log.set(finding, detail="")
        journal.save()


def rebuild_stale_sessions() -> None:
    """After an upgrade. Cut short, it goes on where it stopped."""
    stale = Session.objects.filter(is_stale=True)
    if (count := stale.count()) >= WORTH_A_NOTICE and sys.stderr:
        sys.stderr.write(f"Bringing the figures of {count:,} sessions up to date. This is done once.\n")
    for project in Project.objects.filter(pk__in=stale.values("project_id")):
        waiting = stale.filter(project=project).values_list("session_id", flat=True)
        while session_ids := list(waiting[:SESSIONS_PER_TRANSACTION]):
            rebuild_sessions(project, session_ids)


def apply_renames(project: Project) -> None:
    """Rebuilds the sessions that hold a reviewer under a name that the project has since replaced."""
    naming, session_ids = Naming.of(Project.objects.get(pk=project.pk)), set[str]()
    for agent in AgentDay.objects.filter(project=project).values_list("agent", flat=True).distinct():
        if agent_key(naming.renamed(agent)) != agent:
            corrections = Evidence.objects.filter(project=project, agent=agent, event=Event.CORRECTION)
            for rows in (Run.objects.filter(project=project, agent=agent), corrections):
                session_ids.update(rows.values_list("session_id", flat=True))
    for some in chunks(sorted(session_ids), SESSIONS_PER_TRANSACTION):
        rebuild_sessions(project, some)


def rebuild_day_totals(project: Project) -> None:
    """From the uses alone. Pruning takes a session's counts out with it, so nothing else is in the totals."""
    first, last = _days_with_totals(project)
    first = first.replace(day=1)
    while first <= last:
        with transaction.atomic():
            _rebuild_days(Project.objects.lock(project), first, next_month(first))
        first = next_month(first)


def _days_with_totals(project: Project) -> tuple[date, date]:
    uses = Use.objects.filter(project=project).aggregate(first=Min("started_at"), last=Max("last_run_at"))
    days = [moment.date() for moment in uses.values() if moment]
    for model in TOTALS_TABLES:
        days += filter(None, model._default_manager.filter(project=project).aggregate(Min("day"), Max("day")).values())
    return min(days, default=date.max), max(days, default=date.min)


def _rebuild_days(project: Project, first: date, end: date) -> None:
    start_at, end_at = (datetime.combine(day, time(), UTC) for day in (first, end))
    days = DayChanges()
    uses = Use.objects.filter(project=project, started_at__lt=end_at, last_run_at__gte=start_at)
    for use in uses.only("started_at", "source", "parts").iterator(500):
        days.add(use)
    days.keep_between(first, end)
    for model in TOTALS_TABLES:
        model._default_manager.filter(project=project, day__gte=first, day__lt=end).delete()
    days.save(project)
