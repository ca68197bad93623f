"""What a session did after a given time, from all of its transcripts. Events hold text, and are never stored."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import dropwhile, groupby
from typing import Literal, NamedTuple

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
    words_in,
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
    """What the person typed or the model told them, an agent's prompt, or what the agent gave back."""

    at: float
    kind: Literal["person", "model", "prompt", "answer"]
    text: str
    tool_use_id: str | None = None  # of an agent's call; empty for a teammate's message


@dataclass(frozen=True)
class Command:
    """A shell command that succeeded, and that commits, changes files or takes changes back."""

    at: float
    text: str


class Hunk(NamedTuple):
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


Event = Message | Command | Edit | Outcome


def events_after(path: str, since: float, reviewers: Collection[str] = (), *, words: bool = True) -> list[Event]:
    """In order of time. Without `words` there are no messages, and far less is parsed.

    `reviewers` are the ids of runs whose own writing is their report, and no edit. They give only outcomes, which may
    come before the report.
    """
    events = list(_events(path, since, _CHANGES + b"|" + _WORDS if words else _CHANGES, words=words))
    for file in run_transcripts(path):
        if agent_id_of(file) in reviewers:
            events += [event for event in _events(file, 0, _OUTCOMES) if isinstance(event, Outcome)]
        else:
            events += _events(file, since, _CHANGES)
    return sorted(events, key=lambda event: event.at)


def _events(path: str, since: float, marks: bytes, *, words: bool = False) -> Iterator[Event]:
    waiting: dict[str, Line] = {}  # a call waits for its result, since it may fail or be refused
    for at, line in _lines(path, since, re.compile(marks), waiting):
        speaks = words and not line.get("isSidechain")
        if speaks and (text := _text_of(line)):
            yield from _spoken(at, line, text)
        for block in blocks_of(line):
            if block.get("type") == "tool_use":
                tool, given, call_id = block.get("name"), as_dict(block.get("input")), as_text(block.get("id"))
                if tool == OUTCOME_TOOL:
                    yield from _outcomes(at, given)
                if speaks and tool in (*AGENT_TOOLS, "SendMessage"):
                    yield Message(at, "prompt", as_text(given.get("prompt") or given.get("message")), call_id)
                changes_files = tool == "Bash" and _CHANGES_FILES.search(as_text(given.get("command"))[:MAX_COMMAND])
                if changes_files or tool in EDIT_TOOLS or (speaks and tool in AGENT_TOOLS):
                    waiting[call_id] = block
                if len(waiting) > MAX_WAITING_CALLS:
                    del waiting[next(iter(waiting))]
            elif block.get("type") == "tool_result":
                call = waiting.pop(as_text(block.get("tool_use_id")), None)
                if call and not block.get("is_error"):
                    yield from _result(at, call, block, as_dict(line.get("toolUseResult")))


def _lines(path: str, since: float, marks: re.Pattern[bytes], awaited: Collection[str]) -> Iterator[tuple[float, Line]]:
    """With its time, each line that holds a mark or the id of a call that is awaited by then."""
    seen = set()  # a resumed session may repeat its lines
    for raw in dropwhile(lambda raw: is_tool_result(raw) or _is_before(raw, since), LineReader().lines(path)):
        is_awaited = awaited and any(call_id.encode(errors="replace") in raw for call_id in awaited)
        if is_awaited or (not is_tool_result(raw) and marks.search(raw)):
            line = parse_line(raw) or {}
            at, uuid = time_of(line), as_text(line.get("uuid"))
            if at is not None and at >= since and not (uuid and uuid in seen):
                seen.add(uuid)
                yield at, line


def _result(at: float, call: Line, block: Line, result: Line) -> Iterator[Event]:
    if call["name"] == "Bash":
        yield Command(at, call["input"]["command"][:MAX_COMMAND])
    elif call["name"] in EDIT_TOOLS:
        yield _edit(at, as_dict(call.get("input")), result)
    elif not (text := words_in({"message": block})).startswith(_LAUNCHED):
        yield Message(at, "answer", text, as_text(call.get("id")))


def _is_before(raw: bytes, since: float) -> bool:
    """It spares parsing all that came before a review. A line's own time follows its message."""
    found = _STAMP.search(raw, max(raw.rfind(b'"timestamp"'), 0))
    at = seconds_of(found[1].decode(errors="replace")) if found else None
    return at is None or at < since


def _text_of(line: Line) -> str:
    """What arrives while the model is at work is attached to the turn."""
    attachment = as_dict(line.get("attachment"))
    if attachment.get("type") == "queued_command":
        return words_in({"message": {"content": attachment.get("prompt")}})
    return words_in(line)


def _spoken(at: float, line: Line, text: str) -> Iterator[Event]:
    if line.get("type") == "assistant":
        if not line.get("isApiErrorMessage"):
            yield Message(at, "model", text)
    elif "<task-notification>" in text:
        for note in text.split("<task-notification>")[1:]:
            if result := note.partition("<result>")[2].rpartition("</result>")[0].strip():
                yield Message(at, "answer", result, note.partition("<tool-use-id>")[2].partition("<")[0])
    elif text.startswith("<teammate-message"):
        yield Message(at, "answer", text, "")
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
