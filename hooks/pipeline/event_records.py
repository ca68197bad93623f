"""The records that one spool entry gives, with what its transcripts and review files add."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evidence.wire.fields import Record
from evidence.wire.records import digest
from hooks.pipeline.launches import launch_of, remember_launch
from hooks.pipeline.run_records import SessionPlace, dispatch_record, result_records, review_records
from hooks.transcripts.lines import LineReader
from hooks.transcripts.run import Run, read_run
from hooks.transcripts.session import Transcript, read_session, run_transcript, runs_of

_STATES = {"SessionStart": "started", "SessionEnd": "ended"}


def event_records(entry: Record) -> Iterator[Record]:
    place = SessionPlace(entry["session"], Path(entry["root"]), entry["excluded"], entry["review_folders"])
    event = entry["event"]
    yield session_record(place.session, entry["at"], _STATES.get(event, "seen"), entry["root"])
    if event == "PostToolUse":
        yield from _dispatched(place, entry)
    elif event == "SubagentStop":
        yield from _stopped(place, entry)
    elif event == "SessionEnd":
        reader = LineReader()
        yield from transcript_records(place, read_session(entry["transcript"], reader), reader)
    if event in ("Stop", "SessionEnd"):
        yield from review_records(place, entry["at"], "")


def session_record(session: str, at: float, state: str, checkout: str = "") -> Record:
    return {"kind": "session", "session": session, "at": at, "state": state, "checkout": checkout}


def transcript_records(place: SessionPlace, transcript: Transcript, reader: LineReader) -> Iterator[Record]:
    """Failed runs fire no hook, and with one hook only, at the session's end, no run does."""
    if transcript.started is not None:
        yield session_record(place.session, transcript.started, "started", str(place.root))
    results = []
    for run in runs_of(transcript, reader):
        yield dispatch_record(place, run, maybe_copied=True)
        results += result_records(place, run)
    yield from sorted(results, key=lambda record: (record["kind"] == "review", record["at"]))


def _dispatched(place: SessionPlace, entry: Record) -> Iterator[Record]:
    run = read_run(run_transcript(entry["transcript"], entry["run_id"]), LineReader()) if entry["finished"] else Run()
    run = replace(
        run,
        started=run.started or entry["at"] - entry["seconds"],
        tool_use_id=entry["tool_use_id"] or ("" if entry["run_id"] else digest(entry["at"], entry["description"])),
        model=run.model or entry["model"],
        **{name: entry[name] for name in ("run_id", "agent_type", "description")},
    )
    yield dispatch_record(place, run, maybe_copied=False)
    remember_launch(entry)
    if entry["finished"]:
        yield from result_records(place, _ended(run, entry))


def _stopped(place: SessionPlace, entry: Record) -> Iterator[Record]:
    path = entry["run_transcript"] or run_transcript(entry["transcript"], entry["run_id"])
    run, launch = read_run(os.path.expanduser(path), LineReader()), launch_of(entry)
    run.agent_type = entry["agent_type"] or run.agent_type or launch["agent_type"]
    if not run.agent_type:
        return
    run.run_id = entry["run_id"] or run.run_id or digest(entry["report"])
    if run.started is not None:
        yield dispatch_record(place, run, maybe_copied=True)
    yield from result_records(place, _ended(run, launch | entry))


def _ended(run: Run, entry: Record) -> Run:
    """The hook's copy of the final message counts where the transcript does not have it yet."""
    is_known = not entry["report"] or any(text.strip() == entry["report"].strip() for _, text in run.endings)
    endings = run.endings if is_known else [*run.endings, (entry["at"], entry["report"])]
    prompt = run.prompt or f"OUTPUT_DIR={entry['output_folder']}"
    return replace(run, prompt=prompt, ended=entry["at"], endings=endings)
