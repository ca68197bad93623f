"""One reviewer's count of something, held against its peers' count of it in the same sessions."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from canaries.judge.series import PRIOR_EVENTS, SILENT, Comparison, Point, Series, Tally, Total, usual_rates

# So many standard errors of the measured dispersion are put down to chance.
DISPERSION_DOUBT = 0.5
MAX_PERSISTENCE = 0.8

# One kind of event in one session: each reviewer's events over its runs.
Events = dict[str, Point]


class Split(NamedTuple):
    """One session in which the reviewer and a peer ran: the events of each, and how many their habits would give."""

    own: float
    peers: float
    usual_own: float
    usual_peers: float
    usual_of: dict[str, float]


class Pairs:
    """Sums over one side's sessions, from which the counting noise of its ratio follows.

    With `p` the reviewer's expected share of a session's `n` events and `q = 1 - p`, the tally holds its events times
    `q` over its peers' times `p`. That is Mantel and Haenszel's ratio, in which a session's size cancels out.
    """

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.npq = self.npqq = self.nppq = 0.0
        self.mix: dict[str, float] = defaultdict(float)

    def add(self, split: Split) -> None:
        usual = split.usual_own + split.usual_peers
        p, q = split.usual_own / usual, split.usual_peers / usual
        self.tally.add((split.own * q, split.peers * p))
        npq = (split.own + split.peers) * p * q
        self.npq += npq
        self.npqq += npq * q
        self.nppq += npq * p
        for name, events in split.usual_of.items():
            self.mix[name] += events * p

    def total(self, extra_spread: float = 0.0) -> Total:
        """Given its peers' count, a reviewer's is negative binomial. Both are scaled back to numbers of events."""
        scale = self.npq / self.npqq
        peer_events = self.tally.exposure * self.npq / self.nppq
        return Total(self.tally.events * scale, self.tally.exposure * scale, 1 / peer_events + extra_spread)


class PeerSeries(Series):
    """The ratio of a reviewer's events to what its peers' lead one to expect, before and after.

    `peers` is their own events over their runs, with the run of a talkative peer counted as more than one.
    """

    def __init__(self, agent: str, baseline: Sequence[Events]) -> None:
        super().__init__()
        self.agent, self.peers = agent, Series()
        self.rates, self.events = _sized_rates(baseline)
        self.own_rate = self.rates.pop(agent, 0.0)
        self.peer_rate = sum(self.rates.values()) / max(len(self.rates), 1)
        self.earlier, self.later = Pairs(self.before), Pairs(self.after)
        for panel in baseline:
            self._add(panel, self.earlier, self.peers.before)

    def take(self, panel: Events) -> None:
        self._add(panel, self.later, self.peers.after)

    def _add(self, panel: Events, pairs: Pairs, peers: Tally) -> None:
        own, own_runs = panel.get(self.agent, SILENT)
        peer_events, usual_of = 0.0, {}
        for name, (events, runs) in panel.items():
            if name in self.rates:
                peer_events += events
                usual_of[name] = runs * self.rates[name]
        usual_own, usual_peers = own_runs * self.own_rate, sum(usual_of.values())
        if usual_own and usual_peers:
            pairs.add(Split(own, peer_events, usual_own, usual_peers, usual_of))
            peers.add((peer_events, usual_peers / self.peer_rate))
        else:
            peers.add(SILENT)

    def as_counts(self, sizes: Series | None = None) -> Comparison:
        return Comparison(self.earlier.total(self._mix_spread()), self.later.total(), self._dispersion())

    def _mix_spread(self) -> float:
        """The further noise of the baseline when other peers attend than did then."""
        earlier, later = self.earlier.mix, self.later.mix
        all_earlier, all_later = sum(earlier.values()), sum(later.values())
        spread = 0.0
        for name in earlier:
            spread += (later[name] / all_later - earlier[name] / all_earlier) ** 2 / (self.events[name] + PRIOR_EVENTS)
        return spread

    def _dispersion(self) -> float:
        """How much more sessions differ than counting explains, and more again if they differ in streaks."""
        scatter = lagged = counting = 0.0
        for side in (self.earlier, self.later):
            own_scatter, own_lagged, _ = side.tally.moments()
            scatter += own_scatter
            lagged += own_lagged
            counting += side.npq * side.tally.events / side.tally.exposure
        if scatter <= 0 or counting <= 0:
            return 1.0
        sessions = self.before.sessions + self.after.sessions
        measured = scatter / counting * sessions / max(sessions - 2, 1)
        excess = measured - 1 - DISPERSION_DOUBT * sqrt(2 / sessions)
        if excess <= 0:
            return 1.0
        persistence = min(max(lagged / scatter * measured / (measured - 1), 0.0), MAX_PERSISTENCE)
        return 1 + excess * (1 + persistence) / (1 - persistence)


def _sized_rates(baseline: Sequence[Events]) -> tuple[dict[str, float], dict[str, float]]:
    """Each reviewer's events per run in a session of average size, and its events in all."""
    events: dict[str, float] = {}
    runs: dict[str, float] = {}
    for panel in baseline:
        for name, (own_events, own_runs) in panel.items():
            events[name] = events.get(name, 0) + own_events
            runs[name] = runs.get(name, 0) + own_runs
    plain = usual_rates(events, runs)
    # A reviewer that attended the larger sessions is not for that the more talkative.
    sized = dict.fromkeys(runs, 0.0)
    for panel in baseline:
        made = expected = 0.0
        for name, (own_events, own_runs) in panel.items():
            made += own_events
            expected += own_runs * plain[name]
        for name, (_, own_runs) in panel.items():
            sized[name] += own_runs * made / expected
    return usual_rates(events, sized), events
