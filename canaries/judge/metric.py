"""When a metric alerts, when it is clear, and what a look at all of them after a sample decides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import sqrt

from canaries.judge.series import Comparison, Series
from canaries.judge.sessions import MIN_BASELINE_SESSIONS, Reader, Session
from canaries.judge.values import EXTENSION, HISTORY_USES, Direction, Rules, State, Status, UseCounts
from evidence.agents import agent_key

# In standard errors.
SHOWN_Z = 2.33
DOUBT_Z = 1.6

MIN_SESSIONS = 3
HARM_RATIO = 2.0
HARM_STEP = 0.3
FEW_CORRECTIONS_PER_SESSION = 0.25
# So many corrections would be harm whether or not anybody recorded them before.
MANY_CORRECTIONS_PER_FINDING = 0.2
# To clear a metric, its sessions must fill this much of the window, and be this much as common as in the baseline.
ENOUGH_COVER = 0.5
NO_CORRECTIONS = "the baseline holds no corrections to compare with"


def always(_: Metric) -> bool:
    return True


def never(_: Metric) -> bool:
    return False


@dataclass(frozen=True, kw_only=True)
class Row:
    """One row of a judge's table of metrics."""

    name: str
    label: str
    unit: str = "per run"
    worse: Direction = "up"
    is_share: bool = False
    step: float = HARM_STEP  # a worsening that is serious however rare the events were before
    missing_before: str
    missing_after: str
    too_rare: str = "there are too few to tell"
    evidence: Callable[[Metric], float]  # how many standard errors worse the like-for-like rates are
    handicap: float = 0.0  # taken off the evidence, so that all metrics together keep to one rate of false alerts
    peer_handicap: float = 0.0  # takes its place for a reviewer that is held against peers
    compare: Callable[[Metric], Comparison] = lambda metric: metric.shown.as_counts()
    rests_on: str = ""  # the series whose sessions count as its own, if that is another
    among: str  # the series that has every session which could have shown it
    is_unexplained: Callable[[Metric], bool] = never  # too bad to pass, though there is no baseline to hold it against
    is_needed: Callable[[Metric], bool] = always  # if not, it can alert or hold a pass up, but need not be cleared
    is_judged: bool = True
    is_shown_at_zero: bool = True
    earns_pass: bool = True


class Metric:
    """A row at work. `own` is its plain rate, and `shown` is the rate that is judged."""

    shown: Series

    def __init__(self, row: Row, trial: Trial) -> None:
        self.row, self.trial, self.rules = row, trial, trial.rules
        self.own = self.shown = trial.series[row.name]
        self.basis = trial.series[row.rests_on or row.name]
        self.sign, self.move = (1, "rise") if row.worse == "up" else (-1, "fall")
        has_sessions = self.basis.before.sessions >= min(MIN_BASELINE_SESSIONS, self.rules.min_baseline)
        self.has_baseline = row.is_judged and has_sessions and self.own.before.exposure > 0

    def comparison(self) -> Comparison:
        return self.row.compare(self)

    def evidence(self) -> float:
        return self.row.evidence(self) - self.handicap()

    def handicap(self) -> float:
        return self.row.peer_handicap if self.trial.main.shown.peers else self.row.handicap

    def is_covered(self) -> bool:
        """Whether enough of the samples say something about it to rule harm out."""
        part, whole = self.basis, self.trial.series[self.row.among]
        usual = part.before.sessions / max(whole.before.sessions, part.before.sessions, 1)
        fills_window = (self.shown.peers or part).after.sessions >= ENOUGH_COVER * self.rules.window_uses
        return fills_window and part.after.sessions >= ENOUGH_COVER * usual * whole.after.sessions

    def state(self) -> State:
        if not self.has_baseline:
            return "undecided" if self.row.is_unexplained(self) else "not_judged"
        if self.in_doubt():
            return "alert" if self.alerts() else "undecided"
        if self.shown.comparable and self.is_covered() and (self.rules_out_ratio() or self._rules_out_step()):
            return "clear"
        return "undecided" if self.row.is_needed(self) else "not_judged"

    def alerts(self) -> bool:
        """Worse by enough to matter, not through one session alone, and by more than chance explains."""
        shown = self.shown
        high, low = (shown.after, shown.before) if self.sign > 0 else (shown.before, shown.after)
        return (
            self.has_baseline
            and shown.after.sessions >= MIN_SESSIONS
            and self.past_alert_pct(shown)
            and self._worsening(shown) * shown.scale >= self.rules.noise_floor
            and high.rate_without_peak > low.events / low.exposure
            and self.sign * self.comparison().z() >= SHOWN_Z
            and self.evidence() >= self.trial.alert_bar
        )

    def in_doubt(self) -> bool:
        return self.shown.comparable and self._worsening(self.shown) > 0 and self.evidence() >= DOUBT_Z

    def rules_out_ratio(self) -> bool:
        """A doubling or a halving. A share has only its step."""
        return not self.row.is_share and -self.sign * self.comparison().z(HARM_RATIO**self.sign) >= self.trial.clear_bar

    def past_alert_pct(self, series: Series) -> bool:
        return series.comparable and self._worsening(series) > (series.before.rate or 0) * self.rules.alert_pct / 100

    def _rules_out_step(self) -> bool:
        return self.comparison().z_short_of(self.sign * self.row.step / self.shown.scale) >= self.trial.clear_bar

    def _worsening(self, series: Series) -> float:
        before, after = series.before, series.after
        return self.sign * (after.events / after.exposure - before.events / before.exposure)


class Trial(ABC):
    """A canary in progress. `series` holds every rate that its metrics follow, by name.

    Its bars are in standard errors. They start high, while many looks are still to come, and sink to their second
    value as it nears its end. docs/judge.md gives the error rates that they lead to.
    """

    alert_bars: tuple[float, float]
    clear_bars: tuple[float, float]
    lone_windows = EXTENSION  # with no peer, the alert bar is lowest after so many windows
    step_unit: str

    def __init__(self, agent: str, baseline: Sequence[UseCounts], rules: Rules) -> None:
        self.agent, self.baseline, self.rules = agent_key(agent), baseline, rules
        self.reader = Reader(baseline[-HISTORY_USES:], rules)
        self.knows_fates = self.reader.knows_fates
        self.history = [self.reader.read(use) for use in baseline[-HISTORY_USES:]]
        self.uses, self.most_uses = 0, EXTENSION * rules.window_uses
        self.series: dict[str, Series] = defaultdict(Series)
        self.metrics: dict[str, Metric] = {}

    def measure(self, rows: Iterable[Row]) -> None:
        """Call it once the series hold the baseline."""
        for row in rows:
            if row.name == "corrections" and not any(session.is_corrected for session in self.history):
                row = replace(row, missing_before=NO_CORRECTIONS, is_judged=False)
            self.metrics[row.name] = Metric(row, self)
        self.main = self.metrics["useful" if self.knows_fates else "serious"]  # the loss that matters most

    @abstractmethod
    def take(self, session: Session) -> None: ...

    @property
    def alert_bar(self) -> float:
        first, last = self.alert_bars
        windows = EXTENSION if self.main.shown.peers else self.lone_windows
        return first + (last - first) * sqrt(min(self.uses / (windows * self.rules.window_uses), 1))

    @property
    def clear_bar(self) -> float:
        (first, last), window = self.clear_bars, self.rules.window_uses
        return first + (last - first) * max(self.uses - window, 0) / (self.most_uses - window)

    def follow(self, sessions: Iterable[Session]) -> Status:
        """Take samples until one decides or they run out."""
        for session in sessions:
            self.uses += 1
            self.take(session)
            if any(metric.alerts() for metric in self.metrics.values()):
                return "alert"
            if self.uses >= self.rules.window_uses and self._passes():
                return "passed"
            if self.uses >= self.most_uses:
                return "inconclusive"
        return "active"

    def _passes(self) -> bool:
        states = {metric: metric.state() for metric in self.metrics.values()}
        is_earned = any(state == "clear" and metric.row.earns_pass for metric, state in states.items())
        return is_earned and "undecided" not in states.values()


def are_many(corrections: float, wrong: float, findings: float, sessions: int) -> bool:
    if corrections < max(HARM_STEP * sessions, 1):
        return False
    return corrections >= MANY_CORRECTIONS_PER_FINDING * findings or wrong >= FEW_CORRECTIONS_PER_SESSION * sessions
