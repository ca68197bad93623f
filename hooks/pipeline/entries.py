"""What a hook leaves in the spool, and the transcript lines that stand in where the client wrote none."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict

from evidence.agents import is_same_agent
from evidence.roles import Assignment
from evidence.transcripts.calls import STANDS_FOR, STOP_LINE
from evidence.transcripts.lines import Line
from evidence.transcripts.session import StandIns, read_start
from evidence.wire.fields import BadRecord, Moment, SessionId, between, checked, free_text
from evidence.wire.records import digest
from signals.base import fastjson
from signals.base.files import read_bytes

MAX_ENTRY_BYTES = 16 * 1024 * 1024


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


def stand_ins_for(entries: Sequence[Entry], launches: Sequence[Told], main_agent: str) -> StandIns:
    """`launches` are calls of earlier turns. The reader takes a line only where the transcripts do not tell."""
    transcript = entries[-1].transcript
    stand_ins = StandIns(main_agent=main_agent or read_start(transcript).main_agent)
    stops = [entry for entry in entries if entry.event == "SubagentStop"]
    stopped = {stop.run_id for stop in stops}
    calls = [launch for launch in launches if launch.run_id in stopped]
    calls += [entry for entry in entries if entry.event == "PostToolUse"]
    for call in calls:
        _add_call(stand_ins, call)
    called = {call.run_id for call in calls}
    for stop in stops:
        if os.path.isfile(path := os.path.expanduser(stop.run_transcript)):
            stand_ins.files[stop.run_id] = path
        elif stop.run_id not in called and is_same_agent(stop.agent_type, stand_ins.main_agent):
            continue  # the client's own side requests, such as a compaction, stop under the name that `--agent` gave
        run_id = stop.run_id or digest(stop.report)
        stand_ins.lines.append(_line(stop, STOP_LINE, agentId=run_id, agentType=stop.agent_type, report=stop.report))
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
