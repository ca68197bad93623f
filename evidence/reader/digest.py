"""What a model is shown of a session: each review's reports with numbered lines, and what the session did next.

It depends on the transcripts alone, so the same session gives the same text.
"""

import json
import re
from bisect import bisect, bisect_left
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from evidence.fates.timeline import Command, Edit, Event, Message, Outcome, events_after
from evidence.reader.questions import shown, without_private_keys
from evidence.roles import OTHER, REVIEW
from evidence.roles.assignment import asks_for_work
from evidence.roles.words import words_of
from evidence.transcripts.runs import Run
from evidence.transcripts.session import Transcript
from evidence.wire.records import digest

REPORT_LENGTH = 60_000  # what is past it is not read
ROOMY_REPORT_LENGTH = 12_000
LINE_LENGTHS = (2000, 500, 250)  # the first with which a report is roomy, else the last
CODE_LINES = 2
REQUEST_LENGTH = 500
MEANWHILE_LENGTH = 12_000  # of what the session did before the last report, which must not crowd out the rest
SEQUEL_LENGTH = 20_000
MANY_EDITS = 30
PAUSE_SECONDS = 1800
ONE_REPLY_SECONDS = 5
PART_LENGTH = 100_000
PART_RUNS = 20

# The label of each kind, and how much of it is shown.
_MESSAGES = {
    "person": ("person", 600),
    "model": ("model", 3500),
    "prompt": ("sent to an agent", 1200),
    "answer": ("agent answers", 800),
}
_REVIEWING = re.compile(r"\breview|audit|critiq", re.IGNORECASE)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([^`\s]*)[^`]*")
_STAGING = re.compile(r"(?:\s*+(?:git add|cd) [^;&\n]*+[;&\n]++)*+\s*")
_NO_CODE = ("", "json", "yaml", "yml", "markdown", "md", "text")


@dataclass(frozen=True)
class Reported:
    """A run that may be a review. `is_review` says that our own rules take it for one."""

    tool_use_id: str
    run_id: str
    reviewer: str
    request: str
    report: str
    started: float
    ended: float
    is_review: bool = True
    folder: str = ""

    @cached_property
    def key(self) -> str:
        """The same for a forked session's copy of it, but not for another run to which a gateway gave its id."""
        return digest(self.tool_use_id or self.run_id, self.report, self.started // 3600)

    @cached_property
    def lines(self) -> list[str]:
        """Data is spread out, so that each finding has a line of its own."""
        with suppress(ValueError, RecursionError):
            if isinstance(data := json.loads(self.report), dict | list):
                return json.dumps(data, indent=1, ensure_ascii=False).split("\n")
        return without_private_keys(self.report).split("\n")

    @cached_property
    def fenced(self) -> dict[int, bool]:
        """The numbers of the lines inside fences, and whether each is shown."""
        found, fence, room = {}, "", 0
        for number, line in enumerate(self.lines, 1):
            mark = _FENCE.fullmatch(line[:200])
            if not fence and mark:
                fence, room = mark[1], len(self.lines) if mark[2].lower() in _NO_CODE else CODE_LINES
            elif mark and mark[1].startswith(fence) and not mark[2]:
                fence = ""
            elif fence:
                found[number], room = room > 0, room - 1
        return found

    @cached_property
    def shown_lines(self) -> dict[int, str]:
        """By number, without empty lines and most code."""
        lines = {n: line for n, line in enumerate(self.lines, 1) if line.strip() and self.fenced.get(n, True)}
        for length in LINE_LENGTHS:
            if sum(min(len(line), length) for line in lines.values()) <= ROOMY_REPORT_LENGTH:
                break
        kept, room = {}, REPORT_LENGTH
        for number, line in lines.items():
            kept[number] = " " * min(len(line) - len(line.lstrip()), 8) + shown(line, length)
            room -= len(f"{number}|{kept[number]}\n")
            if room < 0:
                break
        return kept

    @property
    def length(self) -> int:
        return sum(map(len, self.shown_lines.values()))


class Step(NamedTuple):
    """One line of what followed."""

    at: float
    label: str
    text: str
    by: Literal["model", "person", "edit", "commit"] = "model"
    file: str = ""
    may_repeat_report: bool = False  # as an edit does that applies a suggestion


class Digest(NamedTuple):
    runs: Sequence[Reported]
    steps: Sequence[Step]
    is_full: bool  # so nothing that the session does from now on would change it

    @property
    def text(self) -> str:
        lines, steps = [], []
        for number, run in enumerate(self.runs, 1):
            lines += [f"<<< RUN {number}: {shown(run.reviewer, 100)}", f"asked: {shown(run.request, REQUEST_LENGTH)}"]
            lines += [f"{line}|{text}" for line, text in run.shown_lines.items()]
            lines += [f">>> END OF RUN {number}", ""]
            steps.append(Step(run.ended, f"run {number} reports", ""))
        lines.append("<<< WHAT FOLLOWED")
        for step in sorted([*steps, *self.steps], key=lambda step: step.at):
            lines.append(f"[{step.label}] {step.text}".rstrip())
        lines.append(">>> THE REST IS NOT SHOWN" if self.is_full else ">>> THE SESSION ENDS")
        return "\n".join(lines)


def may_be_reviews(transcript: Transcript) -> list[Reported]:
    """In the order of their starts. Our rules only rule a run out; what it is, the model decides."""
    found = []
    for run in transcript.runs:
        if _may_review(run) and run.report_text.strip() and run.ended and not run.unfinished:
            ids, times = (run.tool_use_id, run.run_id), (run.started or run.ended, run.ended)
            texts = run.reviewer, f"{run.description}: {run.follow_up or run.prompt}", run.report_text
            found.append(Reported(*ids, *texts, *times, run.job == REVIEW, run.folder))
    return sorted(found, key=lambda run: (run.started, run.reviewer, run.key))


def digests(transcript: Transcript, runs: Sequence[Reported], read: Collection[str] = ()) -> Iterator[Digest]:
    """One for each review, or each part of a long one, without the runs whose keys have been `read`."""
    if not (unread := [run for run in runs if run.key not in read]):
        return
    reviews = [run for run in runs if run.is_review]
    calls = {run.tool_use_id for run in reviews}
    events = events_after(transcript.path, runs[0].started, {run.run_id for run in reviews})
    # What one review says is no evidence of what became of another.
    events = [event for event in events if not (isinstance(event, Message) and event.tool_use_id in calls)]
    edits = [event.at for event in events if isinstance(event, Edit)]
    group: list[Reported] = []
    for run in unread:
        is_long = len(group) >= PART_RUNS or sum(member.length for member in [*group, run]) > PART_LENGTH
        if group and (is_long or _looks_at_another_change(run, group, edits)):
            yield digest_of(group, events, transcript.folder)
            group = []
        group.append(run)
    yield digest_of(group, events, transcript.folder)


def _may_review(run: Run) -> bool:
    if run.job != OTHER or run.is_synthesis or run.is_resumed:
        return run.job != OTHER and not run.is_synthesis
    speaks_of_review = _REVIEWING.search(f"{run.agent_type} {run.description} {run.prompt[:200]}")
    return bool(speaks_of_review) and not asks_for_work(words_of(run.description))


def _looks_at_another_change(run: Reported, group: Sequence[Reported], edits: Sequence[float]) -> bool:
    """It begins once the others are over, and after a pause, an edit or an earlier review by its own reviewer."""
    pause = run.started - max(member.ended for member in group)
    if pause <= 0 or run.started - group[-1].started < ONE_REPLY_SECONDS:
        return False
    is_again = run.is_review and any(member.reviewer == run.reviewer for member in group)
    return is_again or pause > PAUSE_SECONDS or bisect(edits, group[0].started) < bisect(edits, run.started)


def digest_of(runs: Sequence[Reported], events: Sequence[Event], folder: str = "") -> Digest:
    """`events` are the session's, in order, without the requests and answers of reviews. `folder` is where it ran."""
    start, first_report = min(run.started for run in runs), min(run.ended for run in runs)
    steps: list[Step] = []
    last_report = max(run.ended for run in runs)
    room, room_meanwhile, edits = SEQUEL_LENGTH, MEANWHILE_LENGTH, 0
    for event in events[bisect_left(events, start, key=lambda event: event.at) :]:
        # A run may mend what it finds before it reports.
        if event.at < first_report and not isinstance(event, Edit | Outcome):
            continue
        just_made = [run.report for run in runs if run.ended == event.at]
        if isinstance(event, Message) and event.tool_use_id is None and any(event.text in text for text in just_made):
            continue  # the main thread's own report
        for step in _steps(event, folder, edit_length=400 if edits < MANY_EDITS else 150):
            edits += step.by == "edit"
            if step.at >= last_report:
                room -= len(step.text) + len(step.label)
            elif (room_meanwhile := room_meanwhile - len(step.text) - len(step.label)) < 0:
                continue
            if room < 0:
                return Digest(runs, steps, is_full=True)
            steps.append(step)
    return Digest(runs, steps, is_full=False)


def _steps(event: Event, folder: str, edit_length: int) -> Iterator[Step]:
    match event:
        case Message():
            label, length = _MESSAGES[event.kind]
            yield Step(event.at, label, shown(event.text, length), "person" if event.kind == "person" else "model")
        case Outcome():
            yield Step(event.at, "stated outcome", shown(f"{event.outcome}: {event.text}", 300), may_repeat_report=True)
        case Command():
            before, commit, message = event.text.partition("git commit")
            if not commit or not _STAGING.fullmatch(before):
                yield Step(event.at, "shell", shown(before, edit_length), "edit")
            if commit:
                yield Step(event.at, "commit", shown(commit + message, 800), "commit")
        case Edit():
            file = shown(event.path.removeprefix(f"{folder}/"), 200)
            removed, added = shown("\n".join(event.removed), edit_length // 3), "\n".join(event.added)
            text = f"{file} - {removed} + {shown(added, edit_length - len(removed))}"
            label = "new file" if event.is_whole_file else "edit"
            yield Step(event.at, label, text, "edit", file, may_repeat_report=not event.is_whole_file)
