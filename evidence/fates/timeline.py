"""What a session did after a given time, from all of its transcripts. Events hold text, and are never stored."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import dropwhile, groupby
from typing import Literal

from evidence.agents import AGENT_TOOLS
from evidence.transcripts.lines import (
    Line,
    LineReader,
    blocks_of,
    is_tool_result,
    mark_of_call,
    parse_line,
    seconds_of,
    time_of,
)
from evidence.transcripts.session import run_transcripts
from evidence.transcripts.turns import EDIT_TOOLS, agent_id_of
from signals.base.fastjson import as_dict, as_list, as_number, as_text

OUTCOME_TOOL = "ReportFindings"
MAX_COMMAND = 20_000
MAX_WAITING_CALLS = 50

# What the client and other agents write in a person's place.
_NOT_A_PERSON = re.compile(r"<(?:task|teammate|local|command|system|bash|agent)-|\[Request interrupted|This session is")
_LAUNCHED = ("Async agent launched", "Spawned successfully", "Fork started")
WRITES_FILES = re.compile(
    r"\b(?:g?sed|perl) [^\n|;&]{0,200}?(?<= )(?:-(?![IM])[a-zA-Z\d]{0,6}i|--in-place)"
    r"""|write_text\(|writeFile(?:Sync)?\(|, ?["'][wa]["']\)|\b(?:cat ?>>?|tee(?: -a)? ) ?["']?[\w./-]+\.[a-z]"""
)
_CHANGES_FILES = re.compile(
    r"\bgit (?:-C \S+ )?(?:commit|apply|checkout|restore|revert|reset|stash|rm|mv)\b|(?:^|[;&\n] ?)(?:rm|mv|patch) |"
    + WRITES_FILES.pattern
)
_STAMP = re.compile(rb'"timestamp": ?"([^"]{10,40})"')
# Only lines that hold one of these marks are parsed.
_OUTCOMES = mark_of_call(OUTCOME_TOOL)
_CHANGES = mark_of_call(OUTCOME_TOOL, "Bash", *EDIT_TOOLS)
_WORDS = mark_of_call(*AGENT_TOOLS, "SendMessage") + rb'|"text"|"content": ?"|"prompt"'


@dataclass(frozen=True)
class Message:
    """What the person typed, or what the model told them."""

    at: float
    by: Literal["model", "person"]
    text: str


@dataclass(frozen=True)
class Handover:
    """The prompt of an agent."""

    at: float
    tool_use_id: str
    text: str


@dataclass(frozen=True)
class Answer:
    """What an agent gave back. A teammate's message has no `tool_use_id`."""

    at: float
    tool_use_id: str
    text: str


@dataclass(frozen=True)
class Command:
    """A shell command that succeeded, and that commits, changes files or takes changes back."""

    at: float
    text: str


@dataclass(frozen=True)
class Hunk:
    """Adjacent changed lines, numbered as they were before the edit. An insertion removes none."""

    start: int
    removed: int
    added: int


@dataclass(frozen=True)
class Edit:
    """An edit that succeeded. Only the main thread's transcript gives `hunks`."""

    at: float
    path: str
    removed: tuple[str, ...]
    added: tuple[str, ...]
    hunks: tuple[Hunk, ...] = ()
    is_whole_file: bool = False


@dataclass(frozen=True)
class Outcome:
    """One finding of a `ReportFindings` call, with what the model says that it did about it."""

    at: float
    text: str
    file: str
    line: int | None
    outcome: str


Event = Message | Handover | Answer | Command | Edit | Outcome


def events_after(path: str, since: float, reviewers: Collection[str] = (), *, words: bool = True) -> list[Event]:
    """In order of time. Without `words` there are no messages, prompts or answers, and far less is parsed.

    `reviewers` are the ids of runs whose own writing is their report, and no edit. They give only outcomes, which may
    come before the report.
    """
    events = list(_Thread(_CHANGES + b"|" + _WORDS if words else _CHANGES, words=words).events(path, since))
    for file in run_transcripts(path):
        if agent_id_of(file) in reviewers:
            events += [event for event in _Thread(_OUTCOMES).events(file, 0) if isinstance(event, Outcome)]
        else:
            events += _Thread(_CHANGES).events(file, since)
    return sorted(events, key=lambda event: event.at)


class _Thread:
    """Turns the lines of one transcript into events."""

    def __init__(self, marks: bytes, *, words: bool = False) -> None:
        self._marks, self._words = re.compile(marks), words
        self._waiting: dict[str, Line] = {}  # a call waits for its result, since it may fail or be refused
        self._seen: set[str] = set()  # a resumed session may repeat its lines

    def events(self, path: str, since: float) -> Iterator[Event]:
        for raw in dropwhile(lambda raw: _is_before(raw, since), LineReader().lines(path)):
            if not self._may_matter(raw):
                continue
            line = parse_line(raw) or {}
            at, uuid = time_of(line), as_text(line.get("uuid"))
            if at is None or at < since or (uuid and uuid in self._seen):
                continue
            self._seen.add(uuid)
            speaks = self._words and not line.get("isSidechain")
            if speaks and (text := _text_of(line)):
                yield from _spoken(at, line, text)
            for block in blocks_of(line):
                if block.get("type") == "tool_use":
                    yield from self._call(at, block, speaks)
                elif block.get("type") == "tool_result":
                    yield from self._result(at, block, as_dict(line.get("toolUseResult")))

    def _may_matter(self, raw: bytes) -> bool:
        is_awaited = any(call_id.encode(errors="replace") in raw for call_id in self._waiting)
        return is_awaited or (not is_tool_result(raw) and self._marks.search(raw) is not None)

    def _call(self, at: float, call: Line, speaks: bool) -> Iterator[Event]:
        tool, given, call_id = call.get("name"), as_dict(call.get("input")), as_text(call.get("id"))
        if tool == OUTCOME_TOOL:
            yield from _outcomes(at, given)
        if speaks and tool in (*AGENT_TOOLS, "SendMessage"):
            yield Handover(at, call_id, as_text(given.get("prompt") or given.get("message")))
        changes_files = tool == "Bash" and _CHANGES_FILES.search(as_text(given.get("command"))[:MAX_COMMAND])
        if changes_files or tool in EDIT_TOOLS or (speaks and tool in AGENT_TOOLS):
            self._waiting[call_id] = call
        if len(self._waiting) > MAX_WAITING_CALLS:
            del self._waiting[next(iter(self._waiting))]

    def _result(self, at: float, block: Line, result: Line) -> Iterator[Event]:
        call = self._waiting.pop(as_text(block.get("tool_use_id")), None)
        if call is None or block.get("is_error"):
            return
        given = as_dict(call.get("input"))
        if call["name"] == "Bash":
            yield Command(at, given["command"][:MAX_COMMAND])
        elif call["name"] in EDIT_TOOLS:
            yield _edit(at, given, result)
        elif not (text := _text_of({"message": block})).startswith(_LAUNCHED):
            yield Answer(at, as_text(call.get("id")), text)


def _is_before(raw: bytes, since: float) -> bool:
    """It spares parsing all that came before a review. A line's own time follows its message."""
    found = _STAMP.search(raw, max(raw.rfind(b'"timestamp"'), 0))
    at = seconds_of(found[1].decode(errors="replace")) if found else None
    return at is None or at < since


def _text_of(line: Line) -> str:
    """What arrives while the model is at work is attached to the turn."""
    attachment = as_dict(line.get("attachment"))
    if attachment.get("type") == "queued_command":
        line = {"message": {"content": attachment.get("prompt")}}
    return "\n".join(as_text(block.get("text")) for block in blocks_of(line) if block.get("type") == "text").strip()


def _spoken(at: float, line: Line, text: str) -> Iterator[Event]:
    if line.get("type") == "assistant":
        if not line.get("isApiErrorMessage"):
            yield Message(at, "model", text)
    elif "<task-notification>" in text:
        for note in text.split("<task-notification>")[1:]:
            if result := note.partition("<result>")[2].rpartition("</result>")[0].strip():
                yield Answer(at, note.partition("<tool-use-id>")[2].partition("<")[0], result)
    elif text.startswith("<teammate-message"):
        yield Answer(at, "", text)
    elif not (line.get("isMeta") or line.get("isCompactSummary") or _NOT_A_PERSON.match(text)):
        yield Message(at, "person", text)


def _edit(at: float, given: Line, result: Line) -> Edit:
    """`result` is the call's `toolUseResult`, which a subagent's transcript lacks."""
    path = as_text(given.get("file_path") or given.get("notebook_path")).replace("\\", "/")
    if patch := as_list(result.get("structuredPatch")):
        return _patched(at, path, patch)
    if "content" in given:
        return Edit(at, path, (), tuple(as_text(given["content"]).splitlines()), is_whole_file=True)
    removed, added = [], as_text(given.get("new_source")).splitlines()
    for replacement in map(as_dict, as_list(given.get("edits")) or [given]):
        old = dict.fromkeys(as_text(replacement.get("old_string")).splitlines())
        new = dict.fromkeys(as_text(replacement.get("new_string")).splitlines())
        removed += [line for line in old if line not in new]
        added += [line for line in new if line not in old]
    return Edit(at, path, tuple(removed), tuple(added))


def _patched(at: float, path: str, patch: list[object]) -> Edit:
    """Each part of a patch is a piece of a unified diff, in which unchanged lines may lie between the changes."""
    hunks, removed, added = [], [], []
    for part in map(as_dict, patch):
        number = int(as_number(part.get("oldStart")) or 0)
        # A backslash begins the note that a file has no newline at its end.
        lines = [line for line in map(as_text, as_list(part.get("lines"))) if not line.startswith("\\")]
        for is_change, group in groupby(lines, key=lambda line: line.startswith(("-", "+"))):
            adjacent = list(group)
            came = [line[1:] for line in adjacent if line.startswith("+")]
            if is_change:
                hunks.append(Hunk(number, len(adjacent) - len(came), len(came)))
                removed += [line[1:] for line in adjacent if line.startswith("-")]
                added += came
            number += len(adjacent) - len(came)
    return Edit(at, path, tuple(removed), tuple(added), tuple(hunks))


def _outcomes(at: float, given: Line) -> Iterator[Outcome]:
    for finding in map(as_dict, as_list(given.get("findings"))):
        if outcome := as_text(finding.get("outcome")):
            text = " ".join(as_text(finding.get(key)) for key in ("short_summary", "summary")).strip()
            line = as_number(finding.get("line"))
            yield Outcome(at, text, as_text(finding.get("file")), int(line) if line else None, outcome)
