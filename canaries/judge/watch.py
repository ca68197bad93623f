"""The canary of an exclusion in progress: the baseline, the samples seen so far, and where they leave it."""

from collections.abc import Sequence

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
from canaries.judge.team import Reading, Session, Team, read_session
from canaries.judge.trial import Trial
from canaries.judge.values import HISTORY_USES, Rules, UseCounts

# Corrections that bunch at the baseline's end with less than this chance mean that recording began there.
LATE_START_CHANCE = 0.02
RATES_WITHOUT_FATES = Reading._fields[: Reading._fields.index("useful_serious")]
USEFUL_METRICS = (UsefulSeriousFindings, UsefulFindings)


def loss_rates(name: str) -> list[str]:
    return [name, f"{name}_by_verdict", f"{name}_by_finding"]


class UsefulRates:
    """Reads a session as `Team` does, with some kind of useful finding in the place of the serious ones."""

    def __init__(self, agent: str, baseline: Sequence[UseCounts], name: str, known_share: float) -> None:
        self.name, self.known_share = name, known_share
        self.team = Team(agent, [self._recount(use) for use in baseline if fates.weight(use, known_share)])

    def read(self, use: UseCounts) -> dict[str, Point]:
        weight = fates.weight(use, self.known_share)
        if not weight:
            return {}
        reading = self.team.read(self._recount(use))
        points = {}
        for rate, serious_rate in zip(loss_rates(self.name), loss_rates("serious"), strict=True):
            events, exposure = getattr(reading, serious_rate)
            points[rate] = events, exposure * weight
        return points

    def _recount(self, use: UseCounts) -> Session:
        count, session = fates.COUNTS[self.name], []
        for (name, own), counts in zip(read_session(use), use.values(), strict=True):
            session.append((name, own._replace(serious=count(counts) if own.readable else 0)))
        return session


class Watch(Trial[Reading]):
    """`losses` are the metrics of findings that the exclusion may lose: the useful ones if fates are known."""

    def __init__(self, agent: str, baseline: Sequence[UseCounts], rules: Rules) -> None:
        super().__init__(rules)
        baseline = baseline[-HISTORY_USES:]
        sessions = [read_session(use) for use in baseline]
        self.team = Team(agent, sessions)
        known_share = fates.known_share(baseline, rules)
        useful_metrics = USEFUL_METRICS if known_share else ()
        self.useful_rates = [UsefulRates(agent, baseline, metric.name, known_share) for metric in useful_metrics]

        corrected = [index for index, session in enumerate(sessions) if _holds_corrections(session)]
        self.history = [self._read(use, session) for use, session in zip(baseline, sessions, strict=True)]
        for index in range(_recording_start(corrected, len(sessions))):
            self.history[index] = self.history[index].without_corrections()
        rates = Reading._fields if known_share else RATES_WITHOUT_FATES
        self.series = {name: Series(each[i] for each in self.history) for i, name in enumerate(rates)}

        self.corrections = self._corrections(recorded=bool(corrected))
        self.serious = self._loss(ClaimedFindings if known_share else SeriousFindings)
        useful = [self._loss(metric) for metric in useful_metrics]
        self.losses = useful or [self.serious]
        self.metrics = [self.corrections, self._wrong_share(), self.serious, *useful]
        self.deciding = [self.corrections, *self.losses]

    def read(self, use: UseCounts) -> Reading:
        return self._read(use, read_session(use))

    def take(self, reading: Reading) -> None:
        for series, point in zip(self.series.values(), reading, strict=False):
            series.after.add(point)

    def _read(self, use: UseCounts, session: Session) -> Reading:
        reading = self.team.read(session)
        for rates in self.useful_rates:
            reading = reading._replace(**rates.read(use))
        return reading

    def _corrections(self, recorded: bool) -> Corrections:
        rates = self._rates("corrections", "corrections_by_finding", "corrections_by_run")
        unit = "per finding" if self.team.by_finding else "per run"
        return Corrections(self.rules, *rates, unit=unit, recorded=recorded, wrong_share=self.series["wrong_share"])

    def _wrong_share(self) -> WrongShare:
        shown, by_correction = self._rates("wrong_share", "wrong_by_correction")
        return WrongShare(self.rules, shown, by_correction, self.corrections)

    def _loss(self, metric: type[SeriousFindings]) -> SeriousFindings:
        return metric(self.rules, *self._rates(*loss_rates(metric.name), "findings_by_verdict", "reviews"))

    def _rates(self, *names: str) -> list[Series]:
        return [self.series[name] for name in names]


def _holds_corrections(session: Session) -> bool:
    return any(counts.corrections for _, counts in session)


def _recording_start(corrected: Sequence[int], sessions: int) -> int:
    """The first session in which no corrections means none, and not that nobody recorded them yet."""
    if corrected and (1 - corrected[0] / sessions) ** len(corrected) < LATE_START_CHANCE:
        return min(corrected[0], sessions - MIN_BASELINE_SESSIONS)
    return 0
