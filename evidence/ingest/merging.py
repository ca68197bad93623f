"""Moves one project's evidence to another, with the totals that it would have had if it had received all of it."""

from __future__ import annotations

from evidence.db.bulk import chunks
from evidence.ingest.corrections import UNDONE, undo_marks
from evidence.ingest.fates import deliver_early_fates, keep_fates
from evidence.ingest.findings import dropped_from, pair_with_stored, remember_dropped, reported_again
from evidence.ingest.identity import IMPORTED, is_imported
from evidence.ingest.imported import store_imported
from evidence.ingest.journal import SESSION_TABLES, Journal, delete_sessions
from evidence.ingest.rebuilding import apply_renames
from evidence.ingest.runs import take_account
from evidence.ingest.verdicts import open_verdict, retell_verdict, run_for_verdict
from evidence.models import (
    TOTALS_TABLES,
    Evidence,
    Finding,
    ModelRate,
    Project,
    Run,
    Session,
    Source,
    Use,
)
from evidence.totals.agent_days import DayChanges
from evidence.totals.findings import MARK_EVENTS, standing_marks
from evidence.totals.runs import release_findings
from evidence.totals.session_log import SessionLog


def move_evidence(source: Project, into: Project) -> None:
    """Call it inside a transaction that holds both projects' locks."""
    into.role_names = source.role_names | into.role_names
    into.save(update_fields=["role_names"])
    ours = Session.objects.filter(project=into).values("session_id")
    shared = list(Session.objects.filter(project=source, session_id__in=ours).values_list("session_id", "start_ts"))
    for some in chunks(shared):
        theirs, journal = Journal(source), Journal(into)
        theirs.load(dict(some))
        delete_sessions(source, list(theirs.logs))
        journal.load(dict(some))
        for session_id, other in theirs.logs.items():
            _join_session(journal, journal.logs[session_id], other)
        journal.save()
    days = DayChanges()
    for use in Use.objects.filter(project=source).iterator(500):
        days.add(use)
    days.save(into)
    for totals in TOTALS_TABLES:
        totals._default_manager.filter(project=source).delete()
    for table in (*SESSION_TABLES, ModelRate):
        table._default_manager.filter(project=source).update(project=into)
    apply_renames(into)


def _join_session(journal: Journal, log: SessionLog, other: SessionLog) -> None:
    """Both projects may hold an account of one run, so these rows go the way of any second account."""
    _join_times(log, other.session)
    twins: dict[int, int] = {}
    for run in sorted(other.runs, key=lambda run: run.dispatch is None):
        twins |= _retell(journal, log, other, run)
    deliver_early_fates(log)
    in_runs = {id(row) for run in other.runs for row in run.log_rows}
    for row in other.rows:
        if id(row) not in in_runs and row.key not in log.by_key:
            _copy(log, row, twins)


def _join_times(log: SessionLog, other: Session) -> None:
    session = log.session
    log.saw(other.start_ts)
    log.set(
        session,
        end_ts=max(filter(None, (session.end_ts, other.end_ts)), default=None),
        start_seen=session.start_seen or other.start_seen,
        checkout=session.checkout or other.checkout,
        source=other.source if other.source == Source.CI else session.source,
        receipt="",
        early_fates=session.early_fates + other.early_fates,
    )


def _retell(journal: Journal, log: SessionLog, other: SessionLog, theirs: Run) -> dict[int, int]:
    """Returns the id of the finding that now stands for each of the run's, by the old one's."""
    run, ids = None, (theirs.tool_use_id, theirs.run_id)
    for row in filter(is_imported, theirs.log_rows):
        _retell_imported(journal, row)
    if theirs.dispatch and not is_imported(theirs.dispatch):
        run = take_account(journal, log, *ids, theirs.dispatch.source, theirs.dispatch.ts, theirs.dispatch.context)
    verdict = theirs.verdict
    if verdict is None or is_imported(verdict):
        return {}
    if run is None and any(ids):
        run = run_for_verdict(log, *ids, verdict.source, verdict.ts)
    elif run is None:
        known = log.by_key.get(verdict.key)
        run = next((run for run in log.runs if known and run.verdict is known), None) or log.add_run(verdict.ts)
    ours = open_verdict(log, run, verdict.source, verdict.run_id)
    retell_verdict(journal, log, run, other, verdict)
    keep_fates(log, run, theirs.seen_fates)
    release_findings(log, ours)
    twins, marks = _twins(log, log.findings(ours), other.findings(verdict)), standing_marks(other)
    unpaired = [finding for finding in other.findings(verdict) if finding.pk in marks and finding.pk not in twins]
    remember_dropped(log, ours, dropped_from(verdict) + unpaired)
    return twins


def _retell_imported(journal: Journal, row: Evidence) -> None:
    store_imported(
        journal,
        {
            "kind": "imported",
            "session": row.session_id,
            "at": row.ts.timestamp(),
            "id": row.key.removeprefix(IMPORTED),
            "agent": row.source,
            "event": row.event,
            "reason": row.override_reason,
            "context": row.context.get("imported", row.context),
        },
    )


def _twins(log: SessionLog, kept: list[Finding], old_ones: list[Finding]) -> dict[int, int]:
    """A finding that is new to this project keeps the id that it had."""
    old_ones, twins = sorted(old_ones, key=lambda finding: finding.position), {}
    for old, twin in zip(old_ones, pair_with_stored(kept, reported_again(old_ones)), strict=True):
        if twin is None or old.pk is None:
            continue
        if twin.pk is None:
            twin.pk, log.restored[id(twin)] = old.pk, twin
        log.set(twin, stated_convergence=twin.stated_convergence or old.stated_convergence)
        twins[old.pk] = twin.pk
    return twins


def _copy(log: SessionLog, row: Evidence, twins: dict[int, int]) -> None:
    """Of two marks of one finding, the later stands."""
    event, context = row.event, row.context
    if event in (*MARK_EVENTS, UNDONE) and (finding_id := twins.get(context.get("finding"))):
        context = context | {"finding": finding_id}
        rival = standing_marks(log).get(finding_id)
        if rival and rival.ts > row.ts:
            event = UNDONE
        elif event != UNDONE:
            undo_marks(log, finding_id, context.get("by", ""))
    log.add(event, row.source, row.ts, row.key, override_reason=row.override_reason, context=context)
