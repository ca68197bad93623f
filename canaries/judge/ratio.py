"""The likelihood-ratio test of two rates, and its interval."""

from math import copysign, exp, log, log1p, sqrt
from typing import NamedTuple

WIDEST_LOG_RATIO = 12.0
BISECTIONS = 18
NEARLY_ALL = -1 + 1e-12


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
