"""Corrections, by which a person says that an agent's finding was off, and marks that one was useful."""

from __future__ import annotations

import uuid
from datetime import datetime
from typing import TypedDict

from django.db.models import Q
from django.utils import timezone

from evidence.agents import agent_key, resolve_short_name
from evidence.ingest.journal import Journal
from evidence.models import Event, Evidence, Finding, Project, Run
from evidence.session_ids import NO_SESSION
from evidence.totals.findings import MARK_EVENTS, MARKED_USEFUL
from evidence.totals.reviewers import Naming
from evidence.totals.session_log import SessionLog
from evidence.totals.uses import RUN_EVENTS
from evidence.wire.fields import BadRecord, as_datetime
from evidence.wire.kinds import CorrectionRecord
from evidence.wire.records import USEFUL
from signals.base.refusal import Refusal

UNDONE = "override_undone"


class Corrected(TypedDict):
    agent: str
    session: str
    finding: str | None  # its title
    has_run: bool  # in that session


def correction_record(
    agent: str, reason: str, actor: str, at: float, finding: str = "", note: str = ""
) -> CorrectionRecord:
    return CorrectionRecord(
        kind="correction", id=uuid.uuid4().hex, at=at, agent=agent, reason=reason, finding=finding, note=note, by=actor
    )


def store_correction(journal: Journal, record: CorrectionRecord) -> Corrected:
    """A finding has one mark at most; a newer one replaces it."""
    if not record["id"]:
        raise BadRecord("a correction needs an id")
    if record["reason"] == USEFUL and not record["finding"]:
        raise BadRecord("only a finding can be marked useful. Say which one.")
    at, key = as_datetime(record["at"]), f"correction:{record['id']}"
    journal.look_up([key])
    if known := next(iter(journal.by_key[key]), None):
        agent, session, finding = known.source, known.session_id, None
    else:
        agent = _full_name(journal, record["agent"])
        finding = _named_finding(journal.project, agent, record, at)
        session = finding.run.session_id if finding else _session_for(journal.project, agent, record, at)
    log = journal.log(session, at)
    if key not in log.by_key:
        if finding:
            undo_marks(log, finding.pk, record["by"])
        event = MARKED_USEFUL if record["reason"] == USEFUL else Event.CORRECTION.value
        context = {"note": record["note"], "finding": finding.pk if finding else None, "by": record["by"]}
        log.add(event, agent, at, key, override_reason=record["reason"], context=context)
    title = finding.title if finding else None
    return {"agent": agent, "session": session, "finding": title, "has_run": bool(log.runs_of(agent))}


def undo_correction(journal: Journal, finding: Finding, actor: str) -> None:
    undo_marks(journal.log(finding.run.session_id, finding.ts), finding.pk, actor)


def undo_marks(log: SessionLog, finding_id: int, actor: str) -> None:
    for row in log.rows:
        if row.context.get("finding") == finding_id:
            undo_row(log, row, actor)


def undo_row(log: SessionLog, row: Evidence, actor: str) -> None:
    """The row stays, under an event that counts nowhere, to show who did what."""
    if row.event in MARK_EVENTS:
        log.set(row, event=UNDONE)
        log.set_context(row, undone_by=actor, undone_at=timezone.now().isoformat())


def _full_name(journal: Journal, given: str) -> str:
    try:
        name = resolve_short_name(Naming.of(journal.project).renamed(given), journal.agents)
    except Refusal as error:
        raise BadRecord(str(error)) from None
    return given if agent_key(name) == agent_key(given) else name


def _session_for(project: Project, agent: str, record: CorrectionRecord, at: datetime) -> str:
    """The one that is named, else the current one if the agent ran in it, else that of the agent's last run."""
    if record["session"]:
        return record["session"]
    key, current = agent_key(agent), record["current_session"] or ""
    if (project.pk, key) in Run.objects.filter(session_id=current).values_list("project_id", "agent"):
        return current
    runs = Run.objects.filter(project=project, agent=key, started_at__lte=at).exclude(session_id__in=NO_SESSION)
    latest = list(runs.order_by("-started_at").values_list("started_at", "session_id")[:1])
    if not latest:  # an older laptop knows a role by its type, and so does the log
        rows = Evidence.objects.filter(project=project, agent=key, ts__lte=at).exclude(session_id__in=NO_SESSION)
        for event in RUN_EVENTS:
            latest += rows.filter(event=event).order_by("-ts").values_list("ts", "session_id")[:1]
    if not latest:
        raise BadRecord(f"{agent} has not run in {project}. Check the name, or say which session you mean.")
    return max(latest)[1]


def _named_finding(project: Project, agent: str, record: CorrectionRecord, at: datetime) -> Finding | None:
    """By our id for it, as 42 or #42, or by its report's own label, such as P1-2."""
    if not (name := record["finding"]):
        return None
    is_its = Q(agent=agent_key(agent)) | Q(verdict__agent=agent_key(agent))
    own = Finding.objects.filter(is_its, project=project).select_related("run")
    if record["session"]:
        own = own.filter(run__session_id=record["session"])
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
