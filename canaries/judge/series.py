"""One rate before and after a change: its noise, measured from the sessions, and the likelihood-ratio test."""

from collections.abc import Iterable, Mapping
from math import copysign, exp, log, log1p, sqrt
from operator import add
from typing import NamedTuple

WIDEST_LOG_RATIO = 12.0
BISECTIONS = 18
NEARLY_ALL = -1 + 1e-12
Point = tuple[float, float]
SILENT: Point = (0, 0)

# A few dozen sessions say little about streaks, so the estimate is drawn towards moderate ones.
USUAL_PERSISTENCE, PERSISTENCE_SPREAD = 0.3, 0.4
MAX_PERSISTENCE = 0.9
# Student's correction for an estimated variance: half the square of a z of 3, over the independent sessions.
ESTIMATE_PENALTY = 4.5
# Each reviewer's rate is drawn towards the team's by this many events, so that none is zero by chance.
PRIOR_EVENTS = 1.0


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

    def __init__(self, points: Iterable[Point] = ()) -> None:
        self.points: list[Point] = []
        self.sessions = 0
        self.events = self.exposure = 0.0
        self.yy = self.xy = self.xx = self.lag_yy = self.lag_xy = self.lag_xx = 0.0
        self.last = self.peak = SILENT
        for point in points:
            self.add(point)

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


class Noise(NamedTuple):
    """The squared relative variation of sessions beyond counting noise, and how much of it lasts into the next."""

    variation: float
    persistence: float


class Series:
    def __init__(self, baseline: Iterable[Point] = ()) -> None:
        self.before, self.after = Tally(baseline), Tally()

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
        return Comparison(_count(self.before, variation, persistence), _count(self.after, variation, persistence))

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


def usual_rates(events: Mapping[str, float], exposures: Mapping[str, float]) -> dict[str, float]:
    """Each reviewer's rate. With no events in the whole team, all weigh the same."""
    if not (any(events.values()) and any(exposures.values())):
        return dict.fromkeys(events, 1.0)
    per_event = sum(exposures.values()) / sum(events.values())
    return {name: (events[name] + PRIOR_EVENTS) / (exposures[name] + PRIOR_EVENTS * per_event) for name in events}


def _count(tally: Tally, variation: float, persistence: float) -> Total:
    spread = variation * tally.xx / tally.exposure**2
    return Total(tally.events, tally.exposure, spread * _streak_factor(persistence, tally.sessions))


def _streak_factor(persistence: float, sessions: int) -> float:
    """How much a first-order autocorrelation widens the variance of a sum of so many sessions."""
    endless = (1 + persistence) / (1 - persistence)
    return endless - 2 * persistence * (1 - persistence**sessions) / (sessions * (1 - persistence) ** 2)
