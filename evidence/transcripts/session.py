"""What a session's transcripts say: where and when it ran, and every run in it."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from evidence.roles import Assignment
from evidence.transcripts.calls import CallReader
from evidence.transcripts.joining import Pairing, explained_runs
from evidence.transcripts.lines import Line, LineReader, parse_line, time_of
from evidence.transcripts.runs import Run
from evidence.transcripts.subagents import agent_id_of, read_turns
from evidence.transcripts.turns import TurnReader
from signals.base.fastjson import as_text

LAST_LINES = 12
MAX_LAST_LINE_BYTES = 1 << 20
# The client's own keys come first in a line, so a long one need not be searched to its end for them.
HEAD_BYTES = 120

_UNUSUAL = re.compile(rb'"(?:(?P<sidechain>isSidechain": ?true)|(?P<cost>cost-state")|(?P<agent>agent-setting"))')


@dataclass
class StandIns:
    """What hooks saw of a session, for where its transcripts do not tell."""

    lines: list[Line] = field(default_factory=list)  # as if they ended its main transcript
    main_agent: str = ""
    files: dict[str, str] = field(default_factory=dict)  # subagents' transcripts, which may be anywhere, by their ids
    roles: dict[str, Assignment | None] = field(default_factory=dict)  # by call: what a hook made of its prompt


@dataclass
class Transcript:
    path: str
    stand_ins: StandIns = field(default_factory=StandIns)
    reader: LineReader = field(default_factory=LineReader)  # with the count of what it could not read
    runs: list[Run] = field(default_factory=list)
    bad_runs: int = 0  # of those, how many make no valid record
    folder: str = ""
    branch: str = ""
    entrypoint: str = ""  # how the client was started
    started: float | None = None
    last_seen: float | None = None
    has_exited: bool = False
    calls: dict[str, Run] = field(default_factory=dict)  # by tool_use_id, those that are known to have started
    unanswered: dict[str, Run] = field(default_factory=dict)  # or answered with an error
    main_agent: str = ""  # what `--agent` named
    cost_state: Line = field(default_factory=dict)
    sidechains: list[list[Run]] = field(default_factory=list)  # the oldest clients wrote subagents into this file

    @property
    def session_id(self) -> str:
        return os.path.basename(self.path).removesuffix(".jsonl")


def read_main(path: str, stand_ins: StandIns) -> Transcript:
    """Reads the main transcript. `runs_of` then reads those of its subagents."""
    transcript, last = Transcript(path, stand_ins, main_agent=stand_ins.main_agent), deque[bytes](maxlen=LAST_LINES)
    reader, calls, sidechains = transcript.reader, CallReader(transcript.calls, transcript.unanswered), _Sidechains()
    for raw in reader.lines(path):
        last.append(raw if len(raw) < MAX_LAST_LINE_BYTES else b"{}")
        mark = _UNUSUAL.search(raw, 0, HEAD_BYTES)
        kind = mark.lastgroup if mark else None
        if not transcript.folder or kind == "agent":
            _take_start(transcript, parse_line(raw) or {})
        if kind == "sidechain":
            sidechains.take(reader.parse(raw))
        elif kind == "cost":
            transcript.cost_state = reader.parse(raw)
        elif calls.wants(raw):
            calls.take(reader.parse(raw))
    for line in stand_ins.lines:
        calls.take(line)
    _take_end(transcript, [parse_line(raw) or {} for raw in last])
    transcript.sidechains = sidechains.finish()
    return transcript


def read_start(path: str) -> Transcript:
    """Only where and when it began."""
    transcript, reader = Transcript(path), LineReader()
    for raw in reader.lines(path):
        _take_start(transcript, reader.parse(raw))
        if transcript.folder:
            break
    return transcript


def run_transcripts(path: str) -> list[str]:
    """The paths of a session's subagents' transcripts."""
    if not path:
        return []
    found = []
    for folder, _, names in os.walk(os.path.join(path.removesuffix(".jsonl"), "subagents")):
        found += [os.path.join(folder, name) for name in names if name.startswith("agent-") and name.endswith(".jsonl")]
    return sorted(found)


def runs_of(transcript: Transcript) -> Iterator[Run]:
    """Those with a transcript of their own, those that only the main thread shows, then the main thread's own."""
    paths = {agent_id_of(path): path for path in [*_files_beside(transcript), *run_transcripts(transcript.path)]}
    agents = [read_turns(path, transcript.reader, name) for name, path in (paths | transcript.stand_ins.files).items()]
    agents += transcript.sidechains
    pairing, runs = Pairing(transcript.calls.values(), transcript.unanswered.values()), list[Run]()
    for turns in sorted(filter(None, agents), key=lambda turns: turns[0].started or 0):
        runs += pairing.runs_of_agent(turns)
    yield from explained_runs(runs)
    yield from pairing.calls_left()
    yield from _main_thread_runs(transcript)


def _main_thread_runs(transcript: Transcript) -> list[Run]:
    """Under `--agent`, each prompt begins a run of that agent."""
    if not transcript.main_agent:
        return []
    turns, reader = TurnReader(), LineReader()
    for raw in reader.lines(transcript.path):
        if turns.wants(raw):
            line = reader.parse(raw)
            if not line.get("isSidechain"):
                turns.take(line)
    if not os.path.isfile(transcript.path):
        for line in transcript.stand_ins.lines:
            turns.take(line)
    runs = [run for run in turns.finish() if run.first_reply_id]
    for run in runs:
        # A forked session repeats the reply under the same id.
        run.run_id, run.agent_type, run.is_main_thread = f"main-{run.first_reply_id}", transcript.main_agent, True
    return runs


def _files_beside(transcript: Transcript) -> list[str]:
    """Older clients wrote the subagents of all sessions into the project's folder."""
    names = {f"agent-{call.run_id}.jsonl" for call in transcript.calls.values() if "/" not in call.run_id}
    paths = [os.path.join(os.path.dirname(transcript.path), name) for name in sorted(names)]
    return [path for path in paths if os.path.isfile(path)]


def _take_start(transcript: Transcript, line: Line) -> None:
    if line.get("type") == "agent-setting":
        transcript.main_agent = transcript.main_agent or as_text(line.get("agentSetting"))
    elif not transcript.folder:
        transcript.started = transcript.started or time_of(line)
        transcript.folder, transcript.branch = as_text(line.get("cwd")), as_text(line.get("gitBranch"))
        transcript.entrypoint = as_text(line.get("entrypoint"))


def _take_end(transcript: Transcript, lines: list[Line]) -> None:
    """The client writes its costs as it exits. A message after them means that the session was resumed."""
    transcript.last_seen = max(filter(None, map(time_of, lines)), default=transcript.started)
    kinds = [line.get("type") for line in lines if line.get("type") in ("cost-state", "user", "assistant")]
    transcript.has_exited = kinds[-1:] == ["cost-state"]


class _Sidechains:
    """Agents that ran side by side are told apart by the line that each line follows."""

    def __init__(self) -> None:
        self._readers: list[TurnReader] = []
        self._by_line: dict[str, TurnReader] = {}

    def take(self, line: Line) -> None:
        turns = self._by_line.get(as_text(line.get("parentUuid")))
        if turns is None:
            turns = TurnReader()
            self._readers.append(turns)
        if line_id := as_text(line.get("uuid")):
            self._by_line[line_id] = turns
        turns.take(line)

    def finish(self) -> list[list[Run]]:
        return [turns.finish()[:1] for turns in self._readers]
