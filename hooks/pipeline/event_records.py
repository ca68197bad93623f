"""The records that one spool entry gives, with what its transcripts and review files add."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from evidence.fates import follow_fates
from evidence.transcripts.lines import LineReader
from evidence.transcripts.session import read_session
from evidence.wire.kinds import EvidenceRecord
from hooks.pipeline.entries import Entry, check_entry
from hooks.pipeline.hooked_runs import add_dispatched_run, add_main_thread_runs, add_stopped_runs
from hooks.pipeline.launches import remember_main_agent
from hooks.pipeline.place import SessionPlace
from hooks.pipeline.review_folders import review_records, worktree_of
from hooks.pipeline.run_records import RunRecords
from hooks.pipeline.session_records import session_record, transcript_records

__all__ = ["event_records", "session_record", "transcript_records"]

_STATES = {"SessionStart": "started", "SessionEnd": "ended"}
_RUN_EVENTS = {"PostToolUse": add_dispatched_run, "SubagentStop": add_stopped_runs, "Stop": add_main_thread_runs}


def event_records(entry: Entry) -> Iterator[EvidenceRecord]:
    entry = check_entry(entry)
    session, event, at = entry["session"], entry["event"], entry["at"]
    place = SessionPlace(
        session, Path(entry["root"]), entry["excluded"], entry["review_folders"], entry["adjusted"], entry["source"]
    )
    yield session_record(session, at, _STATES.get(event, "seen"), entry["root"], place.source)
    if event == "SessionStart" and entry["agent_type"]:
        remember_main_agent(entry)
    elif event == "SessionEnd":
        reader = LineReader()
        yield from transcript_records(place, read_session(entry["transcript"], reader), reader)
        yield from _swept(place, entry)
    elif event in _RUN_EVENTS:
        runs = RunRecords(place)
        _RUN_EVENTS[event](runs, entry)
        records = [*runs.in_order(), *_swept(place, entry)]
        yield from records
        if place.source != "ci":
            yield from follow_fates(session, entry["transcript"], records, at, runs.checks)


def _swept(place: SessionPlace, entry: Entry) -> Iterator[EvidenceRecord]:
    """A subagent's own worktree may be gone by the end of the turn, so it is swept as soon as the subagent stops."""
    if entry["event"] in ("Stop", "SessionEnd"):
        yield from review_records(place, entry["at"], "")
    worktree = worktree_of(place, entry["folder"])
    if entry["event"] != "PostToolUse" and worktree.root != place.root:
        yield from review_records(worktree, entry["at"], "")
