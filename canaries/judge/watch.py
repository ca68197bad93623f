"""The canary of an exclusion in progress: the baseline, the samples seen so far, and where they leave it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from canaries.judge import fates
from canaries.judge.exclusion_metrics import (
    ClaimedFindings,
    Corrections,
    SeriousFindings,
    UsefulFindings,
    UsefulSeriousFindings,
    WrongShare,
)
from canaries.judge.metric import MIN_BASELINE_SESSIONS
from canaries.judge.series import Series
from canaries.judge.tally import Point
from canaries.judge.team import Counts, Reading, Session, Team, read_session
from canaries.judge.trial import Trial
from canaries.judge.values import HISTORY_USES, Rules, UseCounts

# Corrections that bunch at the baseline's end with less than this chance mean that recording began there.
LATE_START_CHANCE = 0.02
RATES_WITHOUT_FATES = Reading._fields[: Reading._fields.index("useful_serious")]


class Recount(NamedTuple):
    """A session twice over, each time with one kind of useful finding in the place of the serious ones."""

    weight: float
    useful_serious: Session
    useful: Session


class UsefulRates:
    """Reads useful findings with the arithmetic that `Team` has for serious ones."""

    def __init__(self, agent: str, baseline: Sequence[Recount]) -> None:
        known = [recount for recount in baseline if recount.weight]
        self.useful_serious = Team(agent, [recount.useful_serious for recount in known])
        self.useful = Team(agent, [recount.useful for recount in known])

    def added_to(self, reading: Reading, recount: Recount) -> Reading:
        weight = recount.weight
        if not weight:
            return reading
        serious, useful = self.useful_serious.read(recount.useful_serious), self.useful.read(recount.useful)
        return reading._replace(
            useful_serious=_weighed(serious.serious, weight),
            useful_serious_by_verdict=_weighed(serious.serious_by_verdict, weight),
            useful_serious_by_finding=_weighed(serious.serious_by_finding, weight),
            useful=_weighed(useful.serious, weight),
            useful_by_verdict=_weighed(useful.serious_by_verdict, weight),
            useful_by_finding=_weighed(useful.serious_by_finding, weight),
        )


class Watch(Trial[Reading]):
    """`losses` are the metrics of findings that the exclusion may lose: the useful ones if fates are known."""

    def __init__(self, agent: str, baseline: Sequence[UseCounts], rules: Rules) -> None:
        super().__init__(rules)
        baseline = baseline[-HISTORY_USES:]
        sessions = [read_session(use) for use in baseline]
        self.team = Team(agent, sessions)
        self.history = [self.team.read(session) for session in sessions]

        self.known_share = fates.known_share(baseline, rules)
        if self.known_share:
            recounts = [self._recount(use, session) for use, session in zip(baseline, sessions, strict=True)]
            self.useful_rates = UsefulRates(agent, recounts)
            self.history = list(map(self.useful_rates.added_to, self.history, recounts))

        corrected = [index for index, session in enumerate(sessions) if _holds_corrections(session)]
        for index in range(_recording_start(corrected, len(sessions))):
            self.history[index] = self.history[index].without_corrections()
        rates = Reading._fields if self.known_share else RATES_WITHOUT_FATES
        self.series = {name: Series([each[i] for each in self.history]) for i, name in enumerate(rates)}

        self.corrections = self._corrections(recorded=bool(corrected))
        self.serious = self._loss(ClaimedFindings if self.known_share else SeriousFindings)
        useful = [self._loss(UsefulSeriousFindings), self._loss(UsefulFindings)] if self.known_share else []
        self.losses = useful or [self.serious]
        self.metrics = [self.corrections, self._wrong_share(), self.serious, *useful]
        self.deciding = [self.corrections, *self.losses]

    def read(self, use: UseCounts) -> Reading:
        session = read_session(use)
        reading = self.team.read(session)
        if not self.known_share:
            return reading
        return self.useful_rates.added_to(reading, self._recount(use, session))

    def take(self, reading: Reading) -> None:
        for series, point in zip(self.series.values(), reading, strict=False):
            series.after.add(point)

    def _recount(self, use: UseCounts, session: Session) -> Recount:
        useful_serious, useful = [], []
        for (name, own), counts in zip(session, use.values(), strict=True):
            useful_serious.append((name, _with_serious(own, fates.useful_serious(counts))))
            useful.append((name, _with_serious(own, fates.useful(counts))))
        return Recount(fates.weight(use, self.known_share), useful_serious, useful)

    def _corrections(self, recorded: bool) -> Corrections:
        rates = self._rates("corrections", "corrections_by_finding", "corrections_by_run")
        unit = "per finding" if self.team.by_finding else "per run"
        return Corrections(self.rules, *rates, unit=unit, recorded=recorded, wrong_share=self.series["wrong_share"])

    def _wrong_share(self) -> WrongShare:
        shown, by_correction = self._rates("wrong_share", "wrong_by_correction")
        return WrongShare(self.rules, shown, by_correction, self.corrections)

    def _loss(self, metric: type[SeriousFindings]) -> SeriousFindings:
        name = metric.name
        rates = self._rates(name, f"{name}_by_verdict", f"{name}_by_finding", "findings_by_verdict", "reviews")
        return metric(self.rules, *rates)

    def _rates(self, *names: str) -> list[Series]:
        return [self.series[name] for name in names]


# Small counts repeat from session to session.
@lru_cache(maxsize=4096)
def _with_serious(own: Counts, serious: float) -> Counts:
    return own._replace(serious=serious if own.readable else 0)


def _weighed(point: Point, weight: float) -> Point:
    events, exposure = point
    return events, exposure * weight


def _holds_corrections(session: Session) -> bool:
    return any(counts.corrections for _, counts in session)


def _recording_start(corrected: Sequence[int], sessions: int) -> int:
    """The session from which people recorded corrections. Before it, the lack of any says nothing."""
    if not corrected:
        return 0
    chance_of_so_late_a_start = (1 - corrected[0] / sessions) ** len(corrected)
    if chance_of_so_late_a_start >= LATE_START_CHANCE:
        return 0
    return min(corrected[0], sessions - MIN_BASELINE_SESSIONS)
