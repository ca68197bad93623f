"""Reads events from a session's transcripts, in order of time, each file from where it was last left."""

from __future__ import annotations

import heapq
import os
import re
from collections.abc import Collection, Iterable, Iterator

from evidence.agents import AGENT_TOOLS
from evidence.fates.bookmarks import Bookmark
from evidence.fates.edits import EDIT_TOOLS, edits_of_call, may_edit
from evidence.fates.events import Edit, Event, Handover, Message, Outcome, Prompt
from evidence.fates.watches import DISMISSED, FIXED
from evidence.roles.words import WORKING, leading_word, words_of
from evidence.transcripts.lines import Line, blocks_of, is_tool_result, mark_of_call, parse_line, time_of
from evidence.transcripts.session import run_transcripts
from evidence.transcripts.subagents import agent_id_of
from signals.base.fastjson import as_dict, as_list, as_number, as_text

OUTCOME_TOOL = "ReportFindings"
OUTCOMES = {"fixed": FIXED, "skipped": DISMISSED, "no_change_needed": DISMISSED}
MAX_WAITING_EDITS = 50
# What the client and other agents write in a person's place.
NOT_A_PERSON = (
    "<task-",
    "<teammate",
    "<local-",
    "<command-",
    "<system-",
    "<bash-",
    "<agent-",
    "[Request interrupted",
    "This session is",
)
# Reports, plans and notes to self, which repeat findings and fix none.
NOT_THE_WORK = ("/.clavain/", "/.claude/projects/", "/.claude/plans/")

_OF_FIXES = re.compile(r"(?i)\b(?:fix|address|resolve|finding|reviewer|feedback)")

# Only lines that hold one of these marks are parsed.
_REVIEWER_MARKS = re.compile(mark_of_call(OUTCOME_TOOL))
_WORKER_MARKS = re.compile(mark_of_call(OUTCOME_TOOL, "Bash", *EDIT_TOOLS))
_MAIN_MARKS = re.compile(
    mark_of_call(OUTCOME_TOOL, "Bash", *EDIT_TOOLS, *AGENT_TOOLS, "SendMessage") + rb'|"text"|"content": ?"'
)


def read_events(path: str, bookmarks: dict[str, Bookmark], since: float, reviewers: Collection[str]) -> Iterator[Event]:
    """Moves the bookmarks. `reviewers` are the ids of runs whose own writing is their report, and no edit."""

    def events_in(file: str, thread: _Thread, start: float) -> Iterator[Event]:
        bookmark = bookmarks.setdefault(os.path.basename(file), Bookmark())
        return thread.events(bookmark.new_lines(file, start))

    streams: list[Iterable[Event]] = [events_in(path, _Thread(_MAIN_MARKS, is_main=True), since)]
    for file in run_transcripts(path):
        if agent_id_of(file) in reviewers:
            events = events_in(file, _Thread(_REVIEWER_MARKS), 0)  # its outcomes come before its report
        else:
            events = events_in(file, _Thread(_WORKER_MARKS), since)
        # Read at once: a session can have more subagents than a process may have open files.
        streams.append(list(events))
    return heapq.merge(*streams, key=lambda event: event.at)


class _Thread:
    """Turns the lines of one transcript into events."""

    def __init__(self, marks: re.Pattern[bytes], *, is_main: bool = False) -> None:
        self._marks, self._is_main = marks, is_main
        self._waiting: dict[str, Line] = {}  # an edit waits for its result, since it may fail or be refused

    def events(self, lines: Iterator[bytes]) -> Iterator[Event]:
        for raw in lines:
            if not self._may_matter(raw):
                continue
            line = parse_line(raw) or {}
            at = time_of(line)
            if at is None:
                continue
            if line.get("type") == "assistant" and not line.get("isApiErrorMessage"):
                yield from self._reply(at, line)
            elif line.get("type") == "user":
                yield from self._user_line(at, line)

    def _may_matter(self, raw: bytes) -> bool:
        if not is_tool_result(raw):
            return self._marks.search(raw) is not None
        for call_id in self._waiting:
            if call_id.encode(errors="replace") in raw:
                return True
        # The call may have been read at an earlier turn. Only the main thread's results tell the edit by themselves.
        return self._is_main and b'"structuredPatch"' in raw

    def _reply(self, at: float, line: Line) -> Iterator[Event]:
        for block in blocks_of(line):
            if block.get("type") != "text":
                yield from self._call(at, block)
            elif self._is_main and not line.get("isSidechain"):
                yield Message(at, as_text(block.get("text")))

    def _call(self, at: float, call: Line) -> Iterator[Event]:
        tool, given = call.get("name"), as_dict(call.get("input"))
        if tool == OUTCOME_TOOL:
            yield from _outcomes(at, given)
        elif tool in AGENT_TOOLS:
            yield from _handover(at, as_text(given.get("description")), as_text(given.get("prompt")))
        elif tool == "SendMessage":
            yield from _handover(at, as_text(given.get("summary")), as_text(given.get("message")))
        elif tool in EDIT_TOOLS:
            self._wait_for(call)
        elif tool == "Bash":
            command = as_text(given.get("command"))
            if may_edit(command):
                self._wait_for(call)
            if "git commit" in command:
                # Under this heading, each line of its message tells of a fix.
                yield Message(at, "Committed these fixes:\n" + command.partition("git commit")[2])

    def _wait_for(self, call: Line) -> None:
        self._waiting[as_text(call.get("id"))] = call
        if len(self._waiting) > MAX_WAITING_EDITS:
            del self._waiting[next(iter(self._waiting))]

    def _user_line(self, at: float, line: Line) -> Iterator[Event]:
        answers = [block for block in blocks_of(line) if block.get("type") == "tool_result"]
        result = as_dict(line.get("toolUseResult"))
        for answer in answers:
            call = self._waiting.pop(as_text(answer.get("tool_use_id")), {})
            if not answer.get("is_error") and (call or result.get("structuredPatch")):
                edits = edits_of_call(at, as_text(call.get("name")), as_dict(call.get("input")), result)
                yield from filter(_is_work, edits)
        if self._is_main and not answers and (text := _typed_by_a_person(line)):
            yield Prompt(at, text)


def _typed_by_a_person(line: Line) -> str:
    if line.get("isMeta") or line.get("isCompactSummary") or line.get("isSidechain"):
        return ""
    text = "\n".join(as_text(block.get("text")) for block in blocks_of(line)).strip()
    return "" if text.startswith(NOT_A_PERSON) else text


def _handover(at: float, description: str, prompt: str) -> Iterator[Handover]:
    """Only where the agent is given work, and that work is fixes."""
    is_work = leading_word(words_of(description[:300])) in WORKING
    if is_work and _OF_FIXES.search(f"{description} {prompt[:500]}"):
        yield Handover(at, prompt)


def _is_work(edit: Edit) -> bool:
    return bool(edit.path) and not any(folder in "/" + edit.path for folder in NOT_THE_WORK)


def _outcomes(at: float, given: Line) -> Iterator[Outcome]:
    for finding in map(as_dict, as_list(given.get("findings"))):
        if fate := OUTCOMES.get(as_text(finding.get("outcome"))):
            text = " ".join(as_text(finding.get(key)) for key in ("short_summary", "summary"))
            line = as_number(finding.get("line"))
            yield Outcome(at, text, as_text(finding.get("file")), int(line) if line else None, fate)
