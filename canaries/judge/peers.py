"""One reviewer's count of something, held against its peers' count of it in the same sessions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import sqrt
from typing import NamedTuple

from canaries.judge.ratio import Comparison, Total
from canaries.judge.series import Series
from canaries.judge.tally import SILENT, Point, Tally

# Each reviewer's rate is drawn towards the team's by this many events, so that none is zero by chance.
PRIOR_EVENTS = 1.0
# So many standard errors of the measured dispersion are put down to chance.
DISPERSION_DOUBT = 0.5
MAX_PERSISTENCE = 0.8

# A session's events and runs, by reviewer.
Panel = Mapping[str, Point]


class Split(NamedTuple):
    """One session: the reviewer's events, its peers' events, and how many each leads one to expect."""

    own: Point
    peer_events: float
    expected_own: float
    expected_of: dict[str, float]


class Pairs:
    """Sums over one side's sessions, from which the counting noise of its ratio follows.

    With `p` the reviewer's expected share of a session's `n` events and `q = 1 - p`, the tally holds its events times
    `q` over its peers' times `p`. That is Mantel and Haenszel's ratio, in which a session's size cancels out.
    """

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.npq = self.npqq = self.nppq = 0.0
        self.mix: Counter[str] = Counter()

    def add(self, split: Split) -> None:
        expected = split.expected_own + sum(split.expected_of.values())
        if not (split.expected_own and split.expected_of):
            self.tally.add(SILENT)
            return
        p = split.expected_own / expected
        q, own = 1 - p, split.own[0]
        self.tally.add((own * q, split.peer_events * p))
        npq = (own + split.peer_events) * p * q
        self.npq += npq
        self.npqq += npq * q
        self.nppq += npq * p
        for name, events in split.expected_of.items():
            self.mix[name] += events * p  # type: ignore[assignment]  # Counter adds floats as well

    def total(self, extra_spread: float = 0.0) -> Total:
        """Given its peers' count, a reviewer's is negative binomial. Both are scaled back to numbers of events."""
        scale = self.npq / self.npqq
        peer_events = self.tally.exposure * self.npq / self.nppq
        return Total(self.tally.events * scale, self.tally.exposure * scale, 1 / peer_events + extra_spread)


class PeerSeries(Series):
    """The ratio of a reviewer's events to what its peers' lead one to expect, before and after."""

    def __init__(self, agent: str, baseline: Sequence[Panel]) -> None:
        super().__init__(())
        self.agent = agent
        self.rates, self.events = _usual_rates(baseline)
        peers = [name for name in self.rates if name != agent]
        self.usual_peer = sum(self.rates[name] for name in peers) / max(len(peers), 1)
        self.earlier, self.later = Pairs(self.before), Pairs(self.after)
        self._comparison: tuple[int, Comparison] | None = None

    def split(self, panel: Panel) -> Split:
        own = panel.get(self.agent, SILENT)
        peer_events, expected_of = 0.0, {}
        for name, (events, runs) in panel.items():
            if name != self.agent and name in self.rates:
                peer_events += events
                expected_of[name] = runs * self.rates[name]
        return Split(own, peer_events, own[1] * self.rates.get(self.agent, 0.0), expected_of)

    def peers_point(self, split: Split) -> Point:
        """The peers' events over their runs, with a talkative peer's run counted as more than one."""
        if not (split.expected_own and split.expected_of):
            return SILENT
        return split.peer_events, sum(split.expected_of.values()) / self.usual_peer

    def as_counts(self, sizes: Series | None = None) -> Comparison:
        if self._comparison is None or self._comparison[0] != len(self.after.points):
            comparison = Comparison(self.earlier.total(self._mix_spread()), self.later.total(), self._dispersion())
            self._comparison = len(self.after.points), comparison
        return self._comparison[1]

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


def _usual_rates(baseline: Sequence[Panel]) -> tuple[dict[str, float], dict[str, float]]:
    """Each reviewer's events per run in a session of average size, and its events in all."""
    events: dict[str, float] = {}
    runs: dict[str, float] = {}
    for panel in baseline:
        for name, (own_events, own_runs) in panel.items():
            events[name] = events.get(name, 0) + own_events
            runs[name] = runs.get(name, 0) + own_runs
    plain = _drawn_in(events, runs)
    # A reviewer that attended the larger sessions is not for that the more talkative.
    sized = dict.fromkeys(runs, 0.0)
    for panel in baseline:
        made = expected = 0.0
        for name, (own_events, own_runs) in panel.items():
            made += own_events
            expected += own_runs * plain[name]
        for name, (_, own_runs) in panel.items():
            sized[name] += own_runs * made / expected
    return _drawn_in(events, sized), events


def _drawn_in(events: dict[str, float], runs: dict[str, float]) -> dict[str, float]:
    if not any(events.values()):
        return dict.fromkeys(events, 1.0)
    runs_per_event = sum(runs.values()) / sum(events.values())
    return {name: (events[name] + PRIOR_EVENTS) / (runs[name] + PRIOR_EVENTS * runs_per_event) for name in events}
