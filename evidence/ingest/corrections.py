"""Corrections, by which a person says that an agent's finding was off, and people's other marks on findings."""

import uuid
from datetime import datetime

from django.db.models import Q

from evidence.agents import agent_key, resolve_short_name
from evidence.ingest.batch import Batch, rows_of
from evidence.models import MARKED, MARKED_USEFUL, Event, Evidence, Finding, Project, Run
from evidence.roles import renamed
from evidence.session_ids import NO_SESSION
from evidence.wire.fields import BadRecord, Record, as_datetime
from evidence.wire.records import REASONS, USEFUL, CorrectionRecord
from signals.base.refusal import Refusal


def correction_record(agent: str, reason: str, actor: str, at: float, finding: str = "", note: str = "") -> Record:
    told = {"agent": agent, "reason": reason, "finding": finding, "note": note, "by": actor}
    return {"kind": "correction", "id": uuid.uuid4().hex, "at": at, **told}


def store_correction(batch: Batch, record: CorrectionRecord) -> Record:
    """A finding has one mark at most; a newer one replaces it. Returns where it went."""
    if not record.id:
        raise BadRecord("a correction needs an id")
    if record.reason not in REASONS and not record.finding:
        raise BadRecord(f"only a finding can be marked {record.reason}. Say which one.")
    at, key = as_datetime(record.at), f"correction:{record.id}"
    if known := next((row for row in Evidence.objects.filter(key=key) if row.project_id == batch.project.pk), None):
        agent, session_id, finding = known.source, known.session_id, None
    else:
        agent = _full_name(batch, record.agent)
        finding = _named_finding(batch.project, agent, record, at)
        session_id = finding.run.session_id if finding else _session_for(batch.project, agent, record, at)
    session = batch.session(session_id, at)
    if not any(row.key == key for row in session.log):
        if finding:
            session.undo(session.marks_of(finding.pk), record.by)
        event = Event.CORRECTION.value if record.reason in REASONS else MARKED
        context = {"note": record.note, "finding": finding.pk if finding else None, "by": record.by}
        event = MARKED_USEFUL if record.reason == USEFUL else event
        session.add_event(event, agent, at, key, override_reason=record.reason, context=context)
        session.row.is_stale = True
    title = finding.title if finding else None
    return {"agent": agent, "session": session_id, "finding": title, "has_run": bool(session.runs_of(agent))}


def _full_name(batch: Batch, given: str) -> str:
    try:
        name = resolve_short_name(renamed(given, batch.roles), batch.agents)
    except Refusal as error:
        raise BadRecord(str(error)) from None
    return given if agent_key(name) == agent_key(given) else name


def _session_for(project: Project, agent: str, record: CorrectionRecord, at: datetime) -> str:
    """The one that is named, else the current one if the agent ran in it, else that of the agent's last run."""
    if record.session:
        return record.session
    key, current = agent_key(agent), record.current_session or ""
    if rows_of(Run, project, [current]).filter(agent=key).exists():
        return current
    runs = Run.objects.filter(project=project, agent=key, started_at__lte=at).exclude(session_id__in=NO_SESSION)
    latest = list(runs.order_by("-started_at").values_list("started_at", "session_id")[:1])
    if not latest:  # an older laptop knows a role by its type, and so does the log
        rows = Evidence.objects.filter(project=project, agent=key, ts__lte=at).exclude(session_id__in=NO_SESSION)
        for event in (Event.DISPATCH, Event.VERDICT):
            latest += rows.filter(event=event).order_by("-ts").values_list("ts", "session_id")[:1]
    if not latest:
        raise BadRecord(f"{agent} has not run in {project}. Check the name, or say which session you mean.")
    return max(latest)[1]


def _named_finding(project: Project, agent: str, record: CorrectionRecord, at: datetime) -> Finding | None:
    """By our id for it, as 42 or #42, or by its report's own label, such as P1-2."""
    if not (name := record.finding):
        return None
    is_its = Q(agent=agent_key(agent)) | Q(verdict__agent=agent_key(agent))
    own = Finding.objects.filter(is_its, project=project).select_related("run")
    if record.session:
        own = own.filter(run__session_id=record.session)
    number = name.removeprefix("#")
    by_id = own.filter(pk=number).first() if number.isascii() and number.isdigit() and len(number) < 18 else None
    if by_id and name.startswith("#"):
        return by_id
    runs = list(Run.objects.filter(session_id=_session_for(project, agent, record, at)).values_list("pk", flat=True))
    labelled = own.filter(run__in=runs, label__iexact=name).order_by("ts").last()
    if by_id and labelled and by_id != labelled:
        choices = f"'#{by_id.pk}' for \"{by_id.title}\", or '#{labelled.pk}' for \"{labelled.title}\""
        raise BadRecord(f"{name} is one finding's id and another's label. Give {choices}.")
    if not (finding := by_id or labelled):
        raise BadRecord(f"{agent} has no finding {name} in {project}. The list of its findings gives their ids.")
    return finding
