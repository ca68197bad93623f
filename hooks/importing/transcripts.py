"""Imports the client's transcripts, through the same reader as the worker, so that the two agree."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from evidence.db.bulk import chunks
from evidence.db.database import has_database
from evidence.session_ids import is_session_id
from evidence.wire.fields import Record
from hooks.backends import backend_for
from hooks.importing.progress import Advance
from hooks.importing.sending import ImportTotals, Sender
from hooks.importing.worktrees import Finder
from hooks.pipeline.collecting import recorded_project
from hooks.pipeline.event_records import session_record, transcript_records
from hooks.pipeline.run_records import SessionPlace
from hooks.team.enrolment import Enrolment
from hooks.transcripts.lines import LineReader
from hooks.transcripts.session import Transcript, read_session, read_start, run_transcripts
from signals.base.checkout import find_checkout
from signals.base.refusal import Refusal

# With many projects, none fills a batch, and together they would fill the memory.
MAX_WAITING_RECORDS = 5000


@dataclass(frozen=True)
class SessionFile:
    path: str
    size: int  # with its subagents' transcripts
    order: tuple[float, float]


def find_sessions(given: str) -> list[SessionFile]:
    """A fork repeats the dispatches of its origin, and the first to be stored keeps them: so origins come first."""
    if not os.path.exists(given):
        raise Refusal(f"{given} does not exist. Give the folder that holds Claude Code's transcripts.")
    files = [_described(path) for path in ([given] if os.path.isfile(given) else _walk(given))]
    return sorted(files, key=lambda file: (file.order, file.path))


class TranscriptImport:
    """`only` keeps to one project. `is_named` says that a person chose the folder, and with it what is in it."""

    def __init__(self, files: Sequence[SessionFile], *, only: str | None, is_named: bool) -> None:
        self.files, self.only, self.is_named = files, only, is_named
        self.totals = ImportTotals()
        self._enrolment, self._here = Enrolment.load(), only or find_checkout(".").project_key
        self._senders: dict[str, Sender | None] = {}
        self._seen_runs: set[int] = set()

    def run(self, advance: Advance) -> ImportTotals:
        starts = [read_start(file.path) for file in self.files]
        finder, stored = Finder(start.folder for start in starts), self._stored_projects(starts)
        reader, root_of, done = (
            LineReader(),
            cache(lambda folder: Path(find_checkout(folder).root if os.path.isabs(folder) else folder)),
            0,
        )
        for file, start in zip(self.files, starts, strict=True):
            if sender := self._sender_for(start, finder, stored):
                place = SessionPlace(start.session_id, root_of(start.folder))
                sender.add(self._counted(self._records(place, read_session(file.path, reader), reader)))
                self._limit_memory()
            advance(done := done + file.size)
        for sender in filter(None, self._senders.values()):
            sender.finish()
        self.totals.skipped["broken line(s): not JSON, cut short or over 16 MiB"] += reader.broken_lines
        self.totals.skipped["file(s) that cannot be read"] += reader.unreadable_files
        return self.totals

    def _stored_projects(self, starts: Sequence[Transcript]) -> dict[str, str]:
        """Hooks saw the folder while it existed. Only this machine's database is asked: ids are not for any server."""
        ids = [start.session_id for start in starts if is_session_id(start.session_id)]
        found: dict[str, str] = {}
        for some in chunks(ids if has_database() else []):
            found |= backend_for("", "").call("sessions", sessions=some)["projects"]
        return found

    def _sender_for(self, start: Transcript, finder: Finder, stored: dict[str, str]) -> Sender | None:
        if not is_session_id(start.session_id) or start.started is None or not _is_absolute(start.folder):
            self.totals.skipped["file(s) with no session in them: no line gives a folder and a time"] += 1
            return None
        found = recorded_project(start.session_id) or stored.get(start.session_id)
        found = found or finder.project_of(start.folder, start.branch)
        project = found or (self.only if self.only and self.is_named else start.folder)
        if self.only not in (None, project):
            self.totals.skipped["session(s) of other projects"] += 1
            return None
        if project not in self._senders:
            server = self._enrolment.server_for_import(project, is_here=project == self._here, is_named=self.is_named)
            backend = None if server is None else backend_for(project, server, folder=start.folder)
            self._senders[project] = Sender(backend, self.totals) if backend else None
        if self._senders[project] is None:
            self.totals.skipped["session(s) of projects not set up for INTERVERSE_SERVER: import those in each"] += 1
        return self._senders[project]

    def _records(self, place: SessionPlace, transcript: Transcript, reader: LineReader) -> Iterator[Any]:
        self.totals.found["sessions"] += 1
        yield from transcript_records(place, transcript, reader)
        if transcript.has_exited and transcript.last_seen:
            yield session_record(place.session, transcript.last_seen, "ended")

    def _counted(self, records: Iterator[Record]) -> Iterator[Record]:
        for record in records:
            if noun := {"run": "dispatches", "verdict": "verdicts"}.get(record["kind"]):
                identity = hash((noun, record["tool_use_id"] or record["run_id"]))
                self.totals.found[noun] += identity not in self._seen_runs
                self._seen_runs.add(identity)
            yield record

    def _limit_memory(self) -> None:
        senders = list(filter(None, self._senders.values()))
        if sum(len(sender.waiting) for sender in senders) > MAX_WAITING_RECORDS:
            for sender in senders:
                sender.flush()


def _is_absolute(folder: str) -> bool:
    return os.path.isabs(folder) or PureWindowsPath(folder).is_absolute()


def _walk(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if f"{name}.jsonl" not in names and name != "subagents"]
        yield from (os.path.join(parent, n) for n in names if n.endswith(".jsonl") and not n.startswith("agent-"))


def _described(path: str) -> SessionFile:
    own, runs = _size_and_time(path), [_size_and_time(run) for run in run_transcripts(path)]
    first_run = min((time for _, time in runs), default=math.inf)
    return SessionFile(path, own[0] + sum(size for size, _ in runs), (first_run, own[1]))


def _size_and_time(path: str) -> tuple[int, float]:
    try:
        status = os.stat(path)
    except OSError:
        return 0, math.inf
    return status.st_size, status.st_mtime
