"""A canary in progress: the baseline, the samples seen so far, and where they leave it."""

from collections.abc import Iterable, Sequence

from canaries.judge.metrics import MIN_BASELINE_SESSIONS, Bars, Corrections, SeriousFindings, WrongShare, bars_at
from canaries.judge.series import Series
from canaries.judge.team import Reading, Session, Team, read_session
from canaries.judge.values import EXTENSION, HISTORY_USES, Rules, Status, UseCounts

# Corrections that bunch at the baseline's end with less than this chance mean that recording began there.
LATE_START_CHANCE = 0.02


class Watch:
    def __init__(self, agent: str, baseline: Sequence[UseCounts], rules: Rules) -> None:
        sessions = [read_session(use) for use in baseline[-HISTORY_USES:]]
        corrected = [index for index, session in enumerate(sessions) if _holds_corrections(session)]
        start = _recording_start(corrected, len(sessions))
        self.rules = rules
        self.team = Team(agent, sessions)
        readings = map(self.team.read, sessions)
        self.history = [each if index >= start else each.without_corrections() for index, each in enumerate(readings)]
        self.seen: list[Reading] = []
        self.series = {name: Series(each[i] for each in self.history) for i, name in enumerate(Reading._fields)}
        self.corrections = self._corrections(recorded=bool(corrected))
        self.serious = self._serious()
        self.metrics = [self.corrections, self._wrong_share(), self.serious]

    @property
    def uses(self) -> int:
        return len(self.seen)

    @property
    def bars(self) -> Bars:
        return bars_at(self.uses, self.rules)

    def read(self, use: UseCounts) -> Reading:
        return self.team.read(read_session(use))

    def follow(self, readings: Iterable[Reading]) -> Status:
        """Take samples until one decides or they run out."""
        for reading in readings:
            self.seen.append(reading)
            for series, point in zip(self.series.values(), reading, strict=True):
                series.after.add(point)
            if (status := self._status()) != "active":
                return status
        return "active"

    def _status(self) -> Status:
        bars = self.bars
        if self.uses < self.rules.window_uses:
            return "alert" if any(metric.alerts(bars) for metric in self.metrics) else "active"
        corrections, _, serious = states = [metric.state(bars) for metric in self.metrics]
        if "alert" in states:
            return "alert"
        if "undecided" not in states and "clear" in (corrections, serious):
            return "passed"
        return "inconclusive" if self.uses >= EXTENSION * self.rules.window_uses else "active"

    def _corrections(self, recorded: bool) -> Corrections:
        rates = self._rates("corrections", "corrections_by_finding", "corrections_by_run")
        unit = "a finding" if self.team.by_finding else "a run"
        return Corrections(self.rules, *rates, unit=unit, recorded=recorded)

    def _wrong_share(self) -> WrongShare:
        shown, by_correction = self._rates("wrong_share", "wrong_by_correction")
        return WrongShare(self.rules, shown, by_correction, self.corrections)

    def _serious(self) -> SeriousFindings:
        rates = self._rates("serious", "serious_by_verdict", "serious_by_finding", "findings_by_verdict")
        return SeriousFindings(self.rules, *rates)

    def _rates(self, *names: str) -> list[Series]:
        return [self.series[name] for name in names]


def _holds_corrections(session: Session) -> bool:
    return any(counts.corrections for _, counts in session)


def _recording_start(corrected: Sequence[int], sessions: int) -> int:
    """The first session in which no corrections means none, and not that nobody recorded them yet."""
    if corrected and (1 - corrected[0] / sessions) ** len(corrected) < LATE_START_CHANCE:
        return min(corrected[0], sessions - MIN_BASELINE_SESSIONS)
    return 0
