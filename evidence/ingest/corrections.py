"""Corrections: a person says that an agent's finding was off."""

from __future__ import annotations

import uuid
from datetime import datetime

from django.utils import timezone

from evidence.agents import agent_key
from evidence.ingest.journal import Journal
from evidence.models import Event, Evidence, Finding, Project
from evidence.session_ids import NO_SESSION
from evidence.totals.uses import RUN_EVENTS
from evidence.wire.fields import BadRecord, Record, as_datetime

UNDONE = "override_undone"


def correction_record(agent: str, reason: str, actor: str, at: float, finding: str = "", note: str = "") -> Record:
    record = {"kind": "correction", "id": uuid.uuid4().hex, "at": at, "agent": agent, "reason": reason}
    return record | {"finding": finding, "note": note, "by": actor}


def store_correction(journal: Journal, record: Record) -> Record:
    """Returns its `session`, the title of its `finding`, and whether the agent `has_run` there.

    A finding has one correction at most; a newer one replaces it.
    """
    if not record["id"]:
        raise BadRecord("a correction needs an id")
    at, key = as_datetime(record["at"]), f"correction:{record['id']}"
    journal.look_up([key])
    known = next((row.session_id for row in journal.by_key[key]), None)
    finding = None if known else _named_finding(journal.project, record, at)
    known = finding.verdict.session_id if finding else known
    log = journal.log(known or _session_for(journal.project, record, at), at)
    if key not in log.by_key:
        if finding:
            undo_correction(journal, finding, record["by"])
        context = {"note": record["note"], "finding": finding.pk if finding else None, "by": record["by"]}
        log.add(Event.CORRECTION.value, record["agent"], at, key, override_reason=record["reason"], context=context)
    has_run = any(log.of(event, record["agent"]) for event in RUN_EVENTS)
    return {"session": log.session.session_id, "finding": finding.title if finding else None, "has_run": has_run}


def undo_correction(journal: Journal, finding: Finding, actor: str) -> None:
    """The row stays, under an event that counts nowhere, to show who did what."""
    log = journal.log(finding.verdict.session_id, finding.ts)
    for row in log.of(Event.CORRECTION, finding.agent):
        if row.event == Event.CORRECTION and row.context.get("finding") == finding.pk:
            log.set(row, event=UNDONE)
            log.set_context(row, undone_by=actor, undone_at=timezone.now().isoformat())


def _session_for(project: Project, record: Record, at: datetime) -> str:
    if record["session"]:
        return str(record["session"])
    agent = agent_key(record["agent"])
    current = Evidence.objects.filter(session_id=record["current_session"] or "", event__in=RUN_EVENTS)
    if (project.pk, agent) in current.values_list("project_id", "agent"):
        return str(record["current_session"])
    runs = Evidence.objects.filter(project=project, agent=agent).exclude(session_id__in=NO_SESSION).order_by("-ts")
    latest = [
        row for event in RUN_EVENTS for row in runs.filter(event=event, ts__lte=at).values_list("ts", "session_id")[:1]
    ]
    if not latest:
        raise BadRecord(
            f"{record['agent']} has not run in {project.name}. Check the name, or give the session with --session."
        )
    return max(latest)[1]


def _named_finding(project: Project, record: Record, at: datetime) -> Finding | None:
    """By our id for it, as 42 or #42, or by its report's own label, such as P1-2."""
    if not (name := record["finding"]):
        return None
    own = Finding.objects.filter(project=project, agent=agent_key(record["agent"])).select_related("verdict")
    if record["session"]:
        own = own.filter(verdict__session_id=record["session"])
    number = name.removeprefix("#")
    by_id = own.filter(pk=number).first() if number.isascii() and number.isdigit() and len(number) < 18 else None
    if by_id and name.startswith("#"):
        return by_id
    labelled = (
        own.filter(verdict__session_id=_session_for(project, record, at), label__iexact=name).order_by("ts").last()
    )
    if by_id and labelled and by_id != labelled:
        choices = f"'#{by_id.pk}' for \"{by_id.title}\", or '#{labelled.pk}' for \"{labelled.title}\""
        raise BadRecord(f"{name} is one finding's id and another's label. Give {choices}.")
    if not (finding := by_id or labelled):
        raise BadRecord(f"{record['agent']} has no finding {name} in {project.name}. `quality AGENT` lists their ids.")
    return finding
