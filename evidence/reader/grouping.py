"""Which of a session's runs a model is shown, and which of them together."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator, Sequence

from evidence.fates.timeline import Answer, Edit, Event, Handover, events_after
from evidence.reader.digest import Digest, Reported, digest_of
from evidence.roles import OTHER, REVIEW
from evidence.roles.assignment import asks_for_work
from evidence.roles.words import words_of
from evidence.transcripts.runs import Run
from evidence.transcripts.session import Transcript

PAUSE_SECONDS = 1800
ONE_REPLY_SECONDS = 5
PART_LENGTH = 100_000
PART_RUNS = 20

_REVIEWING = re.compile(r"\breview|audit|critiq", re.IGNORECASE)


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
    events = [event for event in events if not (isinstance(event, Answer | Handover) and event.tool_use_id in calls)]
    for group in _groups(unread, events):
        yield digest_of(group, events, transcript.folder)


def _may_review(run: Run) -> bool:
    if run.job != OTHER or run.is_synthesis or run.is_resumed:
        return run.job != OTHER and not run.is_synthesis
    speaks_of_review = _REVIEWING.search(f"{run.agent_type} {run.description} {run.prompt[:200]}")
    return bool(speaks_of_review) and not asks_for_work(words_of(run.description))


def _groups(runs: Sequence[Reported], events: Sequence[Event]) -> Iterator[list[Reported]]:
    edits = [event.at for event in events if isinstance(event, Edit)]
    group: list[Reported] = []
    for run in runs:
        is_long = len(group) >= PART_RUNS or sum(member.length for member in [*group, run]) > PART_LENGTH
        if group and (is_long or _looks_at_another_change(run, group, edits)):
            yield group
            group = []
        group.append(run)
    yield group


def _looks_at_another_change(run: Reported, group: Sequence[Reported], edits: Sequence[float]) -> bool:
    """It begins once the others are over, and after a pause, an edit or an earlier review by its own reviewer."""
    pause = run.started - max(member.ended for member in group)
    if pause <= 0 or run.started - group[-1].started < ONE_REPLY_SECONDS:
        return False
    is_again = run.is_review and any(member.reviewer == run.reviewer for member in group)
    return is_again or pause > PAUSE_SECONDS or bisect(edits, group[0].started) < bisect(edits, run.started)
