"""The judge of a reviewer that goes on running with another model or prompt: its table of metrics, beside its peers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import sqrt

from canaries.judge.metric import MIN_SESSIONS, NO_CORRECTIONS, Metric, Row, Trial, are_many, never
from canaries.judge.series import SILENT, Events, PeerSeries, Point
from canaries.judge.sessions import MIN_BASELINE_SESSIONS, Counts, Session
from canaries.judge.values import Rules, UseCounts

# Peers with fewer events than this in the baseline would add more noise than they take away.
ENOUGH_PEER_EVENTS = 10
PEERS_ATTEND = 1 / 3
# The bar is this much higher where a loss is tested a second time, together with a rise in noise.
JOINT_TRY_Z = 0.35


def _worse_z(metric: Metric) -> float:
    """How many standard errors worse it is; below zero if it is better."""
    return metric.sign * metric.comparison().z() if metric.shown.comparable else 0.0


def _ratio(metric: Metric) -> float | None:
    before, after = metric.shown.before.rate, metric.shown.after.rate
    return after / before if before and after is not None else None


def _worsened(metric: Metric) -> float:
    return _worse_z(metric) if metric.past_alert_pct(metric.shown) else 0.0


def _fewer_useful(metric: Metric) -> float:
    """Fewer useful findings, or, beside peers, fewer useful ones together with more of the others."""
    alone = _worsened(metric)
    if not (alone and metric.shown.peers):
        return alone
    return max(alone, (alone + _worse_z(metric.trial.metrics["noise"])) / sqrt(2) - JOINT_TRY_Z)


def _noisier(metric: Metric) -> float:
    """A reviewer that says more of everything has not got noisier."""
    growth = (_ratio(metric.trial.metrics["useful"]) or 1.0) / (1 + metric.rules.alert_pct / 100)
    return metric.comparison().z(max(growth, 1.0)) if metric.past_alert_pct(metric.shown) else 0.0


def _fewer_findings(metric: Metric) -> float:
    """Fewer nits are no harm: the serious findings must have fallen too, if there were any."""
    serious = _ratio(metric.trial.metrics["serious"])
    return _worsened(metric) if serious is None or serious < 1 - metric.rules.alert_pct / 100 else 0.0


def _are_many_corrections(metric: Metric) -> bool:
    since, findings_per_run = metric.own.after, metric.trial.series["findings"].before.rate or 1.0
    return are_many(since.events, 0, since.exposure * findings_per_run, since.sessions)


SERIOUS = Row(
    name="serious",
    label="Serious findings",
    worse="down",
    step=0.1,
    missing_before="the baseline holds too few of its readable reports",
    missing_after="none of its reports has been readable since",
    evidence=_worsened,
    peer_handicap=0.2,
    handicap=0.5,
    among="unread",  # it has every run
)
FINDINGS = replace(
    SERIOUS,
    name="findings",
    label="Findings",
    evidence=_fewer_findings,
    is_needed=lambda metric: not metric.trial.series["serious"].before.events,
)
FATED = replace(SERIOUS, missing_after="none of its findings has had a known fate since", earns_pass=False)
# A loss of useful findings is the hardest harm to see, so the metrics beside it must clear a higher bar.
USEFUL = replace(
    FATED, name="useful", label="Useful findings", evidence=_fewer_useful, peer_handicap=0, handicap=0, earns_pass=True
)
# They are too few to rule out a halving in time. They come in clumps, when the work is bad, which only peers cancel.
USEFUL_SERIOUS = replace(
    FATED, name="useful_serious", label="Useful serious findings", peer_handicap=0.8, handicap=2.2, is_needed=never
)
NOISE = replace(
    FATED,
    name="noise",
    label="Findings that were not useful",
    worse="up",
    step=0.3,
    evidence=_noisier,
    peer_handicap=0.8,
    handicap=1.3,
)
CORRECTIONS = replace(
    NOISE,
    name="corrections",
    label="Corrections",
    missing_before=NO_CORRECTIONS,
    missing_after="it has not run since",
    evidence=_worsened,
    is_unexplained=_are_many_corrections,
)
UNREAD = replace(
    NOISE,
    name="unread",
    label="Reports that could not be read",
    unit="of its runs",
    is_share=True,
    missing_before="it ran in too few of the baseline's sessions",
    missing_after="it has not run since",
    evidence=_worsened,
    is_needed=never,
    is_shown_at_zero=False,
)
WITH_FATES = (USEFUL, USEFUL_SERIOUS, NOISE, CORRECTIONS, UNREAD)
WITHOUT_FATES = (SERIOUS, FINDINGS, replace(CORRECTIONS, earns_pass=True), UNREAD)


class Change(Trial):
    """Each metric is held against the reviewer's peers, where enough of them ran beside it."""

    alert_bars, clear_bars = (4.0, 2.45), (3.0, 1.65)
    lone_windows = 1  # a reviewer that runs alone seldom runs often, so its risk of a false alert is spent early
    step_unit = "per run"

    def __init__(self, agent: str, baseline: Sequence[UseCounts], rules: Rules) -> None:
        super().__init__(agent, baseline, rules)
        beside = Counter(name for each in self.history if self.agent in each.reviewers for name in each.reviewers)
        self.members = {self.agent} | {name for name, sessions in beside.items() if sessions >= MIN_SESSIONS}
        panels = [self._panel(session) for session in self.history]
        for panel in panels:
            for name, events in panel.items():
                self.series[name].before.add(events.get(self.agent, SILENT))
        self.measure(WITH_FATES if self.knows_fates else WITHOUT_FATES)
        self.paired: dict[str, PeerSeries] = {}
        for name, metric in self.metrics.items():
            paired = PeerSeries(self.agent, [panel[name] for panel in panels])
            peers, enough = paired.peers.before, max(MIN_BASELINE_SESSIONS, PEERS_ATTEND * metric.own.before.sessions)
            if peers.sessions >= enough and peers.events >= ENOUGH_PEER_EVENTS:
                metric.shown = self.paired[name] = paired

    def take(self, session: Session) -> None:
        panel = self._panel(session)
        for name, events in panel.items():
            self.series[name].after.add(events.get(self.agent, SILENT))
        for name, paired in self.paired.items():
            paired.take(panel[name])
            metric, peers = self.metrics[name], paired.peers.after
            # A few first sessions without a peer do not change the method. Peers with no events cannot excuse a rise.
            sessions = metric.own.after.sessions - MIN_BASELINE_SESSIONS
            is_silent = metric.sign > 0 and sessions >= 0 and not peers.events
            metric.shown = paired if peers.sessions >= PEERS_ATTEND * sessions and not is_silent else metric.own

    def _panel(self, session: Session) -> dict[str, Events]:
        """For each rate, the events of each reviewer that can show it. Sessions without the reviewer show nothing."""
        panel: dict[str, Events] = {row.name: {} for row in (*WITH_FATES, *WITHOUT_FATES)}
        for name, own in session.reviewers.items():
            if name in self.members and self.agent in session.reviewers:
                for rate, point in _points(own, session.fated).items():
                    if point[1]:
                        panel[rate][name] = point
        return panel


def _points(own: Counts, fated: float) -> dict[str, Point]:
    known = own.readable * fated
    return {
        "useful": (own.useful, known),
        "useful_serious": (own.useful_serious, known),
        "noise": (max(own.settled - own.useful, 0), known),
        "serious": (own.serious, own.readable),
        "findings": (own.findings, own.readable),
        "corrections": (own.corrections, own.runs),
        "unread": (own.unread, own.runs),
    }
