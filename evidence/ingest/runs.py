"""Stores what is told of sessions and their runs, by our own records and by rows of the bash plugin."""

from evidence.agents import agent_key
from evidence.findings import STATUSES
from evidence.ingest import identity
from evidence.ingest.accounts import take_account, take_fates, take_reading, take_result
from evidence.ingest.batch import Batch
from evidence.ingest.identity import ids_of, known_run, session_of_run
from evidence.models import MARK_EVENTS, SEPARATED, Event, Run, Source
from evidence.models.log import checkout_label
from evidence.roles import renamed
from evidence.session_ids import NO_SESSION
from evidence.totals.runs import BASH_PLUGIN, COUNT_KEYS, IMPORTED, call_key
from evidence.totals.sessions import LoadedSession
from evidence.wire.fields import BadRecord, Record, as_datetime
from evidence.wire.records import (
    MAX_RESULTS,
    FatesRecord,
    ImportedRecord,
    ReadingRecord,
    Result,
    RunIds,
    RunRecord,
    SessionRecord,
    VerdictRecord,
)
from signals.base.fastjson import as_text

OLD_VERDICT = "verdict_outcome"


def store_session(batch: Batch, record: SessionRecord) -> None:
    at = as_datetime(record.at)
    session = batch.session(record.session, at)
    session.saw(at)
    row = session.row
    # The first word on it holds, whatever shell it is later resumed or imported in. A server at 0.1 took no note of
    # that word, nor of any run's job, so the worker may say it again.
    is_said_again = batch.from_hooks and not any(run.request and run.request["is_assigned"] for run in session.runs)
    if row.source == Source.LOCAL and (is_said_again or not (row.start_seen or row.end_ts or row.checkout)):
        row.source = record.source
    if record.checkout:
        row.checkout = checkout_label(batch.machine, record.checkout)
    row.receipt = record.receipt or row.receipt
    row.start_seen |= record.state == "started"
    if record.state == "ended":
        row.end_ts = max(at, row.end_ts or at)


def store_run(batch: Batch, record: RunRecord) -> None:
    ids, told = ids_of(record), _account(batch.spelled(record.agent), record)
    session = session_of_run(batch, record) if record.maybe_copied else batch.session(record.session, told.started_at)
    if session.row.start_seen and not record.maybe_copied:
        told.started_at = max(told.started_at, session.row.start_ts)  # a hook reckons it from the call's duration
    session.saw(told.started_at)
    run = identity.run_for_request(session, ids, told)
    if run.request and told.request and renamed(run.given_name, batch.roles) == told.given_name:
        told.request["agent"] = run.given_name  # so that roles which were joined can be parted
    take_account(run, told)
    batch.runs_by_key[call_key(run.tool_use_id, run.run_id)].append(run)


def store_verdict(batch: Batch, record: VerdictRecord) -> None:
    """A subagent's own report."""
    result = record.model_dump(include=set(Result.model_fields)) | {"agent": batch.spelled(record.agent)}
    session = session_of_run(batch, record)
    run = identity.run_for_result(session, ids_of(record), result["agent"], as_datetime(record.at))
    take_result(run, result)
    batch.reported.append(run)


def store_fates(batch: Batch, record: FatesRecord) -> None:
    _deliver_or_keep(session_of_run(batch, record), record.model_dump())


def store_reading(batch: Batch, record: ReadingRecord) -> None:
    """Its cost is shared by those of its runs that are stored. A fork's other runs never will be."""
    at = as_datetime(record.at)
    session = batch.session(record.session, at)
    paying = [read for read in record.runs if known_run(session, ids_of(read), at)] or record.runs
    for read in record.runs:
        share = record.cost_usd and record.cost_usd / len(paying) * (read in paying)
        told = {"kind": "reading", "id": record.id, "at": record.at, "model": record.model, "costs": {record.id: share}}
        _deliver_or_keep(session, read.model_dump() | told)


def deliver_early_records(session: LoadedSession) -> None:
    """To the runs that have arrived since."""
    session.row.early_records = [told for told in session.row.early_records if not _deliver(session, told)]


def store_imported(batch: Batch, record: ImportedRecord) -> None:
    """In events that count, a key of theirs must not pass for one of ours."""
    if not record.id or not record.event:
        raise BadRecord("an imported row needs an id and an event")
    at, key, event, context = as_datetime(record.at), IMPORTED + record.id, our_event(record.event), record.context
    session, told = batch.session(record.session, at), _imported_account(record)
    if event in (Event.DISPATCH, Event.VERDICT) and record.session not in NO_SESSION:
        run = identity.run_for_imported(session, event, key, told)
        run.imported = run.imported | {event: {"key": key, "context": context}}
        if event == Event.VERDICT:
            take_result(run, told.results[BASH_PLUGIN])
        elif run.request is None:
            take_account(run, told)
        return
    if any(row.key == key for row in session.log):
        return
    if event == Event.VERDICT:
        ours: Record = {"agent": record.agent, "verdict_status": told.results[BASH_PLUGIN]["status"]}
        context = ours | dict.fromkeys((*COUNT_KEYS, "convergence_avg", "detail_path")) | {"imported": context}
    elif event in (*MARK_EVENTS, SEPARATED):
        context = {"note": as_text(context.get("description")), "finding": None, "imported": context}
    session.add_event(event, record.agent, at, key, override_reason=record.reason, context=context)
    session.row.is_stale = True


def our_event(theirs: str) -> str:
    return Event.VERDICT.value if theirs == OLD_VERDICT else theirs


def _account(agent: str, record: RunRecord) -> Run:
    """Tokens that are not split by model were all spent on the run's own."""
    has_spend = record.usage or record.tokens or record.ended_at
    is_assigned = bool(record.reader or record.job)
    rank = [is_assigned, record.reader, record.saw_prompt, bool(record.job), bool(record.description), bool(has_spend)]
    request = {"agent": agent, "job": record.job, "workflow": record.workflow, "is_assigned": is_assigned, "rank": rank}
    same = {"subagent_type", "description", "model", "prompt_version", "branch", "folder"}
    return Run(
        **record.model_dump(include=same),
        request=request,
        started_at=as_datetime(record.at),
        ended_at=as_datetime(record.ended_at) if record.ended_at else None,
        was_cut_short=record.unfinished,
        is_guided=record.guided,
        usage=record.usage or ({record.model: record.tokens} if record.tokens else {}),
        reader=record.reader if has_spend else 0,
        excluded=None if record.excluded is None else sorted(map(agent_key, record.excluded)),
        adjusted=None if record.adjusted is None else sorted(map(agent_key, record.adjusted)),
    )


def _imported_account(record: ImportedRecord) -> Run:
    """As a request and as a result, both of which rank below any of ours."""
    status = as_text(record.context.get("status")).upper()
    result = Result(agent=record.agent, basis="report", written_at=record.at).model_dump()
    return Run(
        request={"agent": record.agent, "job": None, "workflow": "", "is_assigned": False, "rank": []},
        results={BASH_PLUGIN: result | {"basis": BASH_PLUGIN, "status": status if status in STATUSES else None}},
        started_at=as_datetime(record.at),
        subagent_type=as_text(record.context.get("subagent_type"))[:200],
        description=as_text(record.context.get("description"))[:500],
    )


def _deliver_or_keep(session: LoadedSession, told: Record) -> None:
    if not _deliver(session, told) and told not in session.row.early_records:
        session.row.early_records = [*session.row.early_records, told][-MAX_RESULTS:]


def _deliver(session: LoadedSession, told: Record) -> bool:
    """`told` is a `fates` record, or one run's part of a reading."""
    ids = ids_of(RunIds(tool_use_id=told["tool_use_id"], run_id=told["run_id"]))
    run = known_run(session, ids, as_datetime(told["at"]))
    if run and told["kind"] == "reading":
        take_reading(run, told)
    elif run:
        take_fates(run, [fate | {"at": told["at"], "reader": told["reader"]} for fate in told["findings"]])
    return run is not None
