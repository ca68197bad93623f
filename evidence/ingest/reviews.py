"""Stores a folder of review output: decides which run, if any, each file is the output of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import QuerySet

from evidence.agents import agent_key
from evidence.ingest.findings import pair_with_stored
from evidence.ingest.journal import Journal
from evidence.ingest.verdicts import offer_results, open_verdict
from evidence.models import Event, Evidence, Run, Session
from evidence.totals.session_log import SessionLog
from evidence.totals.uses import SILENCE
from evidence.wire.fields import BadRecord, as_datetime
from evidence.wire.kinds import Result, ReviewRecord

# File times come from a clock that lags the one that hooks read by up to a tick.
FILE_CLOCK_LAG = timedelta(milliseconds=10)
# How old a file may be when all that we saw of its session is the synthesis.
UNSEEN_START = timedelta(hours=1)
NO_RUN = "review:"  # how the log names a run that is known only from its file

Place = Run | datetime  # a file's run, or when the run that it is to have began


def store_review(journal: Journal, record: ReviewRecord) -> None:
    by_hand = record["found_by"] == "hand"
    if not record["session"] and not by_hand:
        raise BadRecord("a review needs a session")
    if not record["results"]:
        return
    if record["session"]:
        log = journal.log(record["session"], as_datetime(record["at"]))
    else:
        log = _guess_log(journal, record)
    reworded = _reworded_runs(log, record) if by_hand else {}
    accounts: dict[tuple[str, int], list[Result]] = defaultdict(list)
    places: dict[tuple[str, int], Place] = {}
    for result in record["results"]:
        if place := _place_by_hand(log, record, result, reworded) if by_hand else _place(log, record, result):
            key = agent_key(result["agent"]), id(place) if isinstance(place, Run) else 0
            accounts[key].append(result)
            places.setdefault(key, place)
    for key, results in accounts.items():
        if any(result["status"] or result["findings"] is not None or result["basis"] == "report" for result in results):
            place = places[key]
            run = place if isinstance(place, Run) else _run_of_review(log, record, key[0]) or log.add_run(place)
            verdict = open_verdict(log, run, results[0]["agent"], NO_RUN + record["id"])
            offer_results(journal, log, run, results)
            log.set_context(verdict, files=sorted({*_files(run), *map(_stamp, results)}))


def _stamp(result: Result) -> str:
    return f"{result['detail_path']}@{result['written_at']:.6f}"


def _files(run: Run) -> list[str]:
    """The stamps of the files that were read for it."""
    return list(run.verdict.context.get("files", [])) if run.verdict else []


def _start(run: Run) -> datetime:
    return run.first_row.ts


def _seen_runs(log: SessionLog, agent: str) -> list[Run]:
    """Those that we know of from more than their files, in order."""
    return sorted((run for run in log.runs_of(agent) if run.dispatch or run.run_id or run.tool_use_id), key=_start)


def _place(log: SessionLog, record: ReviewRecord, result: Result) -> Place | None:
    agent, written = result["agent"], as_datetime(result["written_at"])
    if runs := _seen_runs(log, agent):
        run = next((run for run in reversed(runs) if _start(run) <= written + FILE_CLOCK_LAG), None)
        if run is None:
            return None
        is_meant = record["named"] and not _was_read(run, result)
        is_its_turn = written - _start(run) < SILENCE and not _ran_elsewhere(log, agent, _start(run), written)
        return run if is_meant or is_its_turn else None
    start = log.session.start_ts - (FILE_CLOCK_LAG if log.session.start_seen else UNSEEN_START)
    if record["found_by"] == "sweep" or written < max(start, as_datetime(record["at"]) - SILENCE):
        return None
    return None if _ran_elsewhere(log, agent, start, written) else _read_before(log, result) or written


def _was_read(run: Run, result: Result) -> bool:
    """If so, and the file has changed, another session's review may have used the same folder since."""
    return any(stamp.rpartition("@")[0] == result["detail_path"] for stamp in _files(run))


def _read_before(log: SessionLog, result: Result) -> Run | None:
    """An unchanged file is the same result, whichever synthesis reads it."""
    return next((run for run in log.runs_of(result["agent"]) if _stamp(result) in _files(run)), None)


def _run_of_review(log: SessionLog, record: ReviewRecord, agent: str) -> Run | None:
    """The same folder was told of before, though its files had other times."""
    name = NO_RUN + record["id"]
    return next((run for run in log.runs_of(agent) if run.verdict and run.verdict.run_id == name), None)


def _ran_elsewhere(log: SessionLog, agent: str, after: datetime, before: datetime) -> bool:
    """Sessions in one checkout share its default folders, so a file belongs to the last run before it."""
    others = set(_dispatches(log.session.project_id, agent, after, before).values_list("session_id", flat=True))
    others.discard(log.session.session_id)
    checkouts = Session.objects.filter(session_id__in=others).values_list("checkout", flat=True)
    return log.session.checkout in checkouts


def _dispatches(project_id: int, agent: str, after: datetime, before: datetime) -> QuerySet[Evidence]:
    rows = Evidence.objects.filter(project_id=project_id, agent=agent_key(agent), event=Event.DISPATCH)
    return rows.filter(ts__gt=after, ts__lte=before)


def _place_by_hand(log: SessionLog, record: ReviewRecord, result: Result, reworded: dict[str, Run]) -> Place:
    """A person has said that the file belongs here, so its time only chooses between runs."""
    written = as_datetime(result["written_at"])
    if runs := _seen_runs(log, result["agent"]):
        return next((run for run in reversed(runs) if _start(run) <= written + FILE_CLOCK_LAG), runs[-1])
    known = _read_before(log, result) or reworded.get(agent_key(result["agent"]))
    return known or max(written, log.session.start_ts)


def _reworded_runs(log: SessionLog, record: ReviewRecord) -> dict[str, Run]:
    """By agent, the runs whose files these are in other words. None, if the folder now holds another review.

    It is the same review if the old and the new reports have at least half their findings in common.
    """
    runs, common, either, is_alike = {}, 0, 0, True
    for result in record["results"]:
        run = max((run for run in log.runs_of(result["agent"]) if _was_read(run, result)), key=_start, default=None)
        if run is None or run.verdict is None:
            continue
        runs[agent_key(result["agent"])] = run
        if result["findings"] is not None:
            stored = log.findings(run.verdict)
            common += 2 * sum(twin is not None for twin in pair_with_stored(stored, result["findings"]))
            either += len(stored) + len(result["findings"])
        # Reports with no findings can be told apart only by when they were written.
        is_alike &= abs(result["written_at"] - run.verdict.context["written_at"]) < SILENCE.total_seconds()
    return runs if (2 * common >= either if either else is_alike) else {}


def _guess_log(journal: Journal, record: ReviewRecord) -> SessionLog:
    """The session that the files were read in before, or whose run they follow; else one of their own."""
    own_id = f"review-{record['id']}"
    written = as_datetime(max(result["written_at"] for result in record["results"]))
    if not Session.objects.filter(session_id=own_id, project=journal.project).exists():
        for result in record["results"]:
            if log := _log_that_read(journal, result) or _log_of_run(journal, result):
                return log
        for log in _logs_that_read_the_paths(journal, record):
            if _reworded_runs(log, record):
                return log
    log = journal.log(own_id, written)
    log.set(log.session, end_ts=log.session.end_ts or written)
    return log


def _log_that_read(journal: Journal, result: Result) -> SessionLog | None:
    """A verdict with no dispatch has the time of its file."""
    written = as_datetime(result["written_at"])
    rows = Evidence.objects.filter(project=journal.project, agent=agent_key(result["agent"]), event=Event.VERDICT)
    near = rows.filter(ts__range=(written - SILENCE, written + FILE_CLOCK_LAG))
    found = (row for row in near if _stamp(result) in row.context.get("files", []))
    return next((journal.log(row.session_id, row.ts) for row in found), None)


def _log_of_run(journal: Journal, result: Result) -> SessionLog | None:
    written = as_datetime(result["written_at"])
    dispatches = _dispatches(journal.project.pk, result["agent"], written - SILENCE, written + FILE_CLOCK_LAG)
    if (row := dispatches.order_by("ts").last()) is None:
        return None
    log = journal.log(row.session_id, row.ts)
    folders = {stamp.rpartition("/")[0] for run in log.runs if run.dispatch == row for stamp in _files(run)}
    return log if not folders or _stamp(result).rpartition("/")[0] in folders else None


def _logs_that_read_the_paths(journal: Journal, record: ReviewRecord) -> Iterator[SessionLog]:
    for result in record["results"]:
        runs = Run.objects.filter(project=journal.project, agent=agent_key(result["agent"]))
        if last := runs.filter(detail_path=result["detail_path"]).order_by("started_at").last():
            yield journal.log(last.session_id, last.started_at)
