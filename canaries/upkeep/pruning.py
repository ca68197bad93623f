"""Deletes a project's old sessions, except those that a canary, a new baseline or a proposal needs.

A session goes whole, and takes its counts out of the daily totals. So the totals always add up to the uses that are
stored, and a session that is imported or heard of again counts once.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from canaries.judge import Rules
from canaries.models import Canary, rules_from
from canaries.models.proposal import PROPOSAL_DAYS
from canaries.watch.baselines import history_length
from evidence.db.bulk import chunks
from evidence.ingest.journal import delete_sessions
from evidence.models import Evidence, Finding, Project, Session, Source, Use
from evidence.totals.agent_days import DayChanges

SESSIONS_A_TRANSACTION = 200
# SQLite's waiting writers poll for the lock, and would seldom find it free.
PAUSE_SECONDS = 0.05

FOR_PROPOSALS = f"active in the last {PROPOSAL_DAYS} days, which proposals rest on"
FOR_CANARIES = "needed by an active canary"
FOR_BASELINES = "needed for the baseline of a new canary"


@dataclass
class Pruned:
    deleted: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)  # sessions that are old enough to go, by why they stay


@dataclass
class _Session:
    id: str
    source: str
    last_active: datetime
    evidence_ids: list[int] = field(default_factory=list)
    use_ids: list[int] = field(default_factory=list)
    use_starts: list[datetime] = field(default_factory=list)


class _Need(NamedTuple):
    """The uses of one source are needed from then on."""

    source: str
    start: datetime
    why: str


def prune_project(project: Project, before: datetime, pruned: Pruned, *, dry_run: bool) -> None:
    """Of the sessions with nothing in them since `before`."""
    old = Session.objects.filter(project=project, start_ts__lt=before).exclude(end_ts__gte=before).order_by("start_ts")
    for ids in chunks(list(old.values_list("session_id", flat=True)), SESSIONS_A_TRANSACTION):
        with transaction.atomic():
            _prune(Project.objects.lock(project), ids, before, pruned, dry_run)
        time.sleep(PAUSE_SECONDS)


def _prune(project: Project, ids: Sequence[str], before: datetime, pruned: Pruned, dry_run: bool) -> None:
    needs = _needs(project)
    going = []
    for session in _read_sessions(project, ids):
        if session.last_active >= before:
            continue
        if why := _why_kept(session, needs):
            pruned.kept[why] += 1
        else:
            going.append(session)
    evidence_ids = [pk for session in going for pk in session.evidence_ids]
    for some in chunks(evidence_ids):
        pruned.deleted["findings"] += Finding.objects.filter(verdict_id__in=some).count()
    pruned.deleted.update(sessions=len(going), evidence=len(evidence_ids))
    if not dry_run:
        _take_out_of_totals(project, [pk for session in going for pk in session.use_ids])
        delete_sessions(project, [session.id for session in going])


def _read_sessions(project: Project, ids: Sequence[str]) -> list[_Session]:
    sessions = {}
    for name, source, start, end in _rows(Session, project, ids, "source", "start_ts", "end_ts"):
        sessions[name] = _Session(name, source, last_active=max(start, end or start))
    for name, pk, at in _rows(Evidence, project, ids, "pk", "ts"):
        sessions[name].evidence_ids.append(pk)
        sessions[name].last_active = max(sessions[name].last_active, at)
    for name, pk, began in _rows(Use, project, ids, "pk", "started_at"):
        sessions[name].use_ids.append(pk)
        sessions[name].use_starts.append(began)
    return list(sessions.values())


def _rows(model: type[Model], project: Project, ids: Sequence[str], *columns: str) -> list[tuple]:
    """Each row's session and those columns. Given the project too, SQLite might walk that index instead."""
    rows = model._default_manager.filter(session_id__in=ids).values_list("project_id", "session_id", *columns)
    return [row[1:] for row in rows if row[0] == project.pk]


def _needs(project: Project) -> list[_Need]:
    rules = rules_from(project.confidence, project.confidence.canary_window_uses)
    needs = []
    for canary in Canary.objects.filter(project=project).active().defer("series"):
        start = _history_start(project, canary.source, canary.applied_at, canary.rules)
        if canary.baseline:  # it skips sessions that cannot be compared, so it may reach further back
            start = min(start, datetime.fromisoformat(canary.baseline[0]["at"]))
        needs.append(_Need(canary.source, start, FOR_CANARIES))
    for source in Source.values:
        needs.append(_Need(source, _history_start(project, source, timezone.now(), rules), FOR_BASELINES))
    return needs


def _history_start(project: Project, source: str, moment: datetime, rules: Rules) -> datetime:
    """A baseline is of one source, and of sessions that hold a review."""
    uses = Use.objects.filter(project=project, source=source, started_at__lte=moment).exclude(tallies={})
    return min(
        uses.order_by("-started_at").values_list("started_at", flat=True)[: history_length(rules)], default=moment
    )


def _why_kept(session: _Session, needs: Sequence[_Need]) -> str:
    """Empty if it may go."""
    if session.last_active >= timezone.now() - timedelta(days=PROPOSAL_DAYS):
        return FOR_PROPOSALS
    for need in needs:
        if need.source == session.source and any(began >= need.start for began in session.use_starts):
            return need.why
    return ""


def _take_out_of_totals(project: Project, use_ids: Sequence[int]) -> None:
    days = DayChanges()
    for some in chunks(use_ids):
        for use in Use.objects.filter(pk__in=some):
            days.subtract(use)
    days.save(project)
