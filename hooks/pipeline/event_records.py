"""The records that a session's waiting events give. Events only say when to read it; it is read as an import does."""

import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from evidence.agents import is_same_agent
from evidence.roles import Assignment
from evidence.transcripts.calls import STANDS_FOR, STOP_LINE
from evidence.transcripts.lines import Line
from evidence.transcripts.reading import read_session
from evidence.transcripts.session import StandIns, read_start
from evidence.wire.fields import BadRecord, Moment, SessionId, between, checked, free_text
from evidence.wire.records import EvidenceRecord, ReviewRecord, SessionRecord, digest
from hooks.fast.spooling import EVENTS_WITH_RUNS
from hooks.pipeline.session_records import InForce, SessionPlace, recorded_project, session_record, transcript_records
from signals.base import fastjson
from signals.base.files import read_bytes, read_object, remove, write_object
from signals.base.session_state import FOLLOWED, MAX_STATE_BYTES, state_path

MAX_ENTRY_BYTES = 16 * 1024 * 1024
LONGEST_WAIT_SECONDS = 600  # a turn may take hours, and a client that is killed ends none
# A session that takes longer than this to read rests between readings, so that they take a hundredth of its time.
QUICK_READ_SECONDS = 0.25
REST_FACTOR = 100
KEPT_LAUNCHES = 200

_STATES = {"SessionStart": "started", "SessionEnd": "ended"}


def _without_nulls(text: str) -> str:
    if "\0" in text:
        raise BadRecord("must hold no null character")
    return text


SystemText = Annotated[str, AfterValidator(_without_nulls)]  # it is handed to the operating system


class Told(BaseModel):
    """What an event says of a run. Its prompt is never among it."""

    model_config = ConfigDict(strict=True)

    at: Moment
    folder: SystemText = ""  # the event's own, which may be in another worktree than the session's
    tool_use_id: str = ""
    run_id: str = ""
    agent_type: str = ""  # at a session's own events, what `--agent` named
    description: Annotated[str, free_text(500)] = ""
    nickname: str = ""  # a teammate's
    skill: str = ""
    model: str = ""
    seconds: Annotated[float, between(0, 10**9)] = 0
    finished: bool = False
    is_cut_short: bool = False
    is_resumed: bool = False
    output_folder: str = ""
    report: str = ""
    run_transcript: SystemText = ""
    # Worked out by the hook from the prompt, where the client keeps no transcript to read it from.
    job: str | None = None
    reviewer: str = ""
    workflow: str = ""


class Entry(Told):
    """Earlier releases wrote only the fields that have no default."""

    format: Literal[1]
    event: str
    session: SessionId
    transcript: SystemText
    root: SystemText
    project: SystemText
    routing_path: SystemText
    review_folders: list[SystemText]
    excluded: list[str] | None
    names_database: bool
    env: dict[str, SystemText]
    adjusted: list[str] | None = None
    databases: dict[str, str] | None = None
    source: Literal["local", "ci"] = "local"
    can_wait: bool = False  # for the end of the turn


def read_entry(path: str) -> Entry:
    """Raises ValueError for the entry's own faults, and OSError for the machine's."""
    return checked(Entry, fastjson.loads(read_bytes(path, MAX_ENTRY_BYTES)))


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
        transcript = read_session(self.last.transcript, place.roles, self._stand_ins())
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

    def _stand_ins(self) -> StandIns:
        """Transcript lines for what hooks saw. The reader takes one only where the client's own do not tell."""
        entries, transcript = self.entries, self.last.transcript
        stand_ins = StandIns(main_agent=self.memory.main_agent or read_start(transcript).main_agent)
        stops = [entry for entry in entries if entry.event == "SubagentStop"]
        stopped = {stop.run_id for stop in stops}
        calls = [launch for launch in self.memory.launches if launch.run_id in stopped]
        calls += [entry for entry in entries if entry.event == "PostToolUse"]
        for call in calls:
            _add_call(stand_ins, call)
        called = {call.run_id for call in calls}
        for stop in stops:
            if os.path.isfile(path := os.path.expanduser(stop.run_transcript)):
                stand_ins.files[stop.run_id] = path
            elif stop.run_id not in called and is_same_agent(stop.agent_type, stand_ins.main_agent):
                continue  # the client's own side requests, as a compaction, stop under the name that `--agent` gave
            line = _line(stop, STOP_LINE, agentType=stop.agent_type, report=stop.report)
            stand_ins.lines.append(line | {"agentId": stop.run_id or digest(stop.report)})
        for entry in entries:
            if entry.event == "Stop" and entry.report and not os.path.isfile(transcript):
                reply = {"id": digest(entry.session, entry.report), "content": entry.report}
                stand_ins.lines.append(_line(entry, "user", message={"content": "(not kept)"}))
                stand_ins.lines.append(_line(entry, "assistant", message=reply))
        return stand_ins


def _add_call(stand_ins: StandIns, call: Told) -> None:
    call_id = call.tool_use_id or digest(call.run_id or (call.at, call.description))
    given = {"subagent_type": call.agent_type, "description": call.description}
    result: Line = {"agentId": call.run_id, "resolvedModel": call.model, "content": call.report, "name": call.nickname}
    if call.output_folder:
        given["prompt"] = f"OUTPUT_DIR={call.output_folder}"
    if call.is_resumed:
        given["resume"] = call.run_id
    if call.is_cut_short:
        result["turnLimit"] = True
    if not call.finished:
        result["status"] = "teammate_spawned" if call.nickname else "async_launched"
    asking = {"content": [{"type": "tool_use", "id": call_id, "name": "Agent", "input": given}]}
    answering = {"content": [{"type": "tool_result", "tool_use_id": call_id}]}
    first = _line(call, "assistant", earlier=call.seconds, message=asking, attributionSkill=call.skill)
    stand_ins.lines += [first | {STANDS_FOR: call.run_id}, _line(call, "user", message=answering, toolUseResult=result)]
    stand_ins.roles[call_id] = None
    if call.reviewer:
        stand_ins.roles[call_id] = Assignment(call.job, call.reviewer, call.workflow, is_sure=False)


def _line(told: Told, kind: str, earlier: float = 0, **more: object) -> Line:
    stamp = datetime.fromtimestamp(told.at - earlier, UTC).isoformat()
    return {"type": kind, "timestamp": stamp, "cwd": told.folder, **more}
