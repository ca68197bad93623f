"""Reads a headless run's output: `claude -p --output-format stream-json`, or claude-code-action's execution file.

Both hold the same messages, one per line or as one array. They are laid out as the client's transcripts would be, so
that one reader serves for all.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

from evidence.session_ids import is_session_id
from evidence.transcripts.lines import Line, LineReader, blocks_of, seconds_of
from evidence.transcripts.usage import usage_in_cost_state
from signals.base.fastjson import as_dict, as_list, as_text
from signals.base.files import read_bytes
from signals.base.refusal import Refusal

EXECUTION_FILE = "claude-execution-output.json"
MAX_ARRAY_BYTES = 200 * 10**6
TELLING_LINES = 3

_ARRAY = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[\s*\{")
_ID = re.compile(r"[\w.:@-]{1,128}", re.ASCII)


def is_stream(path: str) -> bool:
    if _is_array(path):
        return True
    reader = LineReader()
    lines = [reader.parse(raw) for raw in islice(reader.lines(path), TELLING_LINES)]
    return any("type" in line and "session_id" in line and "sessionId" not in line for line in lines)


def lay_out(path: str, folder: str, reader: LineReader) -> list[str]:
    """Writes the transcripts of each session in the file into `folder`, and gives the main ones' paths."""
    sessions: dict[str, list[Line]] = defaultdict(list)
    for message in _messages(path, reader):
        if is_session_id(message.get("session_id")) and message["session_id"].strip("."):
            sessions[message["session_id"]].append(message)
    return [_Layout(said, os.path.getmtime(path)).write(os.path.join(folder, name)) for name, said in sessions.items()]


def _is_array(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return _ARRAY.match(file.read(256)) is not None


def _messages(path: str, reader: LineReader) -> Iterator[Line]:
    if not _is_array(path):
        return map(reader.parse, reader.lines(path))
    try:
        return map(as_dict, as_list(json.loads(read_bytes(path, MAX_ARRAY_BYTES), strict=False)))
    except (OSError, ValueError, RecursionError) as error:
        raise Refusal(f"{path} cannot be read as an execution file: {error}") from None


class _Layout:
    def __init__(self, messages: list[Line], written_at: float) -> None:
        self._main: list[Line] = []
        self._agents: dict[str, list[Line]] = defaultdict(list)
        self._files: dict[str, Line] = {}  # beside the agents' transcripts, by name
        self._agent_of_call = _agents_by_call(messages)
        self._typed_skill = ""  # the agent of a typed command, whose answer comes as the main thread's
        self._folder = next((as_text(message["cwd"]) for message in messages if "cwd" in message), "")
        self._clock = next(filter(None, map(_time, messages)), written_at)
        self._main.append(self._line("system"))
        for message in messages:
            self._clock = _time(message) or self._clock + 0.001  # older clients give no times
            self._take(message)

    def write(self, stem: str) -> str:
        subagents = os.path.join(stem, "subagents")
        os.makedirs(subagents, exist_ok=True)
        files = {os.path.join(subagents, name): [value] for name, value in self._files.items()}
        files |= {os.path.join(subagents, f"agent-{agent}.jsonl"): lines for agent, lines in self._agents.items()}
        files[f"{stem}.jsonl"] = self._main
        for path, lines in files.items():
            with open(path, "w") as file:
                file.writelines(json.dumps(line) + "\n" for line in lines)
        return f"{stem}.jsonl"

    def _take(self, message: Line) -> None:
        kind = message.get("subtype") if message.get("type") == "system" else message.get("type")
        if kind in ("user", "assistant"):
            self._take_message(message)
        elif kind == "task_started" and message.get("task_type") == "local_agent":
            self._take_start(message)
        elif kind == "task_notification":
            self._take_end(message)
        elif kind == "result":
            self._take_result(message)

    def _take_message(self, message: Line) -> None:
        body, call = as_dict(message.get("message")), _id(message.get("parent_tool_use_id"))
        if body.get("stop_reason", "") is None:
            body = body | {"usage": None}  # as it stood when the reply began, without its output
        line = self._line(message["type"], message=body, toolUseResult=message.get("tool_use_result"))
        if not call:
            self._main.append(line | {"isMeta": message.get("isSynthetic")})
            if self._typed_skill and "local_command_source" in message:
                self._add_reply(self._typed_skill, content=body.get("content"))
            return
        # "run:" and its call is how records name a subagent whose id is not known.
        agent = _id(message.get("agent_id")) or self._agent_of_call.get(call) or f"run:{call}"
        self._files.setdefault(f"agent-{agent}.meta.json", {"toolUseId": call})
        repeats_the_prompt = message["type"] == "user" and all(b.get("type") == "text" for b in blocks_of(line))
        if not (repeats_the_prompt and agent in self._agents):
            self._agents[agent].append(line)

    def _take_start(self, message: Line) -> None:
        agent, call = _id(message.get("task_id")), _id(message.get("tool_use_id"))
        description = as_text(message.get("description"))
        if not agent:
            return
        meta = {"agentType": message.get("subagent_type"), "description": description, "toolUseId": call}
        self._files.setdefault(f"agent-{agent}.meta.json", meta)
        self._agents[agent].append(self._line("user", message={"content": message.get("prompt")}))
        if not call and description.startswith("/"):
            self._typed_skill = agent
            self._files[f"agent-{agent}.forked-skill.json"] = {"skillName": description[1:].partition(" ")[0]}

    def _take_end(self, message: Line) -> None:
        """A foreground agent's text is not in the stream, but its end repeats the last of it."""
        agent = _id(message.get("task_id"))
        is_whole = message.get("status") == "completed" and "turn_limit" not in message
        if agent in self._agents and is_whole and "report_message_uuids" in message:
            self._add_reply(agent, content=message.get("summary"))

    def _take_result(self, message: Line) -> None:
        cost_state = self._line("cost-state", modelUsage=message.get("modelUsage"))
        self._main.append(cost_state)
        if message.get("num_turns") == 0 and list(self._agents) == [self._typed_skill]:
            for model, usage in usage_in_cost_state(cost_state).items():  # nothing else spent any
                self._add_reply(self._typed_skill, id=model, model=model, usage=usage)

    def _add_reply(self, agent: str, **body: object) -> None:
        lines = self._agents[agent]
        models = [line["message"]["model"] for line in lines if "model" in line["message"]]
        body = {"id": f"{agent}-{len(lines)}", "model": models[-1] if models else ""} | body
        lines.append(self._line("assistant", message=body))

    def _line(self, kind: str, **more: object) -> Line:
        stamp = datetime.fromtimestamp(self._clock, UTC).isoformat()
        return {"type": kind, "timestamp": stamp, "cwd": self._folder, **more}


def _agents_by_call(messages: list[Line]) -> dict[str, str]:
    agents: dict[str, str] = {}
    for message in messages:
        if agent := _id(as_dict(message.get("tool_use_result")).get("agentId")):
            agents |= {_id(block.get("tool_use_id")): agent for block in blocks_of(message)}
        elif message.get("subtype") == "task_started" and (agent := _id(message.get("task_id"))):
            agents[_id(message.get("tool_use_id"))] = agent
    return agents


def _id(value: object) -> str:
    """It becomes part of a file's name."""
    return value if isinstance(value, str) and _ID.fullmatch(value) else ""


def _time(message: Line) -> float | None:
    return seconds_of(as_text(message.get("timestamp") or message.get("written_at")))
