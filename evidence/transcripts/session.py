"""What a session's transcripts say: where and when it ran, and every run in it."""

import os
import re
from collections import Counter, deque
from dataclasses import dataclass, field
from io import DEFAULT_BUFFER_SIZE

from evidence.roles import Assignment
from evidence.transcripts.calls import CALLED_TOOLS, CallReader
from evidence.transcripts.joining import joined_runs
from evidence.transcripts.lines import Line, LineReader, is_tool_result, parse_line, time_of
from evidence.transcripts.main_thread import MainTurns, may_ask_for_a_review, may_call_for_a_review
from evidence.transcripts.runs import Run
from evidence.transcripts.tail import SIDE_FILES
from evidence.transcripts.turns import DATA_TOOLS, TurnReader, agent_id_of, read_turns
from evidence.transcripts.usage import Spending
from signals.base.fastjson import as_text

LAST_LINES = 12
MAX_LAST_LINE_BYTES = 1 << 20
# The client's own keys come first in a line, so a long one need not be searched to its end for them.
HEAD_BYTES = 120

_SIDECHAIN = re.compile(rb'"isSidechain": ?true')
_OF_THE_SESSION = re.compile(rb'"(?:cost-state|agent-setting)"')
# Few lines have any of these values, so one search spares the others three.
_MARK = re.compile(f'": ?"(?:{"|".join((*CALLED_TOOLS, *DATA_TOOLS))}|fast|us)"'.encode())
_SURCHARGE = re.compile(rb'"(?:fast|us)"')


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
    turns: MainTurns = field(default_factory=MainTurns)
    surcharged: Spending = field(default_factory=Spending)  # the main thread's fast and regional requests
    main_agent: str = ""  # what `--agent` named
    cost_state: Line = field(default_factory=dict)

    @property
    def session_id(self) -> str:
        return os.path.basename(self.path).removesuffix(".jsonl")


def read_runs(transcript: Transcript) -> list[Run]:
    """Those with a transcript of their own, those that only the main thread shows, then those under `--agent`."""
    path = transcript.path
    paths = {agent_id_of(own): own for own in run_transcripts(path)} | transcript.stand_ins.files
    calls = CallReader(paths)
    agents = _read_main(transcript, calls)
    for call in calls.started:  # older clients wrote the subagents of all sessions into the project's folder
        beside = os.path.join(os.path.dirname(path), f"agent-{call.run_id}.jsonl")
        if call.run_id not in paths and "/" not in call.run_id and os.path.isfile(beside):
            paths[call.run_id] = beside
    agents += [read_turns(own, transcript.reader, run_id) for run_id, own in paths.items()]
    runs = joined_runs(agents, calls.started, calls.asked)
    return runs + _main_agents_runs(transcript) if transcript.main_agent else runs


def _read_main(transcript: Transcript, calls: CallReader) -> list[list[Run]]:
    """Returns the runs of the subagents that the oldest clients wrote into the same file."""
    reader, last, sidechains = transcript.reader, deque[bytes](maxlen=LAST_LINES), _Sidechains()
    for raw in reader.lines(transcript.path):
        last.append(raw if len(raw) < MAX_LAST_LINE_BYTES else b"{}")
        if not transcript.folder:
            _take_start(transcript, parse_line(raw) or {})
        if _SIDECHAIN.search(raw, 0, HEAD_BYTES):
            sidechains.take(reader.parse(raw))
        elif is_tool_result(raw):
            if calls.awaits(raw):
                calls.take(reader.parse(raw))
        else:
            is_marked = _MARK.search(raw) is not None
            if calls.wants(raw, is_marked):
                calls.take(reader.parse(raw))
            _take_own_line(transcript, raw, is_marked)
    for line in transcript.stand_ins.lines:
        calls.take(line)
    _take_end(transcript, [parse_line(raw) or {} for raw in last])
    return sidechains.finish()


def _take_own_line(transcript: Transcript, raw: bytes, is_marked: bool) -> None:
    if b'"assistant"' in raw:
        transcript.turns.take(raw, may_begin=is_marked and may_call_for_a_review(raw))
        if is_marked and _SURCHARGE.search(raw, raw.rfind(b'"usage"')):
            transcript.surcharged.count(parse_line(raw) or {})
    elif b'"user"' in raw:
        transcript.turns.take(raw, may_begin=may_ask_for_a_review(raw))
    elif _OF_THE_SESSION.search(raw, 0, HEAD_BYTES):
        line = transcript.reader.parse(raw)
        _take_start(transcript, line)
        if line.get("type") == "cost-state":
            transcript.cost_state = line


def read_start(path: str) -> Transcript:
    """Only where and when it began."""
    transcript = Transcript(path)
    for raw in transcript.reader.lines(path, DEFAULT_BUFFER_SIZE):
        _take_start(transcript, parse_line(raw) or {})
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
    return sorted(path for path in found if not os.path.basename(path).startswith(SIDE_FILES))


def _main_agents_runs(transcript: Transcript) -> list[Run]:
    """Under `--agent`, each prompt begins a run of that agent."""
    turns, reader = TurnReader(), LineReader()
    for raw in reader.lines(transcript.path):
        if not _SIDECHAIN.search(raw, 0, HEAD_BYTES):
            turns.take_raw(raw, reader)
    if not os.path.isfile(transcript.path):
        for line in transcript.stand_ins.lines:
            turns.take(line)
    runs, seen = [run for run in turns.finish() if run.first_reply_id], Counter[str]()
    for run in runs:
        seen[run.first_reply_id] += 1  # a forked session repeats a reply's id, and so may a gateway
        run.run_id = f"main-{run.first_reply_id}#{seen[run.first_reply_id]}".removesuffix("#1")
        run.agent_type, run.is_main_thread = transcript.main_agent, True
    return runs


def _take_start(transcript: Transcript, line: Line) -> None:
    if line.get("type") == "agent-setting":
        transcript.main_agent = transcript.main_agent or as_text(line.get("agentSetting"))
    elif not transcript.folder:
        transcript.started = transcript.started or time_of(line)
        transcript.folder, transcript.branch = as_text(line.get("cwd")), as_text(line.get("gitBranch"))
        transcript.entrypoint = as_text(line.get("entrypoint"))


def _take_end(transcript: Transcript, lines: list[Line]) -> None:
    """The client writes its costs as it exits. A message after them means that the session was resumed."""
    transcript.last_seen = max(filter(None, map(time_of, lines)), default=transcript.started)  # they are not in order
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
