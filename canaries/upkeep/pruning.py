"""Deletes a project's old sessions, except those that a canary, a new baseline or a proposal needs.

A session goes whole, and takes its counts out of the daily totals. So the totals always add up to the uses that are
stored, and a session that is imported or heard of again counts once.
"""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice

from django.utils import timezone

from canaries.models import PROPOSAL_DAYS, Canary
from canaries.watch.baseline import history_length
from canaries.watch.sessions import watched
from evidence.chunks import chunks
from evidence.confidence import Confidence
from evidence.ingest.batch import SESSIONS_PER_TRANSACTION, Batch, delete_sessions
from evidence.models import Project, Session, Source, Use
from evidence.totals.sessions import LoadedSession

# SQLite's waiting writers poll for the lock, and would seldom find it free.
PAUSE_SECONDS = 0.05

FOR_PROPOSALS = f"active in the last {PROPOSAL_DAYS} days, which proposals rest on"
FOR_CANARIES = "needed by an active canary"
FOR_BASELINES = "needed for the baseline of a new canary"

Need = tuple[str, datetime, str]  # a source, from when on its uses are needed, and why


@dataclass
class Pruned:
    deleted: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)  # sessions that are old enough to go, by why they stay


def prune_project(project: Project, before: datetime, pruned: Pruned, *, dry_run: bool) -> None:
    """Of the sessions with nothing in them since `before`."""
    old = Session.objects.filter(project=project, start_ts__lt=before).exclude(end_ts__gte=before).order_by("start_ts")
    for ids in chunks(list(old.values_list("session_id", flat=True)), SESSIONS_PER_TRANSACTION):
        with project.locked() as locked:
            going = _going(locked, ids, before, pruned)
            if not dry_run:
                delete_sessions(project, going)
        time.sleep(PAUSE_SECONDS)


def _going(project: Project, ids: Sequence[str], before: datetime, pruned: Pruned) -> list[str]:
    needs, going = _needs(project), []
    for session in Batch(project).load_stored(ids):
        last_active = max(filter(None, [session.row.start_ts, session.row.end_ts, *(row.ts for row in session.log)]))
        if last_active >= before:
            continue
        if why := _why_kept(session, last_active, needs):
            pruned.kept[why] += 1
        else:
            going.append(session.row.session_id)
            findings = sum(len(run.listed_findings) for run in session.runs)
            pruned.deleted.update(sessions=1, evidence=len(session.log), findings=findings)
    return going


def _needs(project: Project) -> list[Need]:
    needs = []
    for canary in Canary.objects.filter(project=project).active().defer("series"):
        start = _history_start(project, canary.source, canary.applied_at, canary.confidence)
        if canary.baseline:  # it skips sessions that cannot be compared, so it may reach further back
            start = min(start, datetime.fromisoformat(canary.baseline[0]["at"]))
        needs.append((canary.source, start, FOR_CANARIES))
    for source in (Source.LOCAL, Source.CI):
        needs.append((source, _history_start(project, source, timezone.now(), project.confidence), FOR_BASELINES))
    return needs


def _history_start(project: Project, source: str, moment: datetime, settings: Confidence) -> datetime:
    """A baseline is of one source, and of sessions that hold a subagent's review."""
    uses = Use.objects.filter(project=project, source=source, started_at__lte=moment).exclude(tallies={})
    rows = uses.order_by("-started_at").values_list("started_at", "tallies").iterator(200)
    return min(islice((at for at, tallies in rows if watched(tallies)), history_length(settings)), default=moment)


def _why_kept(session: LoadedSession, last_active: datetime, needs: Sequence[Need]) -> str:
    """Empty if it may go."""
    if last_active >= timezone.now() - timedelta(days=PROPOSAL_DAYS):
        return FOR_PROPOSALS
    for source, start, why in needs:
        if source == session.row.source and any(use.started_at >= start for use in session.uses):
            return why
    return ""
