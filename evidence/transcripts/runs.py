"""A run as transcripts show it."""

import json
from dataclasses import dataclass, field
from typing import Self

from evidence.agents import SYNTHESIS_AGENT, agent_key
from evidence.findings import Report
from evidence.transcripts.lines import Line, time_of
from evidence.wire.records import Usage
from signals.base.fastjson import as_text

Said = tuple[float, str]  # when, and what


@dataclass(frozen=True)
class Answer:
    """A text of a run's, and what its layout declares."""

    at: float
    report: Report
    text: str
    path: str = ""  # of the file that holds it


@dataclass(eq=False)
class Run:
    """One turn of work by one agent. Its texts stay in memory: only records leave it."""

    run_id: str = ""
    tool_use_id: str = ""
    agent_type: str = ""
    description: str = ""
    model: str = ""
    started: float | None = None
    ended: float | None = None
    prompt: str = ""
    given: str | None = None  # its prompt and what hooks added, as it got them. Only its own transcript tells
    endings: list[Said] = field(default_factory=list)  # final messages: a hook or a second pass makes several
    written: dict[str, Said] = field(default_factory=dict)  # Markdown files that it wrote, by path
    messages: list[Said] = field(default_factory=list)  # sent to other agents
    data: list[tuple[float, Line]] = field(default_factory=list)  # the input of tools such as `StructuredOutput`
    aside: Said | None = None  # the last text that came with a tool call
    usage: Usage | None = None
    unfinished: bool = False
    has_returned: bool = False  # its caller has heard of its end, good or bad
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
    # What `read_session` makes of the above.
    job: str | None = None
    reviewer: str = ""
    workflow: str = ""
    saw_prompt: bool = False
    answers: list[Answer] = field(default_factory=list)

    def begin_at(self, line: Line) -> None:
        """Unless it has begun."""
        if self.started is None:
            self.started = time_of(line)
            self.folder, self.branch = as_text(line.get("cwd")), as_text(line.get("gitBranch"))

    def resume(self, earlier: Self, follow_up: str) -> None:
        """Makes it a later turn of that run's agent."""
        self.run_id, self.agent_type, self.nickname = earlier.run_id, earlier.agent_type, earlier.nickname
        self.description, self.prompt, self.skill = earlier.description, earlier.prompt, earlier.skill
        self.is_resumed, self.follow_up = True, follow_up

    @property
    def has_reported(self) -> bool:
        return bool(self.endings or self.messages or self.data or self.written)

    @property
    def is_synthesis(self) -> bool:
        return agent_key(self.agent_type) == SYNTHESIS_AGENT

    @property
    def report_text(self) -> str:
        """Its report, or else whatever it answered last."""
        if self.answers:
            return self.answers[0].text
        if self.data:
            return json.dumps(self.data[-1][1])
        said = self.messages or self.endings
        return said[-1][1] if said else ""
