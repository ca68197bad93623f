"""The agents that stay, as the baseline shows them, and what one session says when held against them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from canaries.judge.tally import SILENT, Point
from canaries.judge.values import UseCounts
from evidence.agents import BUILT_IN_AGENTS, agent_key

KEYS = ("dispatches", "overrides", "agent_wrong", "findings", "serious", "verdicts", "readable")
# An agent's own rate is drawn towards the team's by this many events, so that none is zero by chance.
PRIOR_EVENTS = 1.0


class Counts(NamedTuple):
    """One agent's counts. `findings` and `serious` are those of its `readable` verdicts."""

    dispatches: int
    runs: int
    verdicts: int
    readable: int
    findings: int
    serious: float
    corrections: int
    wrong: int


Session = list[tuple[str, Counts]]


class Habits(NamedTuple):
    """An agent's rates in the baseline."""

    findings_a_verdict: float
    serious_a_finding: float
    corrections_a_run: float
    corrections_a_chance: float
    wrong_a_correction: float


class Reading(NamedTuple):
    """One session as events over an exposure, for each rate that the judge follows.

    The first three are shown. In the next six the exposure is the count that the baseline leads one to expect of the
    very agents that ran, so that a change in who runs does not read as a change in how they do. `reviews` has an
    exposure if a review was due. The rest are as those of serious findings, and are read where fates are known.
    """

    corrections: Point
    wrong_share: Point
    serious: Point
    corrections_by_finding: Point
    corrections_by_run: Point
    wrong_by_correction: Point
    serious_by_verdict: Point
    serious_by_finding: Point
    findings_by_verdict: Point
    reviews: Point = SILENT
    useful_serious: Point = SILENT
    useful_serious_by_verdict: Point = SILENT
    useful_serious_by_finding: Point = SILENT
    useful: Point = SILENT
    useful_by_verdict: Point = SILENT
    useful_by_finding: Point = SILENT

    def without_corrections(self) -> "Reading":
        return self._replace(corrections=SILENT, corrections_by_finding=SILENT, corrections_by_run=SILENT)


def read_session(use: UseCounts) -> Session:
    return [(_key(name), _read_counts(*map(counts.get, KEYS))) for name, counts in use.items()]


class Team:
    def __init__(self, excluded: str, baseline: Sequence[Session]) -> None:
        totals = _totals(baseline)
        self.reviewers = {name for name, own in totals.items() if 2 * own.readable >= own.runs}
        totals.pop(agent_key(excluded), None)
        members = {name: own for name, own in totals.items() if not _only_did_chores(name, own)}
        whole = _summed(members.values())
        self.by_finding = whole.findings > 0 and 2 * whole.readable >= whole.runs
        self.habits = {name: _habits(own, whole, self.by_finding) for name, own in members.items()}

    def read(self, session: Session) -> Reading:
        corrections = wrong = findings = 0
        chances = by_chance = by_run = by_correction = by_verdict = by_finding = 0.0
        for name, own in session:
            if habits := self.habits.get(name):
                own_chances = _chances(own, habits.findings_a_verdict) if self.by_finding else own.runs
                corrections += own.corrections
                wrong += own.wrong
                findings += own.findings
                chances += own_chances
                by_chance += own_chances * habits.corrections_a_chance
                by_run += own.runs * habits.corrections_a_run
                by_correction += own.corrections * habits.wrong_a_correction
                by_verdict += own.readable * habits.findings_a_verdict
                by_finding += own.findings * habits.serious_a_finding
        serious, reviewed, is_due = self._review(session)
        return Reading(
            corrections=(corrections, chances),
            wrong_share=(wrong, corrections),
            serious=(serious, reviewed),
            corrections_by_finding=(corrections, by_chance),
            corrections_by_run=(corrections, by_run),
            wrong_by_correction=(wrong, by_correction),
            serious_by_verdict=(serious, by_verdict),
            serious_by_finding=(serious, by_finding),
            findings_by_verdict=(findings, by_verdict),
            reviews=(0, is_due),
        )

    def _review(self, session: Session) -> tuple[float, float, bool]:
        """Every agent's serious findings, the part of the session's verdicts that was read, and whether any was due."""
        serious = 0.0
        readable = due = 0
        for name, own in session:
            serious += own.serious
            readable += own.readable
            due += own.verdicts or (own.dispatches if name in self.reviewers else 0)
        return serious, readable / due if readable else 0, due > 0


# Names and small counts repeat from session to session, so each is read once.
_key = lru_cache(maxsize=1024)(agent_key)


@lru_cache(maxsize=4096)
def _read_counts(
    dispatches: int | None,
    corrections: int | None,
    wrong: int | None,
    findings: int | None,
    serious: float | None,
    verdicts: int | None,
    readable: int | None,
) -> Counts:
    dispatches, corrections = dispatches or 0, corrections or 0
    if findings is None or serious is None or readable == 0:
        findings = serious = readable = 0
    elif readable is None:
        readable = dispatches or 1
    verdicts = max(verdicts or 0, readable)
    # A correction can be recorded in a later session than the run that it is about.
    runs = max(dispatches, verdicts) or min(corrections, 1)
    return Counts(dispatches, runs, verdicts, readable, findings, serious, corrections, min(wrong or 0, corrections))


def _totals(baseline: Sequence[Session]) -> dict[str, Counts]:
    rows: dict[str, list[Counts]] = {}
    for session in baseline:
        for name, own in session:
            if own.runs:
                rows.setdefault(name, []).append(own)
    return {name: _summed(own) for name, own in rows.items()}


def _only_did_chores(name: str, own: Counts) -> bool:
    return name in BUILT_IN_AGENTS and not (own.readable or own.corrections)


def _summed(rows: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip([0] * len(Counts._fields), *rows, strict=True)))


def _habits(own: Counts, whole: Counts, by_finding: bool) -> Habits:
    findings = _drawn_in(own.findings, own.readable, whole.findings, whole.readable)
    a_run = _drawn_in(own.corrections, own.runs, whole.corrections, whole.runs)
    return Habits(
        findings,
        _drawn_in(own.serious, own.findings, whole.serious, whole.findings),
        a_run,
        a_run / findings if by_finding else a_run,
        _drawn_in(own.wrong, own.corrections, whole.wrong, whole.corrections),
    )


def _drawn_in(events: float, exposure: int, team_events: float, team_exposure: int) -> float:
    """With no events in the whole team, every agent weighs the same."""
    if not (team_events and team_exposure):
        return 1.0
    return (events + PRIOR_EVENTS) / (exposure + PRIOR_EVENTS * team_exposure / team_events)


def _chances(own: Counts, usual_findings: float) -> float:
    """The findings that someone could have corrected. A run with no readable verdict counts as a usual one."""
    return own.findings + (own.runs - own.readable) * usual_findings or min(own.corrections, 1)
