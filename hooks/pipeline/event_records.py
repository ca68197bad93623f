"""The records that a session's waiting events give. Events only say when to read it; it is read as an import does."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from evidence.transcripts.reading import read_session
from evidence.wire.records import EvidenceRecord, ReviewRecord, SessionRecord, digest
from hooks.fast.spooling import EVENTS_WITH_RUNS
from hooks.pipeline.entries import Entry, Told, stand_ins_for
from hooks.pipeline.session_records import InForce, SessionPlace, recorded_project, session_record, transcript_records
from signals.base.files import read_object, remove, write_object
from signals.base.session_state import FOLLOWED, MAX_STATE_BYTES, state_path

LONGEST_WAIT_SECONDS = 600  # a turn may take hours, and a client that is killed ends none
# A session that takes longer than this to read rests between readings, so that they take a hundredth of its time.
QUICK_READ_SECONDS = 0.25
REST_FACTOR = 100
KEPT_LAUNCHES = 200

_STATES = {"SessionStart": "started", "SessionEnd": "ended"}


class Memory(BaseModel):
    """What is kept of a session from turn to turn: what only hooks saw, and what has been passed on."""

    main_agent: str = ""
    overrides: list[InForce] = []
    launches: list[Told] = []  # calls that no transcript holds, for when their runs end
    sent: set[str] = set()
    rests_until: float = 0


class LiveSession:
    """One session's waiting entries, oldest first. They share their settings."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries, self.last = entries, entries[-1]
        self.has_ended = any(entry.event == "SessionEnd" for entry in entries)
        self._path = state_path(self.last.session, ".memory")
        try:
            self.memory = Memory.model_validate(read_object(self._path, MAX_STATE_BYTES))
        except ValidationError:
            self.memory = Memory()

    def is_due(self) -> bool:
        if not all(entry.can_wait for entry in self.entries):
            return True
        now = time.time()
        is_turn_over = any(entry.event == "Stop" for entry in self.entries)
        has_waited = abs(now - self.entries[0].at) > LONGEST_WAIT_SECONDS
        return (is_turn_over or has_waited) and now >= self.memory.rests_until

    def project(self) -> str:
        """A worktree is often deleted just before its session's last event."""
        known = recorded_project(self.last.session)
        if known and not os.path.isdir(self.last.root):
            return known
        if known != self.last.project:
            write_object(state_path(self.last.session, ".project"), {"project": self.last.project})
        return self.last.project

    def records(self, destination: str) -> list[EvidenceRecord]:
        """Call `remember` once they are safe."""
        records: list[EvidenceRecord] = []
        for entry in self.entries:
            self._note(entry)
            seen = session_record(entry.session, entry.at, _STATES.get(entry.event, "seen"), entry.root, entry.source)
            records.append(SessionRecord.model_validate(seen))
        last = self.last
        overrides, head_ref = self.memory.overrides or [InForce()], last.env.get("GITHUB_HEAD_REF", "")
        place = SessionPlace(last.session, Path(last.root), overrides, last.review_folders, last.source, head_ref)
        swept = self._swept(place)
        if swept or any(map(self._may_tell_of_a_run, self.entries)):
            records += self._unsent(self._read(place, swept), destination)
        # A session that has ended is a sample at once, so its end comes after its runs.
        return sorted(records, key=lambda record: record.kind == "session" and record.state == "ended")

    def remember(self) -> None:
        if self.memory != Memory():
            write_object(self._path, self.memory.model_dump(mode="json", exclude_defaults=True))

    def _note(self, entry: Entry) -> None:
        memory = self.memory
        if entry.event in ("SessionStart", "Stop") and entry.agent_type:
            memory.main_agent = entry.agent_type
        if entry.event in EVENTS_WITH_RUNS:
            in_force = InForce(entry.at, entry.excluded, entry.adjusted)
            if memory.overrides and memory.overrides[-1][1:] == in_force[1:]:
                memory.overrides.pop()
            memory.overrides.append(in_force)
        if entry.event == "PostToolUse" and not entry.finished and not os.path.isfile(entry.transcript):
            launch = Told.model_validate(entry.model_dump(exclude={"report"}))
            memory.launches = [*memory.launches, launch][-KEPT_LAUNCHES:]

    def _may_tell_of_a_run(self, entry: Entry) -> bool:
        """Failed runs fire no hook, and with one hook only, at the session's end, no run does."""
        if entry.event == "Stop":
            return bool(entry.agent_type) or os.path.exists(state_path(entry.session, FOLLOWED))
        return entry.event in EVENTS_WITH_RUNS

    def _swept(self, place: SessionPlace) -> list[ReviewRecord]:
        """A subagent's own worktree may be gone by the end of the turn, so it is swept when the subagent stops."""
        latest: dict[Path, tuple[SessionPlace, float]] = {}
        for entry in self.entries:
            if entry.event in ("Stop", "SessionEnd"):
                latest[place.root] = place, entry.at
            if entry.event in ("Stop", "SessionEnd", "SubagentStop"):
                worktree = place.in_worktree(entry.folder)
                if worktree.root != place.root:
                    latest[worktree.root] = worktree, entry.at
        return [record for where, at in latest.values() for record in where.reviews(at)]

    def _read(self, place: SessionPlace, swept: list[ReviewRecord]) -> list[EvidenceRecord]:
        began = time.process_time()
        stand_ins = stand_ins_for(self.entries, self.memory.launches, self.memory.main_agent)
        transcript = read_session(self.last.transcript, place.roles, stand_ins)
        records = transcript_records(place, transcript, swept, has_ended=self.has_ended)
        if any(record.kind == "fates" for record in records):
            write_object(state_path(place.session, FOLLOWED), {})
        elif self.last.event == "Stop":
            remove(state_path(place.session, FOLLOWED))
        if (took := time.process_time() - began) > QUICK_READ_SECONDS:
            self.memory.rests_until = time.time() + REST_FACTOR * took
        return records

    def _unsent(self, records: list[EvidenceRecord], destination: str) -> list[EvidenceRecord]:
        """A session's end sends everything, in case the database has lost some since."""
        known, unsent = self.memory.sent, []
        self.memory.sent = set()
        for record in records:
            no_news = {"at"} if record.kind == "fates" else {"maybe_copied"}
            mark = digest(destination, record.model_dump(exclude=no_news))
            if self.has_ended or mark not in known:
                unsent.append(record)
            if not self.has_ended:
                self.memory.sent.add(mark)
        return unsent
