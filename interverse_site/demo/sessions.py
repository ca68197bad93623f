"""Simulated sessions, as the records that the worker makes of real ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random

from evidence.ingest.corrections import correction_record
from evidence.models import Finding, Reason
from evidence.wire.fields import Record
from evidence.wire.kinds import CorrectionRecord
from evidence.wire.records import TOKEN_KINDS
from hooks.pipeline.event_records import session_record
from hooks.pipeline.run_records import SessionPlace, dispatch_record, result_records
from hooks.transcripts.run import Run
from interverse_site.demo.reviews import REVIEWERS, faults_of_a_change, write_report

LONGEST_SESSION = 3000  # seconds
TOKEN_SHARES = dict(zip(TOKEN_KINDS, (0.02, 0.22, 0.72, 0.04), strict=True))
WRONG_SHARES = {reviewer.name: reviewer.wrong_share for reviewer in REVIEWERS}
SHARE_SET_ASIDE = 0.04
NOTES = {
    Reason.WRONG: ("The caller already handles this.", "Does not apply to this codebase.", ""),
    Reason.DEPRIORITIZED: ("True, but not for this release.", ""),
    Reason.ALREADY_FIXED: ("Fixed on the release branch.", ""),
}


def session_id(rng: Random) -> str:
    return f"simulated-{rng.getrandbits(32):08x}"


def session_records(rng: Random, place: SessionPlace, start: float) -> Iterator[Record]:
    yield session_record(place.session, start, "started", str(place.root))
    for run in _runs(rng, place.excluded or [], start):
        yield dispatch_record(place, run, maybe_copied=False)
        yield from result_records(place, run)
    yield session_record(place.session, start + rng.uniform(0.7, 1) * LONGEST_SESSION, "ended")


def correction_records(rng: Random, findings: Sequence[Finding]) -> Iterator[CorrectionRecord]:
    for finding in findings:
        wrong, aside = WRONG_SHARES[finding.agent], SHARE_SET_ASIDE / 2
        if reason := rng.choices([*NOTES, None], [wrong, aside, aside, 1 - wrong - SHARE_SET_ASIDE])[0]:
            at, note = finding.ts.timestamp() + rng.uniform(400, 800), rng.choice(NOTES[reason])
            yield correction_record(finding.agent, reason.value, "Demo reviewer", at, str(finding.pk), note)


def _runs(rng: Random, excluded: Sequence[str], start: float) -> Iterator[Run]:
    if rng.random() < 0.4:
        yield _run(rng, "Explore", "Simulated search of the code", "claude-haiku-4-5", 40_000, start + 60)
    faults, review_at = faults_of_a_change(rng), start + rng.uniform(600, 1200)
    for place, reviewer in enumerate(REVIEWERS):
        if reviewer.name not in excluded and rng.random() < reviewer.attendance:
            description = f"Simulated review: {reviewer.topic}"
            run = _run(rng, reviewer.name, description, reviewer.model, reviewer.tokens, review_at + place)
            run.endings.append((run.ended or start, write_report(rng, reviewer, faults)))
            yield run


def _run(rng: Random, agent: str, description: str, model: str, usual_tokens: int, at: float) -> Run:
    name, spent = f"{rng.getrandbits(64):016x}", usual_tokens * rng.lognormvariate(0, 0.3)
    tokens = {kind: round(share * spent) for kind, share in TOKEN_SHARES.items()}
    return Run(f"a{name}", f"toolu_{name}", agent, description, model, at, at + rng.uniform(60, 360), tokens)
