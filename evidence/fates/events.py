"""What a session can do after a report that bears on its findings. These hold text, and are never stored."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Prompt:
    """A person's turn."""

    at: float
    text: str


@dataclass(frozen=True)
class Message:
    """What the model told the person, or wrote in a commit."""

    at: float
    text: str


@dataclass(frozen=True)
class Handover:
    """The prompt of an agent that is sent to change something."""

    at: float
    text: str


@dataclass(frozen=True)
class Hunk:
    """Adjacent changed lines, numbered as they were before the edit. An insertion removes none."""

    start: int
    removed: int
    added: int

    @property
    def last(self) -> int:
        return self.start + self.removed - 1


@dataclass(frozen=True)
class Edit:
    at: float
    path: str
    changed: str  # the lines that went and the lines that came
    around: str = ""  # unchanged lines beside them
    hunks: tuple[Hunk, ...] = ()  # only the main thread's transcript has them
    is_new_file: bool = False

    @property
    def is_write_up(self) -> bool:
        """A new report or note, which may repeat every finding."""
        return self.is_new_file and self.path.lower().endswith((".md", ".txt", ".rst", ".mdx", ".json", ".partial"))


@dataclass(frozen=True)
class Outcome:
    """One finding of a `ReportFindings` call, with what the model says that it did about it."""

    at: float
    text: str
    file: str
    line: int | None
    fate: str


@dataclass(frozen=True)
class Check:
    """A run that was asked to confirm or refute findings."""

    at: float
    prompt: str
    answer: str


Event = Prompt | Message | Handover | Edit | Outcome
