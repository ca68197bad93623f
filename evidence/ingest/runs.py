"""Stores sessions and dispatches. Hooks, transcripts and the bash plugin may each tell of the same run."""

from __future__ import annotations

from datetime import datetime, timedelta

from evidence.agents import agent_key
from evidence.ingest.journal import Journal
from evidence.models import Event, Evidence
from evidence.totals.session_log import SessionLog, run_name
from evidence.totals.uses import SILENCE
from evidence.wire.fields import BadRecord, Record, as_datetime
from evidence.wire.records import TOKEN_KINDS

IMPORTED = "imported:"
NO_TOOL_USE = "agent:"
SAME_START = timedelta(seconds=5)


def store_session(journal: Journal, record: Record) -> None:
    at = as_datetime(record["at"])
    log = journal.log(record["session"], at)
    log.saw(at)
    if record["checkout"]:
        log.set(log.session, checkout=checkout_label(journal.machine, record["checkout"]))
    if record["state"] == "started":
        log.set(log.session, start_seen=True)
    elif record["state"] == "ended":
        log.set(log.session, end_ts=max(at, log.session.end_ts or at))


def checkout_label(machine: str, path: str) -> str:
    return f"{machine}:{path}" if machine else path


def run_key(record: Record) -> str:
    return f"run:{record['tool_use_id']}" if record["tool_use_id"] else NO_TOOL_USE + record["run_id"]


def store_run(journal: Journal, record: Record) -> None:
    if not record["tool_use_id"] and not record["run_id"]:
        raise BadRecord("a run needs a tool_use_id or a run_id")
    at, key = as_datetime(record["at"]), run_key(record)
    log = journal.log(record["session"], at)
    if log.session.start_seen and not record["maybe_copied"]:
        at = max(at, log.session.start_ts)  # a hook reckons the start from the call's duration
    if record["maybe_copied"]:
        log = log_of_run(journal, log, record)
    row = log.by_key.get(key) or _same_run(log, record) or _adopt_imported(log, record, key)
    if row is None:
        row = log.add(Event.DISPATCH.value, record["agent"], at, key)
        journal.by_key[key].append(row)
    _update_run(log, row, record, key, at)


def log_of_run(journal: Journal, log: SessionLog, record: Record) -> SessionLog:
    """A forked session's transcript repeats the runs of the session that it came from, which keeps them."""
    key = run_key(record)
    original = next((row for row in journal.by_key[key] if _is_copied_from(row, record)), None)
    return log if key in log.by_key or original is None else journal.log(original.session_id, original.ts)


def _is_copied_from(row: Evidence, record: Record) -> bool:
    """Only a run's own transcript gives its start. The call may come long before, if it waits for permission."""
    leeway = SAME_START if record.get("tokens") and TOKEN_KINDS[0] in row.context else SILENCE
    has_other_id = row.run_id and record["run_id"] not in ("", row.run_id, row.key)
    is_near = abs(row.ts - as_datetime(record["at"])) < leeway
    return row.agent == agent_key(record["agent"]) and not has_other_id and is_near


def nearest(rows: list[Evidence], at: datetime, description: object) -> Evidence | None:
    """The row most likely to be the same run: one with the same description, then the closest in time."""
    return min(rows, key=lambda row: (row.context.get("description") != description, abs(row.ts - at)), default=None)


def _same_run(log: SessionLog, record: Record) -> Evidence | None:
    """A subagent's id joins two accounts of it, where one of them lacks the id of the call that started it."""
    if record["tool_use_id"]:
        row = log.by_key.get(NO_TOOL_USE + record["run_id"])
        return row if row and row.key.startswith(NO_TOOL_USE) else None
    return next((row for row in log.dispatches(record["agent"]) if row.run_id == record["run_id"]), None)


def _adopt_imported(log: SessionLog, record: Record, key: str) -> Evidence | None:
    unclaimed = [row for row in log.dispatches(record["agent"]) if row.key.startswith(IMPORTED)]
    if row := nearest(unclaimed, as_datetime(record["at"]), record["description"]):
        log.set_context(row, imported_as=row.key)
        log.rekey(row, key)
    return row


def name_run(log: SessionLog, dispatch: Evidence, run_id: str) -> None:
    """The subagent's id has become known, and its verdict follows."""
    former_name = run_name(dispatch)
    log.set(dispatch, run_id=dispatch.run_id or run_id)
    for verdict in log.verdicts(dispatch.agent):
        if verdict.run_id in (former_name, run_name(dispatch)):
            log.set(verdict, ts=dispatch.ts, run_id=run_name(dispatch))


def _update_run(log: SessionLog, row: Evidence, record: Record, key: str, at: datetime) -> None:
    log.set(row, ts=min(row.ts, at), context=_merged_context(row.context, record))
    log.saw(row.ts)
    name_run(log, row, record["run_id"])
    if record["tool_use_id"]:
        log.rekey(row, key)


def _merged_context(old: Record, record: Record) -> Record:
    context = old | {name: old.get(name) or record[name] for name in ("subagent_type", "description")}
    if record["model"] and (record["tokens"] or not old.get("model")):
        context["model"] = record["model"]
    if record["tokens"]:
        context |= {kind: max(record["tokens"][kind], old.get(kind, 0)) for kind in TOKEN_KINDS}
    if record["ended_at"]:
        context["ended_at"] = max(record["ended_at"], old.get("ended_at", 0))
    if record["excluded"] is not None and "excluded" not in old:
        context["excluded"] = sorted(map(agent_key, record["excluded"]))
    return context
