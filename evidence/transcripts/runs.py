"""A run as transcripts and hooks show it, before anything is made of its report."""

from __future__ import annotations

from dataclasses import dataclass, field

from evidence.transcripts.lines import Line
from evidence.wire.kinds import Tokens, Usage

Said = tuple[float, str]  # when, and what


@dataclass
class Run:
    """One turn of work by one agent. Its texts stay in memory: only records leave it."""

    run_id: str = ""
    tool_use_id: str = ""
    agent_type: str = ""
    description: str = ""
    model: str = ""
    started: float | None = None
    ended: float | None = None
    tokens: Tokens | None = None  # only where its own transcript was read
    prompt: str = ""
    endings: list[Said] = field(default_factory=list)  # final messages: a hook or a second pass makes several
    written: dict[str, Said] = field(default_factory=dict)  # Markdown files that it wrote, by path
    messages: list[Said] = field(default_factory=list)  # sent to other agents
    data: list[tuple[float, Line]] = field(default_factory=list)  # the input of tools such as `StructuredOutput`
    aside: Said | None = None  # the last text that came with a tool call
    usage: Usage | None = None
    unfinished: bool = False
    is_resumed: bool = False
    follow_up: str = ""  # what a resumed agent was asked; `prompt` stays its first request
    is_main_thread: bool = False
    is_in_workflow: bool = False
    phase: str = ""  # of its workflow
    nickname: str = ""  # a teammate's, or the name that a dispatch gave
    is_teammate: bool = False
    skill: str = ""
    prompt_version: str = ""
    folder: str = ""
    branch: str = ""
    first_reply_id: str = ""
    output_folder: str = ""  # the one word of its prompt that a hook keeps

    @property
    def has_reported(self) -> bool:
        return bool(self.endings or self.messages or self.data or self.written)
