"""Finds the stored run that a record tells of. Hooks, transcripts, files and the bash plugin may each tell of one."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta

from evidence.agents import agent_key
from evidence.ingest.journal import Journal
from evidence.models import Evidence, Run
from evidence.totals.runs import run_tokens
from evidence.totals.session_log import SessionLog
from evidence.totals.uses import SILENCE
from evidence.wire.fields import as_datetime
from evidence.wire.kinds import FatesRecord, RunRecord, VerdictRecord

# How the log's keys begin: for a call, for a subagent whose call is unknown, and for a row of the bash plugin.
CALL, NO_TOOL_USE, IMPORTED = "run:", "agent:", "imported:"
SAME_START = timedelta(seconds=5)

AboutRun = RunRecord | VerdictRecord | FatesRecord


def ids_of(record: AboutRun) -> tuple[str, str]:
    """The call's and the subagent's. An older laptop gives the call's key where it does not know the subagent."""
    if record["run_id"].startswith(CALL):
        return record["tool_use_id"] or record["run_id"].removeprefix(CALL), ""
    return record["tool_use_id"], record["run_id"]


def run_key(record: AboutRun) -> str:
    tool_use_id, run_id = ids_of(record)
    return CALL + tool_use_id if tool_use_id else NO_TOOL_USE + run_id


def turn_at(log: SessionLog, run_id: str, at: datetime) -> Run | None:
    """The subagent's turn that began nearest to that time, or had begun by then."""
    turns = sorted(log.turns.get(run_id, ()), key=lambda run: run.first_row.ts)
    turns = [run for run in turns if run.dispatch] or turns
    begun = [run for run in turns if run.first_row.ts <= at]
    if not begun:
        return turns[0] if turns else None
    starting = [run for run in turns if abs(run.first_row.ts - at) < SAME_START and _is_over(begun[-1], at)]
    return nearest_run(starting, at) or begun[-1]


def is_other_turn(run: Run, started: datetime, ended: datetime | None) -> bool:
    """Two turns of one subagent cannot overlap."""
    return _is_over(run, started - SAME_START) or (ended is not None and ended + SAME_START < run.first_row.ts)


def nearest_run(runs: Iterable[Run], at: datetime, description: object = None) -> Run | None:
    """The one most likely to be meant: one with the same description, then the closest in time."""

    def distance(run: Run) -> tuple[bool, timedelta]:
        row = run.first_row
        return bool(description) and row.context.get("description") != description, abs(row.ts - at)

    return min(runs, key=distance, default=None)


def is_imported(row: Evidence | None) -> bool:
    """Only the bash plugin has told of it."""
    return row is not None and row.key.startswith(IMPORTED)


def log_of_run(journal: Journal, log: SessionLog, record: AboutRun) -> SessionLog:
    """A forked session's transcript repeats the runs of the session that it came from, which keeps them."""
    key = run_key(record)
    if key in log.by_key:
        return log
    original = next((row for row in journal.by_key[key] if _is_copied_from(row, record)), None)
    return journal.log(original.session_id, original.ts) if original else log


def _is_copied_from(row: Evidence, record: AboutRun) -> bool:
    run_id = ids_of(record)[1]
    if row.run_id and run_id and row.run_id != run_id:
        return False
    if record["kind"] == "fates":
        return True
    # Only a run's own transcript gives its start. The call may come long before, if it waits for permission.
    leeway = SAME_START if record.get("tokens") and run_tokens(row) is not None else SILENCE
    theirs = {row.agent, agent_key(row.context.get("subagent_type") or row.source)}
    ours = {agent_key(record["agent"]), agent_key(str(record.get("subagent_type") or record["agent"]))}
    is_same_agent = bool(ours & theirs or (run_id and run_id == row.run_id))
    return is_same_agent and abs(row.ts - as_datetime(record["at"])) < leeway


def _is_over(run: Run, at: datetime) -> bool:
    ended = run.dispatch.context.get("ended_at") if run.dispatch else None
    if not run.dispatch and run.verdict:
        ended = run.verdict.context.get("written_at")
    return ended is not None and ended < at.timestamp()
