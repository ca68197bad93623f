"""What one subagent's transcript says of its run."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from evidence.wire.records import TOKEN_KINDS
from hooks.client.tail import text_of, token_count
from hooks.transcripts.lines import Line, LineReader, blocks_of, time_of
from signals.base.fastjson import as_dict, as_text
from signals.base.files import read_object

HANDBACK_TOOL = "SubagentHandback"
# A subagent that is restarted ends more than once.
KEPT_ENDINGS = 5
KEPT_FILES = 20


@dataclass
class Run:
    run_id: str = ""
    tool_use_id: str = ""
    agent_type: str = ""
    description: str = ""
    model: str = ""
    started: float | None = None
    ended: float | None = None
    tokens: dict[str, int] | None = None
    prompt: str = ""
    endings: list[tuple[float, str]] = field(default_factory=list)  # each final message, with its time
    written: dict[str, tuple[float, str]] = field(default_factory=dict)  # Markdown files that it wrote, by path


def read_run(path: str, reading: LineReader) -> Run:
    """Empty but for its id if there is no transcript: `/clear` copies meta files without theirs."""
    reader = _RunReader(Run(run_id=os.path.basename(path).removesuffix(".jsonl").removeprefix("agent-")))
    for raw in reading.lines(path):
        if reader.run.started is None or b'"assistant"' in raw:
            reader.take(reading.parse(raw))
    run = reader.finish()
    if run.started is not None:
        meta = read_object(path.removesuffix(".jsonl") + ".meta.json")
        run.agent_type, run.description = as_text(meta.get("agentType")), as_text(meta.get("description"))
        run.tool_use_id, run.model = as_text(meta.get("toolUseId")), run.model or as_text(meta.get("model"))
    return run


class _RunReader:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.usage: dict[str, list[int]] = {}  # a reply is one line a block, each with the usage so far
        self.last: Line = {}
        self.reply_id, self.texts, self.calls_a_tool = "", list[str](), False

    def take(self, line: Line) -> None:
        if self.run.started is None:
            self.run.started = time_of(line)
            self.run.prompt = text_of(blocks_of(line)) if line.get("type") == "user" else ""
        if line.get("type") != "assistant" or line.get("isApiErrorMessage"):
            return
        message = as_dict(line.get("message"))
        reply_id = as_text(message.get("id")) or as_text(line.get("uuid")) or str(len(self.usage))
        if reply_id != self.reply_id:
            self._end_reply()
        self.reply_id, self.last = reply_id, line
        self._count(as_dict(message.get("usage")))
        for block in blocks_of(line):
            self._take_block(block)

    def finish(self) -> Run:
        self._end_reply()
        self.run.ended = time_of(self.last)
        model = as_text(as_dict(self.last.get("message")).get("model"))
        self.run.model = "" if model == "<synthetic>" else model
        if self.usage:
            self.run.tokens = dict(zip(TOKEN_KINDS, map(sum, zip(*self.usage.values(), strict=True)), strict=True))
        return self.run

    def _count(self, usage: Line) -> None:
        if usage:
            counts = [token_count(usage.get(kind)) for kind in TOKEN_KINDS]
            earlier = self.usage.setdefault(self.reply_id, counts)
            if earlier != counts:
                self.usage[self.reply_id] = list(map(max, earlier, counts))

    def _take_block(self, block: Line) -> None:
        if block.get("type") == "text":
            self.texts.append(as_text(block.get("text")))
        elif block.get("type") == "tool_use":
            self.calls_a_tool = True
            given = as_dict(block.get("input"))
            if block.get("name") == HANDBACK_TOOL:
                self._add_ending(max(map(as_text, given.values()), key=len, default=""))
            elif block.get("name") == "Write" and len(self.run.written) < KEPT_FILES:
                path = as_text(given.get("file_path")).removesuffix(".partial")
                if path.lower().endswith(".md"):
                    self.run.written[path] = (self._now(), as_text(given.get("content")))

    def _end_reply(self) -> None:
        if self.texts and not self.calls_a_tool:
            self._add_ending("\n".join(self.texts))
        self.texts, self.calls_a_tool = [], False

    def _add_ending(self, text: str) -> None:
        self.run.endings = [*self.run.endings, (self._now(), text)][-KEPT_ENDINGS:]

    def _now(self) -> float:
        return time_of(self.last) or self.run.started or 0.0
