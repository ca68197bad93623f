"""A finding whose fate is being read, and the evidence so far. It is kept between turns, and holds no prose."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

FIXED, DISMISSED, LEFT, OPEN = "fixed", "dismissed", "left", "open"

# How strongly an edit points at a finding.
UNTOUCHED, SAME_FILE, LIKELY, PLAIN = 0, 1, 2, 3
# A statement's fit says how surely it is about a finding: 0 is not at all, and 1 is as sure as by quoting its title.
OUTRIGHT_FIT = 0.7  # it gives the finding's number or place
TOGETHER_FIT = 0.2  # it takes the finding in with others, as "the rest" does
# The plainer the edit, the less the words have to fit, and the more they weigh against a refusal.
FIT_FOR_A_FIX = {UNTOUCHED: 0.5, SAME_FILE: 0.45, LIKELY: 0.35, PLAIN: 0}
WEIGHT_OF_A_FIX = {UNTOUCHED: 0.8, SAME_FILE: 0.9, LIKELY: 1.1, PLAIN: 1.6}
# A refusal that fits this share as well as the fix leaves the matter undecided.
CONTRADICTING = 0.7
# Past these, what a session does has little to do with the review.
MAX_PROMPTS = 6
MAX_OTHER_PROMPTS = 2
MAX_EDITS = 100


@dataclass
class Evidence:
    outcome: str = ""  # the fate that `ReportFindings` gave
    fix_fit: float = 0  # of the statement that fits it best, among those that tell of a fix
    skip_fit: float = 0  # among those that refuse it
    promised_fit: float = 0  # among those that promise a fix, which wait for an edit
    is_fix_last: bool = False  # whether a fix was told of after the last refusal
    is_all_fixed: bool = False  # it was taken in by words such as "fixed all three"
    edit: int = UNTOUCHED  # the strongest so far
    drift: int = 0  # how far edits above it have moved its line
    was_mentioned: bool = False  # the model passed it on to the person
    number: int | None = None  # in the model's own list of the findings

    def is_skipped(self) -> bool:
        """Where words say both, the better fit wins. An edit at the place and the last word each tip the scale."""
        if self.edit >= LIKELY and self.skip_fit <= TOGETHER_FIT:
            return False
        weight = WEIGHT_OF_A_FIX[self.edit] * (1.1 if self.is_fix_last else 0.9)
        return self.skip_fit > self.fix_fit * weight


@dataclass
class Watch:
    position: int
    title: str  # as it is stored
    severity: int | None
    file: str
    line: int | None
    label: str
    title_terms: list[int]
    detail_terms: list[int]
    is_refuted: bool = False
    evidence: Evidence = field(default_factory=Evidence)

    @property
    def file_name(self) -> str:
        return self.file.rpartition("/")[2]

    def is_in(self, path: str) -> bool:
        """Reports name a file by any part of its path."""
        if not self.file:
            return False
        ours, theirs = "/" + self.file.lower().removeprefix("./"), "/" + path.lower().removeprefix("./")
        return theirs.endswith(ours) or ours.endswith(theirs)

    def settled(self) -> tuple[str, str] | None:
        """The fate and its basis, by the most trusted evidence that there is."""
        seen = self.evidence
        if seen.outcome:
            return seen.outcome, "tool"
        if self.is_refuted:
            return DISMISSED, "check"
        if seen.is_skipped():
            return DISMISSED, "words"
        is_contradicted = seen.skip_fit > max(TOGETHER_FIT, CONTRADICTING * seen.fix_fit)
        if is_contradicted and seen.edit < PLAIN:
            return None
        # A finding that names no file cannot be expected to have an edit in it.
        edit = seen.edit if self.file else max(seen.edit, SAME_FILE)
        if seen.is_all_fixed or seen.fix_fit > FIT_FOR_A_FIX[edit]:
            return FIXED, "edit+words" if seen.edit else "words"
        return (FIXED, "edit") if seen.edit >= PLAIN else None


@dataclass
class Aftermath:
    """What the session has done since a report."""

    prompts: int = 0
    other_prompts: int = 0  # those that asked for something else
    edits: int = 0


@dataclass(eq=False)
class WatchedReport:
    run_id: str
    tool_use_id: str
    reviewer_terms: list[int]
    started_at: float
    reported_at: float
    watches: list[Watch]
    since: Aftermath = field(default_factory=Aftermath)
    told: list[str] = field(default_factory=list)  # each fate and its basis, as last sent
    told_at: float = 0  # the time of the event that sent them

    def is_over(self) -> bool:
        """Whether the session has gone too far past it to be followed any longer."""
        since = self.since
        if since.prompts > MAX_PROMPTS or since.other_prompts > MAX_OTHER_PROMPTS or since.edits > MAX_EDITS:
            return True
        return since.other_prompts > 0 and all(watch.settled() for watch in self.watches)

    def fates(self, *, has_ended: bool) -> list[tuple[str, str]]:
        """Each finding's fate and its basis."""
        has_finished_editing = self.since.edits and (has_ended or self.since.prompts)
        unsettled = LEFT if self.since.other_prompts or has_finished_editing else OPEN
        return [watch.settled() or (unsettled, "") for watch in self.watches]


def watches_of(reports: Iterable[WatchedReport]) -> list[Watch]:
    return [watch for report in reports for watch in report.watches]
