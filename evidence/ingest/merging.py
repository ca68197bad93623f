"""Moves one project's evidence to another, with the totals that it would have had if it had received all of it."""

from __future__ import annotations

from dataclasses import asdict
from datetime import UTC, datetime, time

from evidence.db.bulk import chunks
from evidence.ingest.corrections import UNDONE, undo_correction
from evidence.ingest.imported import store_imported
from evidence.ingest.journal import Journal
from evidence.ingest.runs import IMPORTED, NO_TOOL_USE, store_run
from evidence.ingest.verdicts import take_results, verdict_of
from evidence.models import DAY_COUNTS, AgentDay, Event, Evidence, Finding, Project, Session, Use
from evidence.reports import same_finding
from evidence.totals.agent_days import DayChanges
from evidence.totals.session_log import SessionLog
from evidence.totals.tallies import as_reported, has_findings
from evidence.totals.uses import RUN_EVENTS
from evidence.wire.fields import Record
from evidence.wire.records import TOKEN_KINDS


def move_evidence(source: Project, into: Project) -> None:
    """Call it inside a transaction that holds both projects' locks."""
    days = _totals_of(source)
    ours = Session.objects.filter(project=into).values("session_id")
    shared = list(Session.objects.filter(project=source, session_id__in=ours).values_list("session_id", "start_ts"))
    for some in chunks(shared):
        theirs = Journal(source)
        theirs.load(dict(some))
        _join_sessions(Journal(into), list(theirs.logs.values()))
        for use in (use for log in theirs.logs.values() for use in log.uses):
            days.subtract(use)
        for model in (Session, Evidence, Use):
            model._default_manager.filter(project=source, session_id__in=list(theirs.logs)).delete()
    days.save(into)
    AgentDay.objects.filter(project=source).delete()
    for table in (Session, Evidence, Finding, Use):
        table._default_manager.filter(project=source).update(project=into)


def _totals_of(project: Project) -> DayChanges:
    days = DayChanges()
    for row in AgentDay.objects.filter(project=project).iterator():
        tally = {name: getattr(row, name) for name in DAY_COUNTS}
        days.add(Use(started_at=datetime.combine(row.day, time(), UTC), tallies={row.agent: tally}))
        days.names[row.agent] = row.name
    return days


def _join_sessions(journal: Journal, others: list[SessionLog]) -> None:
    """Both projects may hold an account of one run, so these rows go the way of any second account."""
    starts = {other.session.session_id: other.session.start_ts for other in others}
    journal.load(starts)
    twins: dict[int, Finding] = {}
    for other in others:
        log = journal.logs[other.session.session_id]
        _join_times(log, other.session)
        for row in sorted(other.rows, key=lambda row: row.event != Event.DISPATCH):
            if row.event in RUN_EVENTS:
                twins |= _retell(journal, log, row, other.findings(row))
    journal.save()  # new findings get the ids that their corrections need
    journal.load(starts)
    for row in (row for other in others for row in other.rows if row.event not in RUN_EVENTS):
        _copy(journal, row, twins)
    journal.save()


def _join_times(log: SessionLog, other: Session) -> None:
    session = log.session
    log.saw(other.start_ts)
    log.set(
        session,
        end_ts=max(filter(None, (session.end_ts, other.end_ts)), default=None),
        start_seen=session.start_seen or other.start_seen,
        checkout=session.checkout or other.checkout,
    )


def _retell(journal: Journal, log: SessionLog, row: Evidence, findings: list[Finding]) -> dict[int, Finding]:
    """Returns the finding that now stands for each of the row's, by the old one's id."""
    told = {"session": row.session_id, "at": row.ts.timestamp(), "agent": row.source}
    if row.key.startswith(IMPORTED):
        original = {"id": row.key.removeprefix(IMPORTED), "context": row.context.get("imported", row.context)}
        store_imported(journal, told | original | {"event": row.event, "reason": row.override_reason})
    elif row.event == Event.DISPATCH:
        store_run(journal, told | _run_fields(row))
    else:
        verdict = verdict_of(log, row.source, row.run_id, row.ts)
        take_results(journal, log, verdict, [_result_fields(row, findings)])
        if files := row.context.get("files"):
            log.set_context(verdict, files=sorted({*verdict.context.get("files", []), *files}))
        return _twins(log, log.findings(verdict), findings)
    return {}


def _twins(log: SessionLog, kept: list[Finding], old_ones: list[Finding]) -> dict[int, Finding]:
    free, twins = list(kept), {}
    for old in old_ones:
        alike = (finding for finding in free if same_finding(as_reported(finding), as_reported(old)))
        if twin := next((finding for finding in free if finding.title == old.title), None) or next(alike, None):
            twins[old.pk], free = twin, [finding for finding in free if finding is not twin]
            log.set(twin, stated_convergence=twin.stated_convergence or old.stated_convergence)
    return twins


def _run_fields(row: Evidence) -> Record:
    context = row.context
    return {
        "tool_use_id": "" if row.key.startswith(NO_TOOL_USE) else row.key.partition(":")[2],
        "run_id": row.run_id,
        "tokens": context if all(kind in context for kind in TOKEN_KINDS) else None,
        "maybe_copied": False,
        **{name: context.get(name) for name in ("subagent_type", "description", "model", "ended_at", "excluded")},
    }


def _result_fields(row: Evidence, findings: list[Finding]) -> Record:
    reported = [asdict(as_reported(finding)) | {"convergence": finding.stated_convergence} for finding in findings]
    return {
        "status": row.context["verdict_status"],
        "findings": reported if has_findings(row.context) else None,
        "count": row.context["finding_count"] if row.context.get("count_only") else None,
        **{name: row.context[name] for name in ("basis", "written_at", "summary", "detail_path")},
    }


def _copy(journal: Journal, row: Evidence, twins: dict[int, Finding]) -> None:
    """Of two corrections of one finding, the later stands."""
    log, event, context = journal.logs[row.session_id], row.event, row.context
    if row.key in log.by_key:
        return
    if event in (Event.CORRECTION, UNDONE) and context.get("finding"):
        finding = twins.get(context["finding"])
        context = context | {"finding": finding.pk if finding else None}
        if finding and event == Event.CORRECTION:
            rivals = (
                r for r in log.of(event, row.agent) if r.event == event and r.context.get("finding") == finding.pk
            )
            if any(rival.ts > row.ts for rival in rivals):
                event = UNDONE
            else:
                undo_correction(journal, finding, context.get("by", ""))
    log.add(event, row.source, row.ts, row.key, override_reason=row.override_reason, context=context)
