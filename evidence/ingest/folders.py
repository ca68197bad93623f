"""Stores a folder of review output: decides which run, if any, each file is the output of."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import QuerySet

from evidence.agents import agent_key
from evidence.ingest.accounts import take_result
from evidence.ingest.batch import Batch
from evidence.ingest.identity import take_imported_result
from evidence.models import Event, Evidence, Run, Session
from evidence.totals.fates import pair_items
from evidence.totals.runs import standing_result
from evidence.totals.sessions import LoadedSession
from evidence.totals.uses import SILENCE
from evidence.wire.fields import BadRecord, as_datetime
from evidence.wire.records import Result, ReviewRecord

# File times come from a clock that lags the one that hooks read by up to a tick.
FILE_CLOCK_LAG = timedelta(milliseconds=10)
# How old a file may be when all that we saw of its session is the synthesis.
UNSEEN_START = timedelta(hours=1)

Place = Run | datetime  # a file's run, or when the run that it is to have began


def store_review(batch: Batch, record: ReviewRecord) -> None:
    by_hand, name = record.found_by == "hand", f"review:{record.id}"
    if not record.session and not by_hand:
        raise BadRecord("a review needs a session")
    if not record.results:
        return
    session = batch.session(record.session, as_datetime(record.at)) if record.session else _guess_session(batch, record)
    reworded = _reworded_runs(session, record) if by_hand else {}
    accounts: dict[tuple[str, int], list[Result]] = defaultdict(list)
    places: dict[tuple[str, int], Place] = {}
    for result in record.results:
        if place := _place_by_hand(session, result, reworded) if by_hand else _place(session, record, result):
            key = agent_key(result.agent), id(place) if isinstance(place, Run) else 0
            accounts[key].append(result)
            places.setdefault(key, place)
    for key, results in accounts.items():
        if not any(result.status or result.findings is not None or result.basis == "report" for result in results):
            continue
        if not isinstance(run := places[key], Run):
            # The same folder may have been told of before, though its files had other times.
            told_before = (other for other in session.runs_of(key[0]) if name in other.report_files.values())
            run = next(told_before, None) or session.add_run(run)
        take_imported_result(session, run, results[0].agent)
        for result in results:
            take_result(run, result.model_dump())
        run.report_files = dict.fromkeys(map(_stamp, results), name) | run.report_files
        batch.reported.append(run)


def _stamp(result: Result) -> str:
    return f"{result.detail_path}@{result.written_at:.6f}"


def _seen_runs(session: LoadedSession, agent: str) -> list[Run]:
    """Those that we know of from more than their files, the latest first."""
    seen = [run for run in session.runs_of(agent) if run.request or run.run_id or run.tool_use_id]
    return sorted(seen, key=lambda run: run.started_at)[::-1]


def _place(session: LoadedSession, record: ReviewRecord, result: Result) -> Place | None:
    agent, written = result.agent, as_datetime(result.written_at)
    if runs := _seen_runs(session, agent):
        run = next((run for run in runs if run.started_at <= written + FILE_CLOCK_LAG), None)
        if run is None:
            return None
        is_meant = record.named and not _was_read(run, result)
        is_its_turn = written - run.started_at < SILENCE and not _ran_elsewhere(session, agent, run.started_at, written)
        return run if is_meant or is_its_turn else None
    start = session.row.start_ts - (FILE_CLOCK_LAG if session.row.start_seen else UNSEEN_START)
    if record.found_by == "sweep" or written < max(start, as_datetime(record.at) - SILENCE):
        return None
    return None if _ran_elsewhere(session, agent, start, written) else _read_before(session, result) or written


def _was_read(run: Run, result: Result) -> bool:
    """If so, and the file has changed, another session's review may have used the same folder since."""
    return any(stamp.rpartition("@")[0] == result.detail_path for stamp in run.report_files)


def _read_before(session: LoadedSession, result: Result) -> Run | None:
    """An unchanged file is the same result, whichever synthesis reads it."""
    return next((run for run in session.runs_of(result.agent) if _stamp(result) in run.report_files), None)


def _ran_elsewhere(session: LoadedSession, agent: str, after: datetime, before: datetime) -> bool:
    """Sessions in one checkout share its default folders, so a file belongs to the last run before it."""
    rows = _logged(session.row.project_id, Event.DISPATCH, agent, after, before)
    others = set(rows.values_list("session_id", flat=True)) - {session.row.session_id}
    return session.row.checkout in Session.objects.filter(session_id__in=others).values_list("checkout", flat=True)


def _logged(project_id: int, event: str, agent: str, after: datetime, before: datetime) -> QuerySet[Evidence]:
    """The log knows a run by the name that it was reported under."""
    rows = Evidence.objects.filter(project_id=project_id, agent=agent_key(agent), event=event)
    return rows.filter(ts__gt=after, ts__lte=before).order_by("ts")


def _place_by_hand(session: LoadedSession, result: Result, reworded: dict[str, Run]) -> Place:
    """A person has said that the file belongs here, so its time only chooses between runs."""
    written = as_datetime(result.written_at)
    if runs := _seen_runs(session, result.agent):
        return next((run for run in runs if run.started_at <= written + FILE_CLOCK_LAG), runs[0])
    known = _read_before(session, result) or reworded.get(agent_key(result.agent))
    return known or max(written, session.row.start_ts)


def _reworded_runs(session: LoadedSession, record: ReviewRecord) -> dict[str, Run]:
    """By agent, the runs whose files these are in other words. None, if the folder now holds another review.

    It is the same review if the old and the new reports have at least half their findings in common.
    """
    runs, common, either, is_alike = {}, 0, 0, True
    for result in record.results:
        read = [run for run in session.runs_of(result.agent) if _was_read(run, result)]
        run = max(read, key=lambda run: run.started_at, default=None)
        if run is None or (stored := standing_result(run)) is None:
            continue
        runs[agent_key(result.agent)] = run
        if result.findings is not None:
            old, new = stored["findings"] or [], result.model_dump()["findings"]
            common += 2 * sum(index is not None for index in pair_items(old, new))
            either += len(old) + len(new)
        # Reports with no findings can be told apart only by when they were written.
        is_alike &= abs(result.written_at - stored["written_at"]) < SILENCE.total_seconds()
    return runs if (2 * common >= either if either else is_alike) else {}


def _guess_session(batch: Batch, record: ReviewRecord) -> LoadedSession:
    """The session that the files were read in before, or whose run they follow; else one of their own."""
    own_id, written = f"review-{record.id}", as_datetime(max(result.written_at for result in record.results))
    if not Session.objects.filter(session_id=own_id, project=batch.project).exists():
        for result in record.results:
            if run := _run_of_file(batch, result):
                return batch.session(run.session_id, run.started_at)
        for result in record.results:
            runs = Run.objects.filter(project=batch.project, agent=agent_key(result.agent))
            last = runs.filter(detail_path=result.detail_path).order_by("started_at").last()
            if last and _reworded_runs(session := batch.session(last.session_id, last.started_at), record):
                return session
    session = batch.session(own_id, written)
    session.row.end_ts = session.row.end_ts or written
    return session


def _run_of_file(batch: Batch, result: Result) -> Run | None:
    """One that has read it, else the last before it, unless that has its reports in another folder."""
    written, stamp = as_datetime(result.written_at), _stamp(result)
    around = result.agent, written - SILENCE, written + FILE_CLOCK_LAG
    for run in Run.objects.filter(verdict__in=_logged(batch.project.pk, Event.VERDICT, *around)):
        if stamp in run.report_files:
            return run
    dispatched = Run.objects.filter(dispatch__in=_logged(batch.project.pk, Event.DISPATCH, *around))
    last = dispatched.order_by("started_at").last()
    folders = {known.rpartition("/")[0] for known in last.report_files} if last else ()
    return last if not folders or stamp.rpartition("/")[0] in folders else None
