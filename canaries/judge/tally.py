"""Running sums over sessions, from which a rate and its noise follow in constant time."""

from collections.abc import Iterable

Point = tuple[float, float]
SILENT: Point = (0, 0)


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
