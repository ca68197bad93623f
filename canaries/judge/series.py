"""One rate before and after a change, alone or beside peers: its noise, and the likelihood-ratio test."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import copysign, exp, log, log1p, sqrt
from operator import add
from typing import NamedTuple

WIDEST_LOG_RATIO = 12.0
BISECTIONS = 18
NEARLY_ALL = -1 + 1e-12
Point = tuple[float, float]
SILENT: Point = (0, 0)
# One kind of event: each reviewer's events over its exposure.
Events = dict[str, Point]

# A few dozen sessions say little about streaks, so the estimate is drawn towards moderate ones.
USUAL_PERSISTENCE, PERSISTENCE_SPREAD = 0.3, 0.4
MAX_PERSISTENCE, MAX_PAIRED_PERSISTENCE = 0.9, 0.8
# Student's correction for an estimated variance: half the square of a z of 3, over the independent sessions.
ESTIMATE_PENALTY = 4.5
# Each reviewer's rate is drawn towards the team's by this many events, so that none is zero by chance.
PRIOR_EVENTS = 1.0
# So many standard errors of the measured dispersion are put down to chance.
DISPERSION_DOUBT = 0.5


class Total(NamedTuple):
    """A count over an exposure. Its variance is `mean + spread * mean ** 2`.

    A spread of zero is Poisson, above zero negative binomial, and `-1 / exposure` binomial.
    """

    events: float
    exposure: float
    spread: float = 0.0

    @property
    def rate(self) -> float:
        return self.events / self.exposure

    def variance(self, rate: float) -> float:
        """The variance of the measured rate, if the true one is `rate`."""
        return max(rate / self.exposure + self.spread * rate * rate, 0.0)


class Comparison(NamedTuple):
    """Two totals, each with some exposure. `dispersion` multiplies both variances."""

    before: Total
    after: Total
    dispersion: float = 1.0

    def z(self, ratio: float = 1.0) -> float:
        """How many standard errors the after rate lies above `ratio` times the before rate."""
        before, after = self.before, self.after
        rate = _shared_rate(before, after, ratio)
        deviance = _deviance(before, rate * before.exposure) + _deviance(after, rate * ratio * after.exposure)
        return copysign(sqrt(max(deviance, 0.0) / self.dispersion), after.rate - ratio * before.rate)

    def z_short_of(self, step: float) -> float:
        """How many standard errors the change falls short of `step`, which is a rise or, if negative, a fall."""
        low, high = (self.before, self.after) if step > 0 else (self.after, self.before)
        gap = abs(step)
        rate = max((low.events + high.events - gap * high.exposure) / (low.exposure + high.exposure), 0.0)
        error = sqrt(self.dispersion * (low.variance(rate) + high.variance(rate + gap)))
        return (gap - (high.rate - low.rate)) / max(error, 1e-12)

    def bound(self, z: float) -> float | None:
        """The ratio that the data lie `z` standard errors above. None for an upper bound that does not exist."""
        low, high = -WIDEST_LOG_RATIO, WIDEST_LOG_RATIO
        if self.z(exp(high)) >= z:
            return exp(high) if z > 0 else None
        if self.z(exp(low)) <= z:
            return 0.0
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if self.z(exp(middle)) > z else (low, middle)
        return exp((low + high) / 2)


def _shared_rate(before: Total, after: Total, ratio: float) -> float:
    """The likeliest before rate, given the ratio: the root of the score equation, which is a quadratic."""
    first, second = before.exposure, after.exposure * ratio
    square = first * second * (before.spread + after.spread)
    linear = first * (1 - after.events * before.spread) + second * (1 - before.events * after.spread)
    events = before.events + after.events
    root = sqrt(max(linear * linear + 4 * square * events, 0.0))
    return 2 * events / (linear + root) if linear > 0 else (root - linear) / (2 * square)


def _deviance(total: Total, mean: float) -> float:
    events, spread = total.events, total.spread
    fit = events * log(events / mean) if events else 0.0
    if not spread:
        return 2 * (fit - events + mean)
    # A share of 100% would take the logarithm of zero.
    seen, expected = max(spread * events, NEARLY_ALL), max(spread * mean, NEARLY_ALL)
    return 2 * (fit - (events + 1 / spread) * (log1p(seen) - log1p(expected)))


class Tally:
    """Sessions as events `y` over an exposure `x`. The `lag` sums pair each session with the one before it."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.sessions = 0
        self.events = self.exposure = 0.0
        self.yy = self.xy = self.xx = self.lag_yy = self.lag_xy = self.lag_xx = 0.0
        self.last = self.peak = SILENT

    def add(self, point: Point) -> None:
        self.points.append(point)
        y, x = point
        if not (x or y):
            return
        last_y, last_x = self.last
        self.last = point
        self.sessions += 1
        self.events += y
        self.exposure += x
        self.yy += y * y
        self.xy += y * x
        self.xx += x * x
        self.lag_yy += y * last_y
        self.lag_xy += y * last_x + x * last_y
        self.lag_xx += x * last_x
        if y > self.peak[0]:
            self.peak = point

    @property
    def rate(self) -> float | None:
        return self.events / self.exposure if self.exposure else None

    @property
    def rate_without_peak(self) -> float:
        """The rate without the session that has the most events."""
        events, exposure = self.events - self.peak[0], self.exposure - self.peak[1]
        return events / exposure if exposure > 0 else 0.0

    @property
    def values(self) -> list[float | None]:
        return [y / x if x else None for y, x in self.points]

    def moments(self) -> tuple[float, float, float]:
        """Sums of squared residuals, of products of neighbouring residuals, and of squared expected counts."""
        rate = self.events / self.exposure
        expected = rate * rate * self.xx
        scatter = self.yy - 2 * rate * self.xy + expected
        return scatter, self.lag_yy - rate * self.lag_xy + rate * rate * self.lag_xx, expected

    def total(self, variation: float, persistence: float) -> Total:
        spread = variation * self.xx / self.exposure**2
        return Total(self.events, self.exposure, spread * _streak_factor(persistence, self.sessions))


class Noise(NamedTuple):
    """The squared relative variation of sessions beyond counting noise, and how much of it lasts into the next."""

    variation: float
    persistence: float


class Series:
    """`scale` turns its rate into events per run or per session. A rate that is held against peers has theirs too."""

    scale = 1.0
    peers: "Series | None" = None

    def __init__(self) -> None:
        self.before, self.after = Tally(), Tally()

    @property
    def comparable(self) -> bool:
        return bool(self.before.exposure and self.after.exposure)

    def noise(self) -> Noise:
        before, after = self.before, self.after
        scatter, lagged, expected = map(add, before.moments(), after.moments())
        sessions = before.sessions + after.sessions
        excess = scatter * sessions / max(sessions - 2, 1) - before.events - after.events
        if excess <= 0 or expected <= 0:
            return Noise(0.0, 0.0)
        # Fitting two rates pulls the correlation of the residuals down by about 2 / sessions.
        measured = (lagged + 2 * scatter / sessions) / excess
        weight = PERSISTENCE_SPREAD**2 / (PERSISTENCE_SPREAD**2 + (scatter / excess) ** 2 / sessions)
        persistence = USUAL_PERSISTENCE + weight * (measured - USUAL_PERSISTENCE)
        return Noise(excess / expected, min(max(persistence, 0.0), MAX_PERSISTENCE))

    def as_counts(self, sizes: "Series | None" = None) -> Comparison:
        """Compare as negative binomial counts. `sizes` is a series that shows the same streaks more clearly."""
        variation, persistence = self.noise()
        if sizes and sizes.comparable and (clearer := sizes.noise()).variation:
            persistence = clearer.persistence
        sessions = self.before.sessions + self.after.sessions
        variation *= 1 + ESTIMATE_PENALTY * _streak_factor(persistence, sessions) / sessions
        return Comparison(self.before.total(variation, persistence), self.after.total(variation, persistence))

    def as_shares(self, trials: "Series") -> Comparison:
        """Compare as binomial shares of the exposure of `trials`."""
        before, after = trials.before, trials.after
        scatter = before.moments()[0] + after.moments()[0]
        binomial = sum(side.events * (1 - side.events / side.exposure) for side in (before, after))
        return Comparison(
            Total(self.before.events, self.before.exposure, -1 / before.exposure),
            Total(self.after.events, self.after.exposure, -1 / after.exposure),
            max(scatter / binomial, 1.0) if binomial else 1.0,
        )


class Pairs(Tally):
    """One side's sessions in which the reviewer and a peer ran, with the sums that give the noise of their ratio.

    With `p` the reviewer's expected share of a session's `n` events and `q = 1 - p`, the tally holds its events times
    `q` over its peers' times `p`. That is Mantel and Haenszel's ratio, in which a session's size cancels out.
    """

    def __init__(self) -> None:
        super().__init__()
        self.npq = self.npqq = self.nppq = 0.0
        self.mix: dict[str, float] = defaultdict(float)

    def add_pair(self, own: float, peers: float, usual_own: float, usual_of: dict[str, float]) -> None:
        """The events of the reviewer and of its peers, and how many the habits of each would give."""
        usual_peers = sum(usual_of.values())
        p, q = usual_own / (usual_own + usual_peers), usual_peers / (usual_own + usual_peers)
        self.add((own * q, peers * p))
        npq = (own + peers) * p * q
        self.npq += npq
        self.npqq += npq * q
        self.nppq += npq * p
        for name, events in usual_of.items():
            self.mix[name] += events * p

    def given_peers(self, extra_spread: float = 0.0) -> Total:
        """Given its peers' count, a reviewer's is negative binomial. Both are scaled back to numbers of events."""
        scale = self.npq / self.npqq
        peer_events = self.exposure * self.npq / self.nppq
        return Total(self.events * scale, self.exposure * scale, 1 / peer_events + extra_spread)


class PeerSeries(Series):
    """The ratio of a reviewer's events to what its peers' in the same sessions lead one to expect.

    `peers` is their own events over their runs, with the run of a talkative peer counted as more than one.
    """

    before: Pairs
    after: Pairs
    peers: Series

    def __init__(self, agent: str, baseline: Sequence[Events]) -> None:
        self.agent, self.before, self.after, self.peers = agent, Pairs(), Pairs(), Series()
        self.totals, self.rates = _summed(baseline), _sized_rates(baseline)
        self.scale = self.rates.pop(agent, 0.0)
        self.peer_rate = sum(self.rates.values()) / max(len(self.rates), 1)
        for session in baseline:
            self.peers.before.add(self._pair(session, self.before))

    def take(self, session: Events) -> None:
        self.peers.after.add(self._pair(session, self.after))

    def _pair(self, session: Events, side: Pairs) -> Point:
        """Adds a session to one side, and returns the peers' own point."""
        own, own_runs = session.get(self.agent, SILENT)
        usual_of = {name: runs * self.rates[name] for name, (_, runs) in session.items() if name in self.rates}
        if not (own_runs * self.scale and usual_of):
            return SILENT
        peer_events = sum(session[name][0] for name in usual_of)
        side.add_pair(own, peer_events, own_runs * self.scale, usual_of)
        return peer_events, sum(usual_of.values()) / self.peer_rate

    def as_counts(self, sizes: Series | None = None) -> Comparison:
        # The baseline is noisier still when other peers attend than did then.
        earlier, later = self.before.mix, self.after.mix
        spread = 0.0
        for name in earlier:
            shift = later[name] / sum(later.values()) - earlier[name] / sum(earlier.values())
            spread += shift**2 / (self.totals[name][0] + PRIOR_EVENTS)
        return Comparison(self.before.given_peers(spread), self.after.given_peers(), self._dispersion())

    def _dispersion(self) -> float:
        """How much more sessions differ than counting explains, and more again if they differ in streaks."""
        scatter, lagged, _ = map(add, self.before.moments(), self.after.moments())
        counting = sum(side.npq * side.events / side.exposure for side in (self.before, self.after))
        if scatter <= 0 or counting <= 0:
            return 1.0
        sessions = self.before.sessions + self.after.sessions
        measured = scatter / counting * sessions / max(sessions - 2, 1)
        excess = measured - 1 - DISPERSION_DOUBT * sqrt(2 / sessions)
        if excess <= 0:
            return 1.0
        persistence = min(max(lagged / scatter * measured / (measured - 1), 0.0), MAX_PAIRED_PERSISTENCE)
        return 1 + excess * (1 + persistence) / (1 - persistence)


def usual_rates(totals: Events) -> dict[str, float]:
    """Each reviewer's rate. With no events in the whole team, all weigh the same."""
    events, exposure = sum(y for y, _ in totals.values()), sum(x for _, x in totals.values())
    if not (events and exposure):
        return dict.fromkeys(totals, 1.0)
    return {name: (y + PRIOR_EVENTS) / (x + PRIOR_EVENTS * (exposure / events)) for name, (y, x) in totals.items()}


def _sized_rates(baseline: Sequence[Events]) -> dict[str, float]:
    """Events per run in a session of average size. A reviewer that attended the larger ones is no more talkative."""
    plain, sized = usual_rates(_summed(baseline)), []
    for session in baseline:
        made = sum(events for events, _ in session.values())
        expected = sum(runs * plain[name] for name, (_, runs) in session.items())
        sized.append({name: (events, runs * made / expected) for name, (events, runs) in session.items()})
    return usual_rates(_summed(sized))


def _summed(sessions: Iterable[Events]) -> Events:
    totals: Events = {}
    for session in sessions:
        for name, (events, exposure) in session.items():
            all_events, all_exposure = totals.get(name, SILENT)
            totals[name] = all_events + events, all_exposure + exposure
    return totals


def _streak_factor(persistence: float, sessions: int) -> float:
    """How much a first-order autocorrelation widens the variance of a sum of so many sessions."""
    endless = (1 + persistence) / (1 - persistence)
    return endless - 2 * persistence * (1 - persistence**sessions) / (sessions * (1 - persistence) ** 2)
