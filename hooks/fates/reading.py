"""Reads events from a session's transcripts, in order of time, each file from where it was last left."""

from __future__ import annotations

import heapq
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from evidence.roles.words import WORKING, leading_word, words_of
from hooks.client.events import AGENT_TOOLS
from hooks.fates.edits import EDIT_TOOLS, edits_of_call, may_edit
from hooks.fates.events import Edit, Event, Handover, Message, Outcome, Prompt
from hooks.transcripts.lines import MAX_LINE_BYTES, Line, blocks_of, is_tool_result, parse_line, seconds_of, time_of
from hooks.transcripts.session import run_transcripts
from signals.base.fastjson import as_dict, as_list, as_number, as_text

OUTCOME_TOOL = "ReportFindings"
OUTCOMES = {"fixed": True, "skipped": False, "no_change_needed": False}
BUFFER_BYTES = 1 << 16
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
_STAMP = re.compile(rb'"timestamp": ?"([^"]{10,40})"')
_WORKER_MARKS = re.compile(rb'"name": ?"(?:Edit|MultiEdit|Write|NotebookEdit|Bash|ReportFindings)"')
_REVIEWER_MARKS = re.compile(rb'"name": ?"ReportFindings"')
_MAIN_MARKS = re.compile(
    rb'"name": ?"(?:Edit|MultiEdit|Write|NotebookEdit|Bash|ReportFindings|Agent|Task|SendMessage)"|"text"|"content": ?"'
)


@dataclass
class Bookmark:
    """Bytes into one transcript."""

    first: int = 0  # where the first report's time is reached
    next: int = 0


def read_events(path: str, bookmarks: dict[str, Bookmark], since: float, reviewers: Collection[str]) -> Iterator[Event]:
    """Moves the bookmarks. `reviewers` are the ids of runs whose own writing is their report."""
    streams: list[Iterable[Event]] = []
    for file in [path, *run_transcripts(path)]:
        name = os.path.basename(file)
        bookmark = bookmarks.setdefault(name, Bookmark())
        if file == path:
            streams.append(_Thread(_MAIN_MARKS, is_main=True).events(_new_lines(file, bookmark, since)))
            continue
        is_reviewer = name.removeprefix("agent-").removesuffix(".jsonl") in reviewers
        thread = _Thread(_REVIEWER_MARKS if is_reviewer else _WORKER_MARKS, is_main=False)
        # Read at once: a session can have more subagents than a process may have open files.
        streams.append(list(thread.events(_new_lines(file, bookmark, 0 if is_reviewer else since))))
    return heapq.merge(*streams, key=lambda event: event.at)


def _new_lines(path: str, bookmark: Bookmark, since: float) -> Iterator[bytes]:
    """Whole lines only: the client may be in the middle of the last."""
    try:
        size = os.path.getsize(path)
        if size == bookmark.next or not os.path.isfile(path):
            return
        if size < bookmark.next:
            bookmark.first = bookmark.next = 0
        with open(path, "rb", BUFFER_BYTES) as file:
            file.seek(bookmark.next)
            while raw := file.readline(MAX_LINE_BYTES):
                if len(raw) < MAX_LINE_BYTES and not raw.endswith(b"\n") and not parse_line(raw):
                    return
                is_early = bookmark.first == bookmark.next and not _has_reached(raw, since)
                bookmark.next += len(raw)
                if is_early:
                    bookmark.first = bookmark.next
                else:
                    yield raw
    except OSError:
        return


def _has_reached(raw: bytes, since: float) -> bool:
    found = _STAMP.search(raw, max(raw.rfind(b'"timestamp"'), 0))
    at = seconds_of(found[1].decode(errors="replace")) if found else None
    return at is not None and at >= since


@dataclass
class _Thread:
    """One transcript. An edit waits for its result, since it may fail or be refused."""

    marks: re.Pattern[bytes]
    is_main: bool
    waiting: dict[str, Line] = field(default_factory=dict)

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
            return self.marks.search(raw) is not None
        if any(call.encode(errors="replace") in raw for call in self.waiting):
            return True
        # The call may have been read at an earlier turn. Only the main thread's results tell the edit by themselves.
        return self.is_main and b'"structuredPatch"' in raw

    def _reply(self, at: float, line: Line) -> Iterator[Event]:
        for block in blocks_of(line):
            tool, given = block.get("name"), as_dict(block.get("input"))
            command = as_text(given.get("command")) if tool == "Bash" else ""
            if block.get("type") == "text" and self.is_main and not line.get("isSidechain"):
                yield Message(at, as_text(block.get("text")))
            elif tool == OUTCOME_TOOL:
                yield from _outcomes(at, given)
            elif tool in AGENT_TOOLS and _asks_for_fixes(as_text(given.get("description")), given.get("prompt")):
                yield Handover(at, as_text(given.get("prompt")))
            elif tool == "SendMessage" and _asks_for_fixes(as_text(given.get("summary")), given.get("message")):
                yield Handover(at, as_text(given.get("message")))
            elif tool in EDIT_TOOLS or (command and may_edit(command)):
                self.waiting[as_text(block.get("id"))] = block
                if len(self.waiting) > 50:
                    del self.waiting[next(iter(self.waiting))]
            if "git commit" in command:
                yield Message(at, "Committed these fixes:\n" + command.partition("git commit")[2])

    def _user_line(self, at: float, line: Line) -> Iterator[Event]:
        blocks, result = blocks_of(line), as_dict(line.get("toolUseResult"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for block in results:
            call = self.waiting.pop(as_text(block.get("tool_use_id")), {})
            if not block.get("is_error") and (call or result.get("structuredPatch")):
                edits = edits_of_call(at, as_text(call.get("name")), as_dict(call.get("input")), result)
                yield from filter(_is_work, edits)
        is_written_for_them = line.get("isMeta") or line.get("isCompactSummary") or line.get("isSidechain")
        if self.is_main and not results and not is_written_for_them:
            text = "\n".join(as_text(block.get("text")) for block in blocks).strip()
            if text and not text.startswith(NOT_A_PERSON):
                yield Prompt(at, text)


def _asks_for_fixes(description: str, prompt: object) -> bool:
    if leading_word(words_of(description[:300])) not in WORKING:
        return False
    return _OF_FIXES.search(f"{description} {as_text(prompt)[:500]}") is not None


def _is_work(edit: Edit) -> bool:
    return bool(edit.path) and not any(folder in "/" + edit.path for folder in NOT_THE_WORK)


def _outcomes(at: float, given: Line) -> Iterator[Outcome]:
    for finding in map(as_dict, as_list(given.get("findings"))):
        is_fixed = OUTCOMES.get(as_text(finding.get("outcome")))
        if is_fixed is not None:
            text = " ".join(as_text(finding.get(key)) for key in ("short_summary", "summary"))
            line = as_number(finding.get("line"))
            yield Outcome(at, text, as_text(finding.get("file")), int(line) if line else None, is_fixed)
