"""Splits one agent's lines into runs: a request, the work, and whatever it reported."""

import os

from evidence.agents import AGENT_TOOLS, DEFAULT_AGENT
from evidence.transcripts import frames
from evidence.transcripts.lines import Line, LineReader, blocks_of, is_tool_result, time_of, words_in
from evidence.transcripts.runs import Run
from evidence.transcripts.tail import FORK_FRAME
from evidence.transcripts.usage import SYNTHETIC_MODEL, Spending
from evidence.wire.records import digest
from signals.base.fastjson import as_dict, as_list, as_text
from signals.base.files import read_object

HANDBACK_TOOL = "SubagentHandback"
EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
DATA_TOOLS = ("StructuredOutput", "ReportFindings")
# An agent that stops after one of these has tidied up. One that stops after any other tool was still at work.
CLOSING_TOOLS = (HANDBACK_TOOL, *DATA_TOOLS, "SendMessage", "TodoWrite", "TaskUpdate", "TaskList")
# Text in the user's place that asks for no new work.
NO_REQUESTS = (frames.NOTIFICATION, frames.TEAMMATE_MESSAGE, "<system-reminder>", "<local-command-", "<bash-")
KEPT_ENDINGS = 5
KEPT_MESSAGES = 50
KEPT_FILES = 20
VERSION_LENGTH = 12


def version_of(definition: str) -> str:
    """A prompt version: the start of the checksum of an agent's definition."""
    body = definition.replace("\r\n", "\n").strip()
    return digest(body)[:VERSION_LENGTH] if body else ""


class TurnReader:
    """`call_id` is the call that started the agent, if known."""

    def __init__(self, call_id: str = "") -> None:
        self._call_id = call_id
        self._done: list[Run] = []
        self._has_request = False
        self._version = ""
        self._from_hooks: list[str] = []
        self._begin(Run())

    def take_raw(self, raw: bytes, reader: LineReader) -> None:
        """A result is parsed only where it may begin a fork, or name the sender of a message."""
        if not is_tool_result(raw):
            if not raw.startswith(b'{"type":"api-request'):
                self.take(reader.parse(raw))
        elif not self._has_request or any(name in (*AGENT_TOOLS, "SendMessage") for name in self._tools):
            self.take(reader.parse(raw))
        else:
            self._spending.replies.note_result()

    def take(self, line: Line) -> None:
        kind = line.get("type")
        if kind == "assistant":
            self._take_reply(line)
        elif kind == "user":
            self._take_user(line)
        elif kind == "attachment":
            self._take_attachment(as_dict(line.get("attachment")))

    def finish(self) -> list[Run]:
        self._end_turn()
        return self._done

    def _begin(self, run: Run) -> None:
        self._run = run
        self._spending = Spending()
        self._last: Line = {}  # the latest line of a reply
        self._is_at_rest = False  # whether the last whole reply left no work in hand
        # The reply that is being read. Each of its blocks is a line of its own.
        self._reply_id = ""
        self._texts: list[str] = []
        self._tools: list[str] = []

    def _take_attachment(self, attachment: Line) -> None:
        if attachment.get("type") == "prompt_snapshot" and (parts := as_list(attachment.get("systemPrompt"))):
            self._version = version_of(as_text(parts[0]))
        elif attachment.get("type") == "hook_additional_context":
            self._from_hooks += map(as_text, as_list(attachment.get("content")))

    def _take_user(self, line: Line) -> None:
        self._spending.replies.note_result()
        if not (text := words_in(line)):
            routing = as_dict(as_dict(line.get("toolUseResult")).get("routing"))
            self._run.nickname = self._run.nickname or as_text(routing.get("sender"))
        elif not self._has_request or text.startswith(FORK_FRAME):
            # Whatever came before is the history that a fork inherits, and was paid for by its parent.
            self._done, self._has_request = [], True
            self._begin(Run(prompt=frames.request_in(text), is_teammate=text.startswith(frames.TEAMMATE_MESSAGE)))
            self._run.begin_at(line)
        elif text.startswith(frames.INTERRUPTION):
            self._end_reply()
            self._is_at_rest = self._is_at_rest and "tool use" not in text
        elif self._last and _is_request(line, text):
            self._end_turn()
            follow_up = frames.request_in(text)
            self._begin(Run(prompt=self._run.prompt, follow_up=follow_up, is_resumed=True, skill=self._run.skill))
            self._run.begin_at(line)

    def _take_reply(self, line: Line) -> None:
        message, run = as_dict(line.get("message")), self._run
        run.begin_at(line)
        if line.get("isApiErrorMessage"):
            self._end_reply()
            self._is_at_rest = False
            return
        if message.get("model") == SYNTHETIC_MODEL:
            return
        reply_id = self._spending.count(line)
        if reply_id != self._reply_id:
            self._end_reply()
        self._reply_id, self._last = reply_id, line
        run.first_reply_id = run.first_reply_id or as_text(message.get("id")) or as_text(line.get("uuid")) or reply_id
        run.skill = run.skill or as_text(line.get("attributionSkill"))
        for block in blocks_of(line):
            if block.get("type") == "text":
                self._texts.append(as_text(block.get("text")))
            elif block.get("name") in AGENT_TOOLS and self._call_id and block.get("id") == self._call_id:
                self._done, self._has_request = [], False  # the parent's reply, which started this agent
                self._begin(Run())
                return
            elif block.get("type") == "tool_use":
                self._take_tool(as_text(block.get("name")), as_dict(block.get("input")))

    def _take_tool(self, name: str, given: Line) -> None:
        run = self._run
        self._tools.append(name)
        if name == HANDBACK_TOOL:
            self._add_ending(max(map(as_text, given.values()), key=len, default=""))
        elif name in DATA_TOOLS:
            run.data = [*run.data, (self._now(), given)][-KEPT_ENDINGS:]
        elif name == "SendMessage" and "request_id" not in given and len(run.messages) < KEPT_MESSAGES:
            # Where both are there, `content` is a preview.
            if text := as_text(given.get("message")) or as_text(given.get("content")):
                run.messages.append((self._now(), text))
        elif name == "Write" and len(run.written) < KEPT_FILES:
            path = as_text(given.get("file_path")).replace("\\", "/").removesuffix(".partial")
            if path.lower().endswith(".md"):
                run.written[path] = (self._now(), as_text(given.get("content")))

    def _end_reply(self) -> None:
        text = "\n".join(self._texts).strip()
        if self._tools:
            self._is_at_rest = all(name in CLOSING_TOOLS for name in self._tools)
            if text:
                self._run.aside = (self._now(), text)
        elif text:
            self._is_at_rest = True
            self._add_ending(text)
        self._texts, self._tools = [], []

    def _end_turn(self) -> None:
        self._end_reply()
        run = self._run
        if run.started is None:
            return
        if self._is_at_rest and run.aside and not run.has_reported:
            run.endings = [run.aside]
        run.ended = time_of(self._last)
        run.model = as_text(as_dict(self._last.get("message")).get("model"))
        run.usage = self._spending.usage()
        run.given = "\n".join([run.prompt, *self._from_hooks])
        run.prompt_version = self._version
        # A message or a file may be a note along the way, unless the agent then came to rest.
        has_finished = run.endings or run.data or (self._is_at_rest and run.has_reported)
        run.unfinished = not has_finished
        self._done.append(run)

    def _add_ending(self, text: str) -> None:
        self._run.endings = [*self._run.endings, (self._now(), text)][-KEPT_ENDINGS:]

    def _now(self) -> float:
        return time_of(self._last) or self._run.started or 0.0


def _is_request(line: Line, text: str) -> bool:
    """The client's own prompts, such as a hook's feedback or a second pass, go on with the same run."""
    if line.get("isCompactSummary") or text.startswith(NO_REQUESTS):
        return False
    return not line.get("isMeta") or as_dict(line.get("origin")).get("kind") in ("coordinator", "human", "peer")


def read_turns(path: str, reader: LineReader, run_id: str = "") -> list[Run]:
    """The first run, and one for each time that the agent was resumed. `/clear` leaves meta files with none."""
    stem = path.removesuffix(".jsonl")
    meta = read_object(f"{stem}.meta.json")
    turns = TurnReader(as_text(meta.get("toolUseId")))
    for raw in reader.lines(path):
        turns.take_raw(raw, reader)
    runs = turns.finish()
    for run in runs:
        run.run_id = run_id or agent_id_of(path)
        run.is_in_workflow = "/subagents/workflows/" in path
        _describe(run, meta)
        if not run.skill and not meta.get("toolUseId"):
            run.skill = as_text(read_object(f"{stem}.forked-skill.json").get("skillName"))
    return runs


def agent_id_of(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl").removeprefix("agent-")


def _describe(run: Run, meta: Line) -> None:
    """For a teammate, the meta file's `agentType` is its nickname."""
    run.agent_type = as_text(meta.get("agentType"))
    run.description = as_text(meta.get("description"))
    run.phase = as_text(meta.get("workflowPhase"))
    run.nickname = as_text(meta.get("name")) or run.nickname
    if not run.is_resumed:
        run.tool_use_id = as_text(meta.get("toolUseId"))
    if meta.get("taskKind") == "in_process_teammate" or meta.get("teamName"):
        run.is_teammate = True
        run.nickname = run.nickname or run.agent_type
        run.agent_type = as_text(meta.get("customAgentType")) or DEFAULT_AGENT
    elif run.is_teammate and not run.tool_use_id:
        run.nickname, run.agent_type = run.nickname or run.agent_type, ""  # only its call tells its definition
