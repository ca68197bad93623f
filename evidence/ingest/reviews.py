"""Stores a folder of review output: decides which run, if any, each file is the output of."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import QuerySet

from evidence.agents import agent_key
from evidence.ingest.journal import Journal
from evidence.ingest.verdicts import take_results, verdict_of
from evidence.models import Event, Evidence, Session
from evidence.totals.session_log import SessionLog, run_name
from evidence.totals.uses import SILENCE
from evidence.wire.fields import BadRecord, Record, as_datetime

# File times come from a clock that lags the one that hooks read by up to a tick.
FILE_CLOCK_LAG = timedelta(milliseconds=10)
# How old a file may be when all that we saw of its session is the synthesis.
UNSEEN_START = timedelta(hours=1)
NO_RUN = "review:"

Run = tuple[datetime, str]  # its start, and its name


def store_review(journal: Journal, record: Record) -> None:
    by_hand = record["found_by"] == "hand"
    if not record["session"] and not by_hand:
        raise BadRecord("a review needs a session")
    if not record["results"]:
        return
    log = (
        journal.log(record["session"], as_datetime(record["at"])) if record["session"] else _guess_log(journal, record)
    )
    accounts: dict[tuple[str, Run], list[Record]] = defaultdict(list)
    for result in record["results"]:
        if run := _run_for_hand(log, record, result) if by_hand else _run_for(log, record, result):
            accounts[agent_key(result["agent"]), run].append(result)
    for (_, (started, name)), results in accounts.items():
        if any(result["status"] or result["findings"] is not None or result["basis"] == "report" for result in results):
            verdict = verdict_of(log, results[0]["agent"], name, started)
            take_results(journal, log, verdict, results)
            log.set_context(verdict, files=sorted({*verdict.context.get("files", []), *map(_stamp, results)}))


def _stamp(result: Record) -> str:
    return f"{result['detail_path']}@{result['written_at']:.6f}"


def _runs(log: SessionLog, agent: str) -> list[Run]:
    """A general-purpose subagent that wrote this agent's report has left a verdict, and no dispatch under this name."""
    runs = {row.run_id: row.ts for row in log.verdicts(agent) if row.run_id and not row.run_id.startswith(NO_RUN)}
    runs |= {run_name(row): row.ts for row in log.dispatches(agent)}
    return sorted((started, name) for name, started in runs.items())


def _run_for(log: SessionLog, record: Record, result: Record) -> Run | None:
    written = as_datetime(result["written_at"])
    if runs := _runs(log, result["agent"]):
        run = next((run for run in reversed(runs) if run[0] <= written + FILE_CLOCK_LAG), None)
        is_meant = run and record["named"] and not _was_read(log, run, result)
        return run if run and (is_meant or _is_still_its_turn(log, result["agent"], run[0], written)) else None
    start = log.session.start_ts - (FILE_CLOCK_LAG if log.session.start_seen else UNSEEN_START)
    if record["found_by"] == "sweep" or written < max(start, as_datetime(record["at"]) - SILENCE):
        return None
    return _read_before(log, result) or (written, NO_RUN + record["id"]) if _is_unclaimed(log, result, start) else None


def _was_read(log: SessionLog, run: Run, result: Record) -> bool:
    """If so, and the file has changed, another session's review may have used the same folder since."""
    own = (row for row in log.verdicts(result["agent"]) if row.run_id == run[1])
    return any(stamp.startswith(f"{result['detail_path']}@") for row in own for stamp in row.context.get("files", []))


def _read_before(log: SessionLog, result: Record) -> Run | None:
    """An unchanged file is the same result, whichever synthesis reads it."""
    stamp = _stamp(result)
    found = (row for row in log.verdicts(result["agent"]) if stamp in row.context.get("files", []))
    return next(((row.ts, row.run_id) for row in found), None)


def _is_unclaimed(log: SessionLog, result: Record, start: datetime) -> bool:
    return not _ran_elsewhere(log, result["agent"], start, as_datetime(result["written_at"]))


def _is_still_its_turn(log: SessionLog, agent: str, started: datetime, written: datetime) -> bool:
    return written - started < SILENCE and not _ran_elsewhere(log, agent, started, written)


def _ran_elsewhere(log: SessionLog, agent: str, after: datetime, before: datetime) -> bool:
    """Sessions in one checkout share its default folders, so a file belongs to the last run before it."""
    others = set(_dispatches(log.session.project_id, agent, after, before).values_list("session_id", flat=True))
    others.discard(log.session.session_id)
    checkouts = Session.objects.filter(session_id__in=others).values_list("checkout", flat=True)
    return log.session.checkout in checkouts


def _dispatches(project_id: int, agent: str, after: datetime, before: datetime) -> QuerySet[Evidence]:
    rows = Evidence.objects.filter(project_id=project_id, agent=agent_key(agent), event=Event.DISPATCH)
    return rows.filter(ts__gt=after, ts__lte=before)


def _run_for_hand(log: SessionLog, record: Record, result: Record) -> Run:
    """A person has said that the file belongs here, so its time only chooses between runs."""
    written, runs = as_datetime(result["written_at"]), _runs(log, result["agent"])
    earlier = [run for run in runs if run[0] <= written + FILE_CLOCK_LAG]
    started = max(written, log.session.start_ts)
    own = earlier[-1] if earlier else runs[-1] if runs else (started, NO_RUN + record["id"])
    return own if runs else _read_before(log, result) or _same_review(log, result["agent"], own)


def _same_review(log: SessionLog, agent: str, run: Run) -> Run:
    return next(((row.ts, row.run_id) for row in log.verdicts(agent) if row.run_id == run[1]), run)


def _guess_log(journal: Journal, record: Record) -> SessionLog:
    """The session that the files were read in before, or whose run they follow; else one of their own."""
    own_id = f"review-{record['id']}"
    written = as_datetime(max(result["written_at"] for result in record["results"]))
    if not Session.objects.filter(session_id=own_id, project=journal.project).exists():
        for result in record["results"]:
            if log := _log_that_read(journal, result) or _log_of_run(journal, result):
                return log
    log = journal.log(own_id, written)
    log.set(log.session, end_ts=log.session.end_ts or written)
    return log


def _log_that_read(journal: Journal, result: Record) -> SessionLog | None:
    """A verdict with no dispatch has the time of its file."""
    written = as_datetime(result["written_at"])
    rows = Evidence.objects.filter(project=journal.project, agent=agent_key(result["agent"]), event=Event.VERDICT)
    near = rows.filter(ts__range=(written - SILENCE, written + FILE_CLOCK_LAG))
    found = (row for row in near if _stamp(result) in row.context.get("files", []))
    return next((journal.log(row.session_id, row.ts) for row in found), None)


def _log_of_run(journal: Journal, result: Record) -> SessionLog | None:
    written = as_datetime(result["written_at"])
    run = (
        _dispatches(journal.project.pk, result["agent"], written - SILENCE, written + FILE_CLOCK_LAG)
        .order_by("ts")
        .last()
    )
    if run is None:
        return None
    log = journal.log(run.session_id, run.ts)
    read = [
        stamp
        for row in log.verdicts(run.agent)
        if row.run_id == run_name(run)
        for stamp in row.context.get("files", [])
    ]
    folders = {stamp.rpartition("/")[0] for stamp in read}
    return log if not read or _stamp(result).rpartition("/")[0] in folders else None
