"""Stores sessions and runs."""

from __future__ import annotations

from datetime import datetime

from evidence.agents import agent_key
from evidence.ingest.accounts import account_of, knows_role_better, merge_accounts
from evidence.ingest.fates import keep_fates
from evidence.ingest.identity import (
    CALL,
    NO_TOOL_USE,
    SAME_START,
    ids_of,
    is_imported,
    is_other_turn,
    log_of_run,
    nearest_run,
    turn_at,
)
from evidence.ingest.journal import Journal
from evidence.ingest.verdicts import align_verdict, retell_verdict
from evidence.models import Event, Run, Source
from evidence.totals.session_log import SessionLog, goes_by
from evidence.totals.uses import SILENCE
from evidence.wire.fields import BadRecord, Record, as_datetime
from evidence.wire.kinds import RunRecord, SessionRecord


def store_session(journal: Journal, record: SessionRecord) -> None:
    at = as_datetime(record["at"])
    log = journal.log(record["session"], at)
    log.saw(at)
    if record["checkout"]:
        log.set(log.session, checkout=checkout_label(journal.machine, record["checkout"]))
    if receipt := record.get("receipt"):
        log.set(log.session, receipt=receipt)
    if record.get("source") == Source.CI:  # for good: a later import elsewhere cannot know where it ran
        log.set(log.session, source=Source.CI.value)
    if record["state"] == "started":
        log.set(log.session, start_seen=True)
    elif record["state"] == "ended":
        log.set(log.session, end_ts=max(at, log.session.end_ts or at))


def checkout_label(machine: str, path: str) -> str:
    return f"{machine}:{path}" if machine else path


def store_run(journal: Journal, record: RunRecord) -> None:
    if not any(ids_of(record)):
        raise BadRecord("a run needs a tool_use_id or a run_id")
    at = as_datetime(record["at"])
    log = journal.log(record["session"], at)
    if log.session.start_seen and not record["maybe_copied"]:
        at = max(at, log.session.start_ts)  # a hook reckons the start from the call's duration
    if record["maybe_copied"]:
        log = log_of_run(journal, log, record)
    take_account(journal, log, *ids_of(record), journal.spelled(record["agent"]), at, account_of(record))


def take_account(
    journal: Journal, log: SessionLog, tool_use_id: str, run_id: str, agent: str, at: datetime, account: Record
) -> Run:
    """Find or add the run, and merge one account of it into its dispatch."""
    run = _known_run(journal, log, tool_use_id, run_id, at, account)
    run = run or _unclaimed_run(log, run_id, agent, at, account) or log.add_run(at)
    log.identify(run, tool_use_id, run_id)
    key = CALL + run.tool_use_id if run.tool_use_id else NO_TOOL_USE + run.run_id
    row = run.dispatch
    if row is None:
        row = log.add(Event.DISPATCH.value, agent, at, log.free_key(key), run_id=run.run_id, context=account)
        log.set(run, dispatch=row)
        journal.by_key[key].append(row)
    else:
        if is_imported(row):
            log.set_context(row, imported_as=row.key)
        if is_imported(row) or (run.tool_use_id and row.key.startswith(NO_TOOL_USE)):
            log.rekey(row, log.free_key(key))
        if "standing" in account and knows_role_better(account, row.context):
            log.set(row, source=agent, agent=agent_key(agent))
        log.set(row, ts=min(row.ts, at), run_id=run.run_id, context=merge_accounts(row.context, account))
        log.saw(row.ts)
    align_verdict(log, run)
    return run


def _known_run(
    journal: Journal, log: SessionLog, tool_use_id: str, run_id: str, at: datetime, account: Record
) -> Run | None:
    """The subagent's id joins two accounts of a run, where one of them lacks the id of the call that started it."""
    ended = as_datetime(account["ended_at"]) if "ended_at" in account else None
    if not tool_use_id:
        turn = turn_at(log, run_id, at)
        return None if turn is None or is_other_turn(turn, at, ended) else turn
    by_call = log.by_call.get(tool_use_id)
    if by_call and by_call.dispatch and by_call.run_id:
        return by_call
    turns = [run for run in log.turns.get(run_id, ()) if not run.tool_use_id and not is_other_turn(run, at, ended)]
    turn = nearest_run([run for run in turns if run.dispatch] or turns, at)
    if by_call and turn:
        return _join(journal, log, by_call, turn)
    return by_call or turn


def _unclaimed_run(log: SessionLog, run_id: str, agent: str, at: datetime, account: Record) -> Run | None:
    """One that is known only from the bash plugin or from its report, and so has no id in common with the account."""
    candidates = []
    for run in log.runs:
        if run.tool_use_id or (run_id and run.run_id):
            continue
        first = run.first_row
        is_unclaimed = is_imported(first) or (not run.dispatch and -SAME_START <= first.ts - at < SILENCE)
        if is_unclaimed and (goes_by(run, agent) or goes_by(run, account["subagent_type"] or agent)):
            candidates.append(run)
    return nearest_run(candidates, at, account["description"])


def _join(journal: Journal, log: SessionLog, kept: Run, other: Run) -> Run:
    """An account with both ids has shown two stored runs to be one."""
    log.remove_run(other)
    log.identify(kept, other.tool_use_id, other.run_id)
    keep_fates(log, kept, other.seen_fates)
    if kept.dispatch and other.dispatch:
        context = merge_accounts(other.dispatch.context, kept.dispatch.context)
        log.set(kept.dispatch, ts=min(kept.dispatch.ts, other.dispatch.ts), context=context)
        log.remove_row(other.dispatch)
    elif other.dispatch:
        log.set(kept, dispatch=other.dispatch)
    if kept.verdict and other.verdict:
        retell_verdict(journal, log, kept, log, other.verdict)
        log.remove_row(other.verdict)
    elif other.verdict:
        log.set(kept, verdict=other.verdict)
    return kept
