"""A session's counts as the judges read them, and how much they say of useful findings."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from canaries.judge.values import Rules, UseCounts
from evidence.agents import agent_key

MIN_BASELINE_SESSIONS = 5
# The findings that a change can lose.
LOSSES = ("serious", "useful", "useful_serious")


class Counts(NamedTuple):
    """One reviewer in one session. Its findings are those of its `readable` reports."""

    dispatches: int
    runs: int
    verdicts: int
    readable: float
    corrections: int
    wrong: int
    findings: int
    serious: float
    settled: float
    useful: float
    useful_serious: float


class Session(NamedTuple):
    """`fated` is how much it says of useful findings, from 0 to 1."""

    reviewers: dict[str, Counts]
    fated: float

    @property
    def is_corrected(self) -> bool:
        return any(own.corrections for own in self.reviewers.values())


class Reader:
    """Reads the baseline's sessions, and then the samples."""

    def __init__(self, baseline: Sequence[UseCounts], rules: Rules) -> None:
        self.known_share = _known_share(baseline, rules)

    def read(self, use: UseCounts) -> Session:
        reviewers = {agent_key(name): read_counts(counts) for name, counts in use.items()}
        if self.known_share and has_findings(use):
            return Session(reviewers, float(has_fates(use)))
        return Session(reviewers, self.known_share)


def read_counts(counts: Mapping[str, Any]) -> Counts:
    dispatches, corrections = counts.get("dispatches") or 0, counts.get("overrides") or 0
    findings, serious, readable = counts.get("findings"), counts.get("serious"), counts.get("readable")
    useful, useful_serious, settled = counts.get("useful") or 0, counts.get("useful_serious"), _settled(counts)
    if findings is None or serious is None or readable == 0:
        findings = serious = readable = useful = useful_serious = settled = 0
    elif readable is None:
        readable = dispatches or 1
    if useful_serious is None:  # then serious findings are taken to be as often useful as the others
        useful_serious = serious * useful / (findings or 1)
    verdicts = max(counts.get("verdicts") or 0, readable)
    # A correction can be recorded in a later session than the run that it is about.
    runs = max(dispatches, verdicts) or min(corrections, 1)
    wrong = min(counts.get("agent_wrong") or 0, corrections)
    found = findings, serious, settled, useful, useful_serious
    return Counts(dispatches, runs, verdicts, readable, corrections, wrong, *found)


def has_findings(use: UseCounts) -> bool:
    return any(counts.get("findings") for counts in use.values())


def has_fates(use: UseCounts) -> bool:
    return any(map(_settled, use.values()))


def _settled(counts: Mapping[str, Any]) -> float:
    """The findings whose fate is known. Counts that give `useful` alone know them all."""
    if counts.get("useful") is None:
        return 0
    number = counts.get("settled")
    return (counts.get("findings") or 0) if number is None else number


def _known_share(baseline: Sequence[UseCounts], rules: Rules) -> float:
    """The share of the sessions with findings in which fates are known, or zero if that is too few to judge by."""
    known = sum(map(has_fates, baseline))
    if not known or known < min(MIN_BASELINE_SESSIONS, rules.min_baseline):
        return 0.0
    share = known / max(sum(map(has_findings, baseline)), known)
    return share if share >= 0.5 else 0.0
