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

from canaries.deciding.proposal_rules import PROPOSAL_DAYS
from canaries.judge import Rules
from canaries.models import Canary, rules_from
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
    sessions, uses = _owned(Session, project, ids, "start_ts", "end_ts"), _owned(Use, project, ids, "started_at")
    evidence = _owned(Evidence, project, ids, "ts")
    active, used = _latest(sessions + evidence), _latest(uses)
    needs, sources = _needs(project), {name: source for _, name, source in _owned(Session, project, ids, "source")}
    reasons = {name: _why_kept(at, used.get(name), sources[name], needs) for name, at in active.items() if at < before}
    pruned.kept.update(filter(None, reasons.values()))
    sessions, uses, evidence = ([r for r in rows if reasons.get(r[1]) == ""] for rows in (sessions, uses, evidence))
    for some in chunks([row[0] for row in evidence]):
        pruned.deleted["findings"] += Finding.objects.filter(verdict_id__in=some).count()
    pruned.deleted.update(sessions=len(sessions), evidence=len(evidence))
    if not dry_run:
        _take_out_of_totals(project, [row[0] for row in uses])
        delete_sessions(project, [row[1] for row in sessions])


def _owned(model: type[Model], project: Project, ids: Sequence[str], *columns: str) -> list[tuple]:
    """Each row's id, session and those columns. Given the project too, SQLite might walk that index instead."""
    rows = model._default_manager.filter(session_id__in=ids).values_list("project_id", "pk", "session_id", *columns)
    return [row[1:] for row in rows if row[0] == project.pk]


def _latest(rows: Sequence[tuple]) -> dict[str, datetime]:
    latest: dict[str, datetime] = {}
    for _, session, *times in rows:
        latest[session] = max(filter(None, [*times, latest.get(session)]))
    return latest


def _needs(project: Project) -> list[_Need]:
    rules = rules_from(project.confidence, project.confidence.canary_window_uses)
    needs = []
    for canary in Canary.objects.filter(project=project).active().defer("series"):
        # A baseline skips sessions that cannot be compared, so it may reach further back than its length.
        compared = [datetime.fromisoformat(use["at"]) for use in (canary.baseline or [])[:1]]
        start = min([_history_start(project, canary.source, canary.applied_at, canary.rules), *compared])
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


def _why_kept(active: datetime, used: datetime | None, source: str, needs: Sequence[_Need]) -> str:
    if active >= timezone.now() - timedelta(days=PROPOSAL_DAYS):
        return FOR_PROPOSALS
    return next((need.why for need in needs if used and used >= need.start and source == need.source), "")


def _take_out_of_totals(project: Project, use_ids: Sequence[int]) -> None:
    days = DayChanges()
    for some in chunks(use_ids):
        for use in Use.objects.filter(pk__in=some):
            days.subtract(use)
    days.save(project)
