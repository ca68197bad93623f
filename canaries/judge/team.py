"""The reviewers that stay after an exclusion, as the baseline shows them, and one session held against them."""

from collections import defaultdict
from collections.abc import Sequence

from canaries.judge.series import Point, usual_rates
from canaries.judge.sessions import LOSSES, Counts, Session
from evidence.agents import BUILT_IN_AGENTS


class Team:
    """It reads a session as events over an exposure, for each rate that the judge follows.

    Where a rate's name has `by`, its exposure is the count that the baseline leads one to expect of the very reviewers
    that ran, so that a change in who runs does not read as a change in how they do.
    """

    def __init__(self, excluded: str, baseline: Sequence[Session]) -> None:
        totals = _totals(baseline)
        self.reporters = {name for name, own in totals.items() if 2 * own.readable >= own.runs}
        self.members = {name: own for name, own in totals.items() if name != excluded and not _did_chores(name, own)}
        self.by_finding = self._sum("findings") > 0 and 2 * self._sum("readable") >= self._sum("runs")
        self.usual_findings = self._usual("findings", "readable")
        self.usual_corrections = self._usual("corrections", "runs")
        self.usual_wrong = self._usual("wrong", "corrections")
        self.usual_share = {kind: self._usual(kind, "findings") for kind in LOSSES}

    def corrections(self, session: Session) -> dict[str, Point]:
        corrections = wrong = chances = by_chance = by_run = by_correction = 0.0
        for name, own in session.reviewers.items():
            if name not in self.members:
                continue
            per_run = self.usual_findings[name] if self.by_finding else 1
            own_chances = _chances(own, per_run) if self.by_finding else own.runs
            corrections += own.corrections
            wrong += own.wrong
            chances += own_chances
            by_chance += own_chances * self.usual_corrections[name] / per_run
            by_run += own.runs * self.usual_corrections[name]
            by_correction += own.corrections * self.usual_wrong[name]
        return {
            "corrections": (corrections, chances),
            "corrections_by_finding": (corrections, by_chance),
            "corrections_by_run": (corrections, by_run),
            "wrong_share": (wrong, corrections),
            "wrong_by_correction": (wrong, by_correction),
        }

    def losses(self, session: Session, kind: str, weight: float = 1.0) -> dict[str, Point]:
        """Every reviewer's findings of one kind, over the part of the session's reports that could be read."""
        events = readable = due = findings = by_report = by_finding = 0.0
        for name, own in session.reviewers.items():
            events += getattr(own, kind) if weight else 0
            readable += own.readable
            due += own.verdicts or (own.dispatches if name in self.reporters else 0)
            if name in self.members:
                findings += own.findings
                by_report += own.readable * self.usual_findings[name]
                by_finding += own.findings * self.usual_share[kind][name]
        return {
            kind: (events, weight * readable / due if readable else 0),
            f"{kind}_by_report": (events, weight * by_report),
            f"{kind}_by_finding": (events, weight * by_finding),
            "findings_by_report": (findings, by_report),
            "reviews": (0, due > 0),
        }

    def _sum(self, count: str) -> float:
        return sum(getattr(own, count) for own in self.members.values())

    def _usual(self, events: str, exposure: str) -> dict[str, float]:
        return usual_rates(
            {name: getattr(own, events) for name, own in self.members.items()},
            {name: getattr(own, exposure) for name, own in self.members.items()},
        )


def _totals(baseline: Sequence[Session]) -> dict[str, Counts]:
    rows = defaultdict(list)
    for session in baseline:
        for name, own in session.reviewers.items():
            if own.runs:
                rows[name].append(own)
    return {name: Counts(*map(sum, zip(*own, strict=True))) for name, own in rows.items()}


def _did_chores(name: str, own: Counts) -> bool:
    return name in BUILT_IN_AGENTS and not (own.readable or own.corrections)


def _chances(own: Counts, usual_findings: float) -> float:
    """The findings that someone could have corrected. A run with no readable report counts as a usual one."""
    return own.findings + (own.runs - own.readable) * usual_findings or min(own.corrections, 1)
