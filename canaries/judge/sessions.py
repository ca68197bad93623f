"""A session's counts as the judges read them, and how much they say of useful findings."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from canaries.judge.values import Rules, UseCounts
from evidence.agents import agent_key

MIN_BASELINE_SESSIONS = 5
NEXT_TO_NONE = 0.1
# The findings that a change can lose.
LOSSES = ("serious", "useful", "useful_serious")


class Counts(NamedTuple):
    """One reviewer in one session. Its findings are those of its `readable` reports."""

    dispatches: int
    runs: int
    verdicts: int
    readable: float
    unread: float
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
    """Reads the baseline's sessions and then the samples, in order.

    A clean report needs neither a reader nor fates, so where reports go unread only the clean ones would be left, and
    the reviewer would seem to find nothing. A clean one therefore counts only as much as the others lately have.
    """

    def __init__(self, baseline: Sequence[UseCounts], rules: Rules) -> None:
        self.lately_fated = known_share(baseline, rules)
        self.lately_readable: dict[str, float] = {}
        self.knows_fates = bool(self.lately_fated)
        self.had_reader = any(counts.get("read") for use in baseline for counts in use.values())

    def read(self, use: UseCounts) -> Session:
        reviewers = {agent_key(name): self._read_one(name, counts) for name, counts in use.items()}
        if not (self.knows_fates and has_findings(use)):
            return Session(reviewers, self.lately_fated)
        fated = float(has_fates(use))
        self.lately_fated = _lately(self.lately_fated, fated)
        return Session(reviewers, fated)

    def _read_one(self, name: str, counts: Mapping[str, Any]) -> Counts:
        own, unfinished = read_counts(counts), counts.get("unfinished") or 0
        reports, lately = own.runs - unfinished, self.lately_readable.get(name, 1.0)
        if own.findings or reports > own.readable:
            share = own.readable / max(reports, own.readable) if own.findings else 0
            self.lately_readable[name] = _lately(lately, share)
        if lately < 1 and not own.findings:
            own = own._replace(readable=own.readable * lately)
        # What a model used to read has not got worse because none reads it now.
        return own._replace(unread=min(unfinished, own.unread)) if self.had_reader else own


def _lately(earlier: float, latest: float) -> float:
    mean = (earlier + latest) / 2
    return mean if mean >= NEXT_TO_NONE else 0.0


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
    return Counts(dispatches, runs, verdicts, readable, runs - readable, corrections, wrong, *found)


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


def known_share(baseline: Sequence[UseCounts], rules: Rules) -> float:
    """The share of the sessions with findings in which fates are known, or zero if that is too few to judge by."""
    known = sum(map(has_fates, baseline))
    if not known or known < min(MIN_BASELINE_SESSIONS, rules.min_baseline):
        return 0.0
    share = known / max(sum(map(has_findings, baseline)), known)
    return share if share >= 0.5 else 0.0
