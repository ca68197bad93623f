"""Works out again what follows from the runs, a few sessions at a time, so that memory and locks stay small."""

import sys
from collections.abc import Iterable, Sequence
from datetime import date

from django.db import transaction
from django.db.models import Max, Min

from evidence.agents import agent_key
from evidence.chunks import chunks
from evidence.ingest.accounts import absorb
from evidence.ingest.batch import SESSION_TABLES, Batch, delete_sessions, rows_of
from evidence.ingest.identity import run_for_imported, run_for_request, run_for_result
from evidence.ingest.runs import deliver_early_records
from evidence.models import AgentDay, Event, Evidence, ModelRate, Project, Run, Session, Source, Use
from evidence.models.totals import TOTALS_TABLES
from evidence.totals.days import DAY, next_month, recompute_days
from evidence.totals.reviews import link_caught_later
from evidence.totals.sessions import LoadedSession

SESSIONS_PER_TRANSACTION = 200
WORTH_A_NOTICE = 2000


def rebuild_sessions(project: Project, session_ids: Sequence[str]) -> None:
    for some in chunks(session_ids, SESSIONS_PER_TRANSACTION):
        with transaction.atomic():
            batch = Batch(Project.objects.lock(project))
            batch.load({row.session_id: row.start_ts for row in rows_of(Session, project, some)})
            for session in batch.sessions.values():
                session.row.is_stale = True
            batch.save()


def rebuild_stale_sessions() -> None:
    """After an upgrade. Cut short, it goes on where it stopped."""
    stale = Session.objects.filter(is_stale=True)
    if (count := stale.count()) >= WORTH_A_NOTICE and sys.stderr:
        sys.stderr.write(f"Bringing the figures of {count:,} sessions up to date. This is done once.\n")
    for project in Project.objects.filter(pk__in=stale.values("project_id")):
        waiting = stale.filter(project=project).order_by("start_ts")
        rebuild_sessions(project, list(waiting.values_list("session_id", flat=True)))


def apply_renames(project: Project) -> None:
    """Rebuilds the sessions that hold a reviewer under a name that the project has since replaced."""
    project = Project.objects.get(pk=project.pk)
    agents = AgentDay.objects.filter(project=project).values_list("agent", flat=True).distinct()
    rebuild_reviewers(project, [agent for agent in agents if agent_key(project.renamed(agent)) != agent])


def rebuild_reviewers(project: Project, agents: Iterable[str]) -> None:
    session_ids = set[str]()
    for agent in agents:
        corrections = Evidence.objects.filter(project=project, agent=agent, event=Event.CORRECTION)
        for rows in (Run.objects.filter(project=project, agent=agent), corrections):
            session_ids.update(rows.values_list("session_id", flat=True))
    rebuild_sessions(project, sorted(session_ids))


def rebuild_day_totals(project: Project) -> None:
    """Of every month that has a use or a total."""
    uses = Use.objects.filter(project=project).aggregate(Min("started_at"), Max("last_run_at"))
    days = [moment.date() for moment in uses.values() if moment]
    for table in TOTALS_TABLES:
        days += filter(None, table._default_manager.filter(project=project).aggregate(Min("day"), Max("day")).values())
    month = min(days, default=date.max).replace(day=1)
    while days and month <= max(days):
        with transaction.atomic():
            own = [(month + number * DAY).isoformat() for number in range((next_month(month) - month).days)]
            recompute_days(Project.objects.lock(project), own)
        month = next_month(month)


def move_evidence(source: Project, into: Project) -> None:
    """`into` ends as if it had received all of it. Call it inside a transaction that holds both projects' locks."""
    into.role_names = source.role_names | into.role_names
    into.save(update_fields=["role_names"])
    ours = Session.objects.filter(project=into).values("session_id")
    shared = list(Session.objects.filter(project=source, session_id__in=ours).values_list("session_id", "start_ts"))
    for some in chunks(shared, SESSIONS_PER_TRANSACTION):
        theirs, batch = Batch(source), Batch(into)
        theirs.load(dict(some))
        delete_sessions(source, list(theirs.sessions))
        batch.load(dict(some))
        for session_id, other in theirs.sessions.items():
            _join_session(batch.sessions[session_id], other)
        batch.save()
    for table in (*SESSION_TABLES, ModelRate):
        table._default_manager.filter(project=source).update(project=into)
    rebuild_day_totals(into)
    link_caught_later(into, Run.objects.filter(project=into).exclude(source=Source.LOCAL).only("branch", "started_at"))
    apply_renames(into)


def _join_session(session: LoadedSession, other: LoadedSession) -> None:
    row, theirs = session.row, other.row
    session.saw(theirs.start_ts)
    row.end_ts = max(filter(None, (row.end_ts, theirs.end_ts)), default=None)
    row.start_seen, row.checkout = row.start_seen or theirs.start_seen, row.checkout or theirs.checkout
    row.source = theirs.source if row.source == Source.LOCAL else row.source
    row.receipt, row.early_records, row.is_stale = "", row.early_records + theirs.early_records, True
    keys = {event.key for event in session.log}
    of_runs = {event.pk for run in other.runs for event in (run.dispatch, run.verdict) if event}
    for event in other.log:
        if event.pk not in of_runs and event.key not in keys:
            columns = {"override_reason": event.override_reason, "context": event.context}
            session.add_event(event.event, event.source, event.ts, event.key, **columns)
    for run in sorted(other.runs, key=lambda run: run.request is None):
        absorb(session, _twin(session, run), run)
    deliver_early_records(session)


def _twin(session: LoadedSession, theirs: Run) -> Run:
    """Both projects may hold an account of one run."""
    ids = theirs.tool_use_id, theirs.run_id
    if any(ids) and theirs.request:
        return run_for_request(session, ids, theirs)
    if any(ids):
        return run_for_result(session, ids, theirs.given_name, theirs.started_at)
    if theirs.imported:
        event = min(theirs.imported)
        return run_for_imported(session, event, theirs.imported[event]["key"], theirs)
    folders = set(theirs.report_files.values())
    read = (run for run in session.runs_of(theirs.given_name) if folders.intersection(run.report_files.values()))
    return next(read, None) or session.add_run(theirs.started_at)
