"""Simulated sessions: a change is reviewed, and then some findings are fixed, some dismissed and some left."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from evidence.ingest.corrections import correction_record
from evidence.models import Fate, Finding, Reason, Source
from evidence.transcripts.reading import read_session
from evidence.wire.kinds import CorrectionRecord, EvidenceRecord
from evidence.wire.records import TOKEN_KINDS, USEFUL
from hooks.pipeline.place import SessionPlace
from hooks.pipeline.session_records import session_record, transcript_records
from interverse_site.demo.reviews import (
    CATALOGUE,
    REVIEWERS,
    Fault,
    Reviewer,
    faults_noticed,
    faults_of_a_change,
    report_on,
)
from interverse_site.demo.transcript import Task, Transcript

LONGEST_SESSION = 3000  # seconds
TOKEN_SHARES = dict(zip(TOKEN_KINDS, (0.02, 0.22, 0.72, 0.04), strict=True))
WRONG_SHARES = {reviewer.name: reviewer.wrong_share for reviewer in REVIEWERS}
NEVER_RIGHT = {reviewer.name for reviewer in REVIEWERS if not reviewer.fixed_share}
SHARE_SET_ASIDE = 0.08
SHARE_MARKED_USEFUL = 0.05
SHARE_CUT_SHORT = 0.01
NOTES = {
    Reason.WRONG: ("The caller already handles this.", "Does not apply to this codebase.", ""),
    Reason.DEPRIORITIZED: ("True, but not for this release.", ""),
    Reason.ALREADY_FIXED: ("Fixed on the release branch.", ""),
}


def session_id(rng: Random) -> str:
    return f"simulated-{rng.getrandbits(32):08x}"


def session_records(
    rng: Random, place: SessionPlace, start: float, panel: Sequence[Reviewer] = REVIEWERS
) -> Iterator[EvidenceRecord]:
    """Writes one session's transcripts, and reads them back as the worker does."""
    present = [each for each in panel if each.name not in (place.excluded or []) and rng.random() < each.attendance]
    with tempfile.TemporaryDirectory(dir=place.root.parent) as folder:
        branch, change = rng.choice(list(CATALOGUE["changes"].values()))
        transcript = Transcript(rng, Path(folder, f"{place.session}.jsonl"), place.root, branch, start)
        reported = _review(rng, transcript, change, present)
        if place.source != Source.CI:
            _follow_up(rng, transcript, reported)
        transcript.close()
        yield from transcript_records(place, read_session(str(transcript.path)))
    yield session_record(place.session, transcript.at + 60, "ended", source=place.source)


def correction_records(rng: Random, findings: Sequence[Finding]) -> Iterator[CorrectionRecord]:
    """People mark few findings, and none that was fixed as wrong."""
    for finding in findings:
        at = finding.ts.timestamp() + rng.uniform(900, 1200)
        if finding.fate == Fate.FIXED:
            if rng.random() < SHARE_MARKED_USEFUL:
                yield correction_record(finding.agent, USEFUL, "Demo reviewer", at, f"#{finding.pk}")
            continue
        wrong = WRONG_SHARES.get(finding.agent, 0)
        aside = 0 if finding.agent in NEVER_RIGHT else SHARE_SET_ASIDE / 2
        chances = {Reason.WRONG: wrong, Reason.DEPRIORITIZED: aside, Reason.ALREADY_FIXED: aside}
        [reason] = rng.choices([*chances, None], [*chances.values(), 1 - wrong - 2 * aside])
        if reason:
            note = rng.choice(NOTES[reason])
            yield correction_record(finding.agent, reason.value, "Demo reviewer", at, f"#{finding.pk}", note)


def _review(rng: Random, transcript: Transcript, change: str, panel: Sequence[Reviewer]) -> list[Fault]:
    """Returns the faults that were reported."""
    transcript.ask(f"{change}, then have it reviewed.")
    if rng.random() < 0.4:
        request, usage = "List the code that calls this.", _usage(rng, 40_000)
        transcript.dispatch([Task("Explore", "Find the callers", request, "claude-haiku-4-5", usage, "Two views do.")])
    faults, tasks, reported = faults_of_a_change(rng), [], set()
    for reviewer in panel:
        report = None
        if rng.random() >= SHARE_CUT_SHORT:
            noticed = faults_noticed(rng, reviewer, faults)
            reported.update(noticed)
            report = report_on(rng, noticed)
        prompt = f"Review the change on this branch, and report your findings by severity. Its aim: {change}."
        description = reviewer.role or f"Review: {change}"
        usage = _usage(rng, reviewer.tokens)
        tasks.append(Task(reviewer.name, description, prompt, reviewer.model, usage, report, reviewer.definition))
    transcript.dispatch(tasks)
    return sorted(reported)


def _usage(rng: Random, usual_tokens: int) -> dict[str, int]:
    spent = usual_tokens * rng.lognormvariate(0, 0.3)
    return {kind: round(share * spent) for kind, share in TOKEN_SHARES.items()}


def _follow_up(rng: Random, transcript: Transcript, faults: Sequence[Fault]) -> None:
    fixed_shares = {reviewer.topic: reviewer.fixed_share for reviewer in REVIEWERS}
    fixed, skipped = [], []
    for fault in faults:
        if rng.random() < fixed_shares[fault.topic]:
            file, _, line = fault.place.partition(":")
            transcript.edit(file, int(line), f"def {fault.function}(order):", f"def {fault.function}(order, request):")
            fixed.append(f"- {fault.title}")
        elif rng.random() < 0.6:
            skipped.append(f"- {fault.title}")
    summary = ["The review is done."]
    if fixed:
        summary += ["", "Fixed:", *fixed]
    if skipped:
        summary += ["", "Skipped, as these do not apply:", *skipped]
    transcript.say("\n".join(summary))
    transcript.ask("Good. Now write the release note.")
    transcript.edit("CHANGES.md", 3, "## Next", "## This week")
    transcript.say("The release note is written.")
