"""What a model is shown of one review: its reports with numbered lines, and what the session did next.

It depends on the transcripts alone, so the same session gives the same text.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from evidence.fates import timeline
from evidence.reader.questions import shown, without_private_keys
from evidence.wire.records import digest

REPORT_LENGTH = 60_000  # what is past it is not read
ROOMY_REPORT_LENGTH = 12_000
LINE_LENGTHS = (2000, 500, 250)  # the first with which a report is roomy, else the last
CODE_LINES = 2
REQUEST_LENGTH = 500
MEANWHILE_LENGTH = 12_000  # of what the session did before the last report, which must not crowd out the rest
SEQUEL_LENGTH = 20_000
MANY_EDITS = 30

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


@dataclass(frozen=True)
class Step:
    """One line of what followed."""

    at: float
    label: str
    text: str
    by: Literal["model", "person", "edit", "commit"] = "model"
    file: str = ""
    may_repeat_report: bool = False  # as an edit does that applies a suggestion


@dataclass(frozen=True)
class Digest:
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
        lines += [
            f"[{step.label}] {step.text}".rstrip() for step in sorted([*steps, *self.steps], key=lambda step: step.at)
        ]
        lines.append(">>> THE REST IS NOT SHOWN" if self.is_full else ">>> THE SESSION ENDS")
        return "\n".join(lines)


def digest_of(runs: Sequence[Reported], events: Sequence[timeline.Event], folder: str = "") -> Digest:
    """`events` are the session's, in order, without the requests and answers of reviews. `folder` is where it ran."""
    start, first_report = min(run.started for run in runs), min(run.ended for run in runs)
    steps: list[Step] = []
    last_report = max(run.ended for run in runs)
    room, room_meanwhile, edits = SEQUEL_LENGTH, MEANWHILE_LENGTH, 0
    for event in events[bisect_left(events, start, key=lambda event: event.at) :]:
        # A run may mend what it finds before it reports.
        if event.at < first_report and not isinstance(event, timeline.Edit | timeline.Outcome):
            continue
        if isinstance(event, timeline.Message) and any(
            event.text in run.report for run in runs if run.ended == event.at
        ):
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


def _steps(event: timeline.Event, folder: str, edit_length: int) -> Iterator[Step]:
    match event:
        case timeline.Message(by="person"):
            yield Step(event.at, "person", shown(event.text, 600), "person")
        case timeline.Message():
            yield Step(event.at, "model", shown(event.text, 3500))
        case timeline.Handover():
            yield Step(event.at, "sent to an agent", shown(event.text, 1200))
        case timeline.Answer():
            yield Step(event.at, "agent answers", shown(event.text, 800))
        case timeline.Outcome():
            yield Step(event.at, "stated outcome", shown(f"{event.outcome}: {event.text}", 300), may_repeat_report=True)
        case timeline.Command():
            before, commit, message = event.text.partition("git commit")
            if not commit or not _STAGING.fullmatch(before):
                yield Step(event.at, "shell", shown(before, edit_length), "edit")
            if commit:
                yield Step(event.at, "commit", shown(commit + message, 800), "commit")
        case timeline.Edit():
            file = shown(event.path.removeprefix(f"{folder}/"), 200)
            removed, added = shown("\n".join(event.removed), edit_length // 3), "\n".join(event.added)
            text = f"{file} - {removed} + {shown(added, edit_length - len(removed))}"
            label = "new file" if event.is_whole_file else "edit"
            yield Step(event.at, label, text, "edit", file, may_repeat_report=not event.is_whole_file)
