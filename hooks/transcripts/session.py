"""What a session's transcripts say: where and when it ran, and every subagent that it started."""

from __future__ import annotations

import glob
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from evidence.agents import DEFAULT_AGENT
from hooks.client.events import AGENT_TOOLS
from hooks.client.tail import text_of
from hooks.transcripts.lines import Line, LineReader, blocks_of, time_of
from hooks.transcripts.run import Run, read_run
from signals.base.fastjson import as_dict, as_text

# How a result begins when the subagent had started and then failed. Denials and unknown types read otherwise.
FAILED_AFTER_START = "Agent terminated early"
LAST_LINES = 12


@dataclass
class Transcript:
    path: str
    folder: str = ""
    branch: str = ""
    started: float | None = None
    last_seen: float | None = None
    has_exited: bool = False
    calls: dict[str, Run] = field(default_factory=dict)  # by tool_use_id, those that are known to have started
    unanswered: dict[str, Run] = field(default_factory=dict)

    @property
    def session_id(self) -> str:
        return os.path.basename(self.path).removesuffix(".jsonl")


def read_session(path: str, reader: LineReader) -> Transcript:
    transcript, last = Transcript(path), deque[bytes](maxlen=LAST_LINES)
    for raw in reader.lines(path):
        if not transcript.folder:
            _take_start(transcript, reader.parse(raw))
        if b'"tool_use' in raw and _may_concern_a_subagent(transcript, raw):
            _take_blocks(transcript, reader.parse(raw))
        last.append(raw if len(raw) < 1 << 20 else b"{}")
    _take_end(transcript, [LineReader().parse(raw) for raw in last])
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
    pattern = os.path.join(glob.escape(path.removesuffix(".jsonl")), "subagents", "**", "agent-*.jsonl")
    return sorted(glob.glob(pattern, recursive=True)) if path else []


def run_transcript(session_path: str, run_id: str) -> str:
    name = f"agent-{run_id}.jsonl"
    return (
        os.path.join(session_path.removesuffix(".jsonl"), "subagents", name) if session_path and "/" not in name else ""
    )


def runs_of(transcript: Transcript, reader: LineReader) -> Iterator[Run]:
    """Those with a transcript of their own, then those that only the session's transcript shows."""
    calls = dict(transcript.calls)
    by_run_id = {call.run_id: call for call in calls.values() if call.run_id}
    by_prompt = {call.prompt: call for call in transcript.unanswered.values()}
    beside = (
        os.path.join(os.path.dirname(transcript.path), f"agent-{name}.jsonl") for name in by_run_id if "/" not in name
    )
    for path in [*run_transcripts(transcript.path), *filter(os.path.isfile, beside)]:  # older clients wrote them beside
        run = read_run(path, reader)
        call = (
            calls.get(run.tool_use_id)
            or by_run_id.get(run.run_id)
            or (None if run.tool_use_id else by_prompt.get(run.prompt))
        )
        if run.started is not None and (call or run.agent_type):
            calls.pop(call.tool_use_id if call else "", None)
            yield _joined(run, call) if call else run
    yield from calls.values()


def _joined(run: Run, call: Run) -> Run:
    gaps = {
        name: getattr(call, name) for name in ("tool_use_id", "agent_type", "description") if not getattr(run, name)
    }
    return replace(run, **gaps)


def _take_start(transcript: Transcript, line: Line) -> None:
    transcript.started = transcript.started or time_of(line)
    transcript.folder, transcript.branch = as_text(line.get("cwd")), as_text(line.get("gitBranch"))


def _take_end(transcript: Transcript, lines: list[Line]) -> None:
    transcript.last_seen = max(filter(None, map(time_of, lines)), default=transcript.started)
    kinds = [line.get("type") for line in lines if line.get("type") in ("cost-state", "user", "assistant")]
    transcript.has_exited = kinds[-1:] == ["cost-state"]


def _may_concern_a_subagent(transcript: Transcript, raw: bytes) -> bool:
    if b'"Agent"' in raw or b'"Task"' in raw:
        return True
    waiting = transcript.unanswered
    return len(waiting) > 20 or any(tool_use_id.encode("utf-8", "replace") in raw for tool_use_id in waiting)


def _take_blocks(transcript: Transcript, line: Line) -> None:
    for block in blocks_of(line):
        if line.get("type") == "assistant" and block.get("type") == "tool_use" and block.get("name") in AGENT_TOOLS:
            _take_call(transcript, block, time_of(line))
        elif line.get("type") == "user" and (
            call := transcript.unanswered.pop(as_text(block.get("tool_use_id")), None)
        ):
            _take_result(transcript, call, block, line)


def _take_call(transcript: Transcript, block: Line, at: float | None) -> None:
    given, tool_use_id = as_dict(block.get("input")), as_text(block.get("id"))
    if tool_use_id and at is not None and tool_use_id not in transcript.calls:
        transcript.unanswered[tool_use_id] = Run(
            tool_use_id=tool_use_id,
            agent_type=as_text(given.get("subagent_type")).strip() or DEFAULT_AGENT,
            description=as_text(given.get("description")),
            prompt=as_text(given.get("prompt")).strip(),
            started=at,
        )


def _take_result(transcript: Transcript, call: Run, block: Line, line: Line) -> None:
    result = as_dict(line.get("toolUseResult"))
    if block.get("is_error") and FAILED_AFTER_START not in str(block.get("content"))[:200]:
        return
    call.run_id, call.model = as_text(result.get("agentId")), as_text(result.get("resolvedModel"))
    if report := text_of((result or block).get("content")):
        call.ended = time_of(line)
        call.endings = [(call.ended or call.started or 0.0, report)]
    transcript.calls[call.tool_use_id] = call
