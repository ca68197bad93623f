"""What the judges of an exclusion and of a change share: a look at the metrics after every sample."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from canaries.judge.metric import Bars, Metric, bars_at
from canaries.judge.values import EXTENSION, Rules, Status, UseCounts

AnyReading = TypeVar("AnyReading")


class Trial(ABC, Generic[AnyReading]):
    """`history` holds the baseline's sessions as `read` gives them. Only a metric of `deciding` can earn a pass."""

    history: list[AnyReading]
    metrics: Sequence[Metric]
    deciding: Sequence[Metric]

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.seen: list[AnyReading] = []

    @abstractmethod
    def read(self, use: UseCounts) -> AnyReading: ...

    @abstractmethod
    def take(self, reading: AnyReading) -> None: ...

    @property
    def uses(self) -> int:
        return len(self.seen)

    @property
    def bars(self) -> Bars:
        return bars_at(self.uses, self.rules)

    def follow(self, readings: Iterable[AnyReading]) -> Status:
        """Take samples until one decides or they run out."""
        for reading in readings:
            self.seen.append(reading)
            self.take(reading)
            if (status := self._status()) != "active":
                return status
        return "active"

    def _status(self) -> Status:
        bars = self.bars
        if self.uses < self.rules.window_uses:
            return "alert" if any(metric.alerts(bars) for metric in self.metrics) else "active"
        states = {metric: metric.state(bars) for metric in self.metrics}
        if "alert" in states.values():
            return "alert"
        if "undecided" not in states.values() and any(states[metric] == "clear" for metric in self.deciding):
            return "passed"
        return "inconclusive" if self.uses >= EXTENSION * self.rules.window_uses else "active"
