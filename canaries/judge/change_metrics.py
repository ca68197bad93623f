"""The metrics of a reviewer that goes on running after a change to its model or its prompt."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from canaries.judge.metric import (
    ENOUGH_COVER,
    HARM_RATIO,
    MIN_BASELINE_SESSIONS,
    Metric,
    are_many,
    enough_history,
    is_as_common,
)
from canaries.judge.panels import Panel, Part
from canaries.judge.peers import Events, PeerSeries
from canaries.judge.ratio import Comparison
from canaries.judge.series import Series
from canaries.judge.tally import SILENT, Point, Tally
from canaries.judge.values import Rules

# Peers with fewer events than this in the baseline would add more noise than they take away.
ENOUGH_PEER_EVENTS = 10
PEERS_ATTEND = 1 / 3
# A loss of useful findings is the hardest harm to see, so the other metrics must clear a bar that is this much higher.
LESSER_METRIC_Z = 0.8
# And this much higher where a loss is tested a second time, together with a rise in noise.
JOINT_TRY_Z = 0.35


class Subject(NamedTuple):
    """The reviewer that changed. `attended` has every session in which it ran."""

    rules: Rules
    agent: str
    baseline: Sequence[Panel]
    attended: Series


class PerRun(Metric):
    """Something that the reviewer does per run. It is held against its peers where enough of them ran beside it."""

    unit = "per run"
    step = 0.3  # a change per run that is serious however rare the events were before
    handicap = LESSER_METRIC_Z
    missing_before = "the baseline holds too few of its readable reports"
    missing_after = "none of its reports has been readable since"

    def __init__(self, subject: Subject) -> None:
        self.agent, self.attended, self.column = subject.agent, subject.attended, Part._fields.index(self.name)
        self.own = Series(map(self._own_point, subject.baseline))
        every_event = sum(part[self.column][0] for panel in subject.baseline for part in panel.values())
        self.peer_events = every_event - self.own.before.events
        self.paired = self._paired(subject.baseline) if self.peer_events >= ENOUGH_PEER_EVENTS else None
        super().__init__(subject.rules, self.paired or self.own)

    @property
    def has_peers(self) -> bool:
        return self.shown is self.paired

    def take(self, panel: Panel) -> None:
        self.own.after.add(self._own_point(panel))
        if self.paired:
            self.paired.take(self._events(panel))
            self.shown = self.paired if self._can_use(self.paired.peers.after) else self.own

    def _can_use(self, peers: Tally) -> bool:
        """A few first sessions without a peer do not change the method. Peers with no events cannot excuse a rise."""
        sessions = self.own.after.sessions - MIN_BASELINE_SESSIONS
        if self.worse == "up" and sessions >= 0 and not peers.events:
            return False
        return peers.sessions >= PEERS_ATTEND * sessions

    def _paired(self, baseline: Sequence[Panel]) -> PeerSeries | None:
        paired = PeerSeries(self.agent, [self._events(panel) for panel in baseline])
        beside = paired.peers.before
        is_common = beside.sessions >= max(MIN_BASELINE_SESSIONS, PEERS_ATTEND * self.own.before.sessions)
        return paired if is_common and beside.events >= ENOUGH_PEER_EVENTS else None

    def _own_point(self, panel: Panel) -> Point:
        return panel[self.agent][self.column] if panel else SILENT

    def _events(self, panel: Panel) -> Events:
        return {name: point for name, part in panel.items() if (point := part[self.column])[1]}

    def why_not_comparable(self) -> str:
        return "its peers have had none to hold it against" if self.own.comparable else self.missing_after

    def has_baseline(self) -> bool:
        return enough_history(self.own, self.rules)

    def comparison(self) -> Comparison:
        return self.shown.as_counts()

    def worse_z(self) -> float:
        """How many standard errors worse it is; below zero if it is better."""
        return self.sign * self.comparison().z() if self.shown.comparable else 0.0

    def ratio(self) -> float | None:
        before, after = self.shown.before.rate, self.shown.after.rate
        return after / before if before and after is not None else None

    def evidence(self) -> float:
        return self.worse_z() - self.handicap if self._past_alert_pct(self.shown) else 0.0

    def scale(self) -> float:
        return self.paired.own_rate if self.paired and self.has_peers else 1.0

    def harm_step(self) -> float:
        return self.step / self.scale()

    def step_in_words(self) -> str:
        return f"{self.step} per run"

    def is_covered(self) -> bool:
        used = self.paired.peers if self.paired and self.has_peers else self.own
        return used.after.sessions >= ENOUGH_COVER * self.rules.window_uses and is_as_common(self.own, self.attended)


class Loss(PerRun):
    worse = "down"
    harm_ratio = 1 / HARM_RATIO
    step = 0.1


class Useful(Loss):
    name, label = "useful", "Useful findings"
    missing_after = "none of its findings has had a known fate since"
    handicap = 0.0

    def __init__(self, subject: Subject, noise: PerRun) -> None:
        super().__init__(subject)
        self.noise = noise

    def evidence(self) -> float:
        """Fewer useful findings, or fewer useful ones together with more of the others."""
        alone = super().evidence()
        if alone <= 0:
            return alone
        return max(alone, (alone + self.noise.worse_z()) / sqrt(2) - JOINT_TRY_Z)


class UsefulSerious(Loss):
    name, label = "useful_serious", "Useful serious findings"
    missing_after = Useful.missing_after

    def needed_to_pass(self) -> bool:
        """They are too few to rule out a halving in time. They can still raise an alert, or hold a pass up."""
        return False


class Noise(PerRun):
    name, label = "noise", "Findings that were not useful"
    missing_after = Useful.missing_after
    harm_ratio = HARM_RATIO
    useful: PerRun

    def evidence(self) -> float:
        """A reviewer that says more of everything has not got noisier."""
        if not self._past_alert_pct(self.shown):
            return 0.0
        growth = (self.useful.ratio() or 1.0) / (1 + self.rules.alert_pct / 100)
        return self.comparison().z(max(growth, 1.0)) - self.handicap


class Serious(Loss):
    name, label = "serious", "Serious findings"
    handicap = 0.2


class Findings(Loss):
    name, label = "findings", "Findings"
    handicap = 0.2

    def __init__(self, subject: Subject, serious: PerRun) -> None:
        super().__init__(subject)
        self.serious = serious

    def evidence(self) -> float:
        """Fewer nits are no harm: the serious findings must have fallen too, if there were any."""
        serious = self.serious.ratio()
        return super().evidence() if serious is None or serious < 1 - self.rules.alert_pct / 100 else 0.0

    def needed_to_pass(self) -> bool:
        return not self.serious.own.before.events


class Corrected(PerRun):
    name, label = "corrections", "Corrections"
    missing_before = "the baseline holds no corrections to compare with"
    missing_after = "it has not run since"
    harm_ratio = HARM_RATIO

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.findings_per_run = Tally(panel[self.agent].findings for panel in subject.baseline if panel).rate or 1.0

    def has_baseline(self) -> bool:
        return super().has_baseline() and bool(self.own.before.events or self.peer_events)

    def is_unexplained(self) -> bool:
        since = self.own.after
        return are_many(since.events, 0, since.exposure * self.findings_per_run, since.sessions)


class Unread(PerRun):
    name, label, unit = "unread", "Reports that could not be read", "of its runs"
    is_share = True
    missing_before = "it ran in too few of the baseline's sessions"
    missing_after = "it has not run since"

    def step_in_words(self) -> str:
        return f"{self.step * 100:.0f} percentage points"

    def is_worth_showing(self) -> bool:
        return bool(self.own.before.events or self.own.after.events)

    def needed_to_pass(self) -> bool:
        return False
