"""Running sums over sessions, from which a rate and its noise follow in constant time."""

from collections.abc import Iterable

Point = tuple[float, float]


class Tally:
    """Sessions as points: events over an exposure."""

    def __init__(self, points: Iterable[Point] = ()) -> None:
        self.points: list[Point] = []
        self.sessions = 0
        self.events = self.exposure = 0.0
        self.events_squared = self.exposure_squared = self.product = 0.0
        for point in points:
            self.add(point)

    def add(self, point: Point) -> None:
        self.points.append(point)
        events, exposure = point
        if events or exposure:
            self.sessions += 1
            self.events += events
            self.exposure += exposure
            self.events_squared += events * events
            self.exposure_squared += exposure * exposure
            self.product += events * exposure

    @property
    def rate(self) -> float | None:
        return self.events / self.exposure if self.exposure else None

    @property
    def values(self) -> list[float | None]:
        return [events / exposure if exposure else None for events, exposure in self.points]

    @property
    def scatter(self) -> float:
        """The sum of squared residuals around the pooled rate."""
        rate = self.rate or 0.0
        return max(self.events_squared - 2 * rate * self.product + rate * rate * self.exposure_squared, 0.0)
