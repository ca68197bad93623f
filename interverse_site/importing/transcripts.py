"""Imports the client's transcripts, through the same reader as the worker, so that the two agree."""

import glob
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, Self

from canaries.routing.survey import settings_record
from evidence.chunks import chunks
from evidence.db.database import has_database
from evidence.project_files import CONFIDENCE_FILE
from evidence.session_ids import is_session_id
from evidence.transcripts.lines import LineReader
from evidence.transcripts.session import Transcript, read_start
from evidence.wire.fields import Record
from hooks.backends import backend_for
from hooks.pipeline.session_records import SessionPlace, recorded_project
from hooks.team.enrolment import Enrolment
from interverse_site.importing.files import SessionFile, described
from interverse_site.importing.progress import Advance
from interverse_site.importing.reading import SessionRead, Task, read_sessions
from interverse_site.importing.sending import ImportTotals, Sender
from interverse_site.importing.streams import lay_out
from interverse_site.importing.worktrees import Finder
from signals.base.checkout import find_checkout
from signals.base.home import client_config_path, is_ci, is_job
from signals.base.log import log_path

BROKEN_LINES = "broken line(s): not JSON, cut short or over 16 MiB"
NO_SESSION = "file(s) with no session in them: no line gives a folder and a time"


class Destination(NamedTuple):
    project: str
    server: str  # empty for this machine's database
    folder: str  # one that the project's sessions ran in


class Receipt(NamedTuple):
    """Kept with a stored session, so that the next import can skip it, and gone whenever its rows are."""

    seal: str
    dispatches: int
    verdicts: int
    broken_lines: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        seal, *counts = text.split(" ")
        if len(counts) != 3 or not all(count.isdecimal() for count in counts):
            return None
        return cls(seal, *map(int, counts))


class TranscriptImport:
    """`only` keeps to one project. `is_named` says that a person chose the folder, and with it what is in it."""

    def __init__(self, files: Sequence[SessionFile], *, only: str | None, is_named: bool, here: str = ".") -> None:
        """`here` is a checkout of the project that the import is run for."""
        self.files, self.only, self.is_named = files, only, is_named
        self.totals = ImportTotals()
        self.met: dict[Destination, list[Task]] = {}  # every session, also those that were stored already
        self._enrolment, self._checkout = Enrolment.load(), find_checkout(here)
        self._destinations: dict[str, Destination | None] = {}
        self._senders: dict[Destination, Sender] = {}
        self._seen_runs: set[tuple[str, str, str]] = set()

    def run(self, advance: Advance, scratch: str) -> ImportTotals:
        """Streams are laid out as transcripts in the folder `scratch`."""
        self.met = self._addressed(list(self._transcripts(scratch)))
        work = {destination: self._changed(destination, tasks) for destination, tasks in self.met.items()}
        self._import({destination: tasks for destination, tasks in work.items() if tasks}, advance)
        return self.totals

    def _import(self, work: dict[Destination, list[Task]], advance: Advance) -> None:
        """One project is stored while the next is being read. Nothing overlaps the last, so that is the smallest."""
        work = dict(sorted(work.items(), key=lambda item: -sum(task.file.size for task in item[1])))
        every_task = [task for tasks in work.values() for task in tasks]
        done = sum(file.size for file in self.files) - sum(task.file.size for task in every_task)
        with read_sessions(every_task) as reads:
            for destination, tasks in work.items():
                self._sender(destination).add(_settings_records(tasks))
                for task in tasks:
                    self._send(task, next(reads), self._sender(destination))
                    done += task.file.size
                    advance(done)
                self._sender(destination).finish()

    def _sender(self, destination: Destination) -> Sender:
        """Opened only when it is needed, so that a new database is made while the first sessions are being read."""
        if destination not in self._senders:
            backend = backend_for(destination.project, destination.server, folder=destination.folder)
            # What a job imports has only just happened, and there may be no hooks to report it.
            self._senders[destination] = Sender(backend, self.totals, is_news=is_ci())
        return self._senders[destination]

    def _transcripts(self, scratch: str) -> Iterator[SessionFile]:
        """A stream tells less than the client's own transcript of that session, which is read if it is here."""
        listed = {os.path.basename(file.path) for file in self.files}
        for number, file in enumerate(self.files):
            if not file.is_stream:
                yield file
                continue
            reader = LineReader()
            paths = lay_out(file.path, os.path.join(scratch, str(number)), reader)
            self.totals.skipped.update({BROKEN_LINES: reader.broken_lines, NO_SESSION: int(not paths)})
            for path in paths:
                name = os.path.basename(path)
                if name in listed and name != os.path.basename(file.path):
                    continue
                own = glob.glob(os.path.join(glob.escape(client_config_path("projects")), "*", name))
                yield described(own[0]) if own else replace(described(path), state=file.state)

    def _addressed(self, files: Sequence[SessionFile]) -> dict[Destination, list[Task]]:
        starts = [read_start(file.path) for file in files]
        finder, stored = Finder([self._checkout.root, *(start.folder for start in starts)]), _stored_projects(starts)
        root_of = cache(_root_of)
        work = defaultdict(list)
        for file, start in zip(files, starts, strict=True):
            if destination := self._destination_of(start, finder, stored):
                root = root_of(start.folder)
                checkout = root if os.path.isdir(root) else finder.checkout_of(destination.project) or root
                place = SessionPlace(start.session_id, Path(root), settings_root=checkout)
                if is_job(start.entrypoint):
                    place = replace(place, source="ci", head_ref=os.environ.get("GITHUB_HEAD_REF", ""))
                work[destination].append(Task(file, place))
        return work

    def _destination_of(self, start: Transcript, finder: Finder, stored: dict[str, str]) -> Destination | None:
        if not is_session_id(start.session_id) or start.started is None or not _is_absolute(start.folder):
            self.totals.skipped[NO_SESSION] += 1
            return None
        found = recorded_project(start.session_id) or stored.get(start.session_id)
        found = found or finder.project_of(start.folder, start.branch)
        project = found or (self.only if self.only and self.is_named else start.folder)
        if self.only not in (None, project):
            self.totals.skipped["session(s) of other projects"] += 1
            return None
        if project not in self._destinations:
            is_here = project == (self.only or self._checkout.project_key)
            server = self._enrolment.server_for_import(project, is_here=is_here, is_named=self.is_named)
            folder = start.folder if os.path.isabs(start.folder) else ""
            self._destinations[project] = None if server is None else Destination(project, server, folder)
        if self._destinations[project] is None:
            self.totals.skipped["session(s) of projects not set up for INTERVERSE_SERVER: import those in each"] += 1
        return self._destinations[project]

    def _changed(self, destination: Destination, tasks: list[Task]) -> list[Task]:
        """Those that are already stored as they are now are only counted."""
        if not destination.server and not has_database():
            return tasks
        receipts = self._sender(destination).receipts([task.place.session for task in tasks])
        changed = []
        for task in tasks:
            receipt = Receipt.parse(receipts.get(task.place.session, ""))
            if receipt and receipt.seal == task.seal:
                self._count(receipt)
            else:
                changed.append(task)
        if changed and self._sender(destination).is_kept_out():
            self.totals.skipped["session(s) of deleted projects, which are kept out"] += len(changed)
            self.totals.projects.discard(destination.project)
            return []
        return changed

    def _send(self, task: Task, read: SessionRead | None, sender: Sender) -> None:
        if read is None:
            self.totals.fail(f"session(s) that Interverse failed to read: see {log_path()}")
            return
        new: Counter[str] = Counter()
        for record in read.records:
            if record.kind == "run" or record.kind == "verdict":
                identity = (record.kind, record.tool_use_id, record.run_id)
                new[record.kind] += identity not in self._seen_runs
                self._seen_runs.add(identity)
        receipt = Receipt(task.seal, new["run"], new["verdict"], read.broken_lines)
        self._count(receipt)
        self.totals.fail("file(s) that cannot be read", read.unreadable_files)
        self.totals.fail(f"run(s) that cannot be stored: see {log_path()}", read.bad_runs)
        sender.add([*read.records, read.last])
        if not read.unreadable_files:
            sender.vouch(read.last.model_copy(update={"receipt": " ".join(map(str, receipt))}))

    def _count(self, receipt: Receipt) -> None:
        found = Counter(sessions=1, dispatches=receipt.dispatches, verdicts=receipt.verdicts)
        self.totals.found.update(+found)
        self.totals.skipped[BROKEN_LINES] += receipt.broken_lines


def _stored_projects(starts: Sequence[Transcript]) -> dict[str, str]:
    """Hooks saw the folder while it existed. Only this machine's database is asked: ids are not for any server."""
    ids = [start.session_id for start in starts if is_session_id(start.session_id)]
    found: dict[str, str] = {}
    for some in chunks(ids if has_database() else []):
        found |= backend_for("", "").call("sessions", sessions=some)["projects"]
    return found


def _settings_records(tasks: Sequence[Task]) -> list[Record]:
    """A project that says no to details in one checkout has said it for all. A job's checkout does not speak for it."""
    roots = dict.fromkeys(task.place.settings_root for task in tasks if task.place.source != "ci")
    return [settings_record(root) for root in roots if os.path.isfile(os.path.join(root, CONFIDENCE_FILE))]


def _root_of(folder: str) -> str:
    return find_checkout(folder).root if os.path.isabs(folder) else folder


def _is_absolute(folder: str) -> bool:
    return os.path.isabs(folder) or PureWindowsPath(folder).is_absolute()
