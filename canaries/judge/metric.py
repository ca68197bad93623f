"""When a metric alerts, when it is clear, and what a look at all of them after a sample decides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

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


class Bars(NamedTuple):
    """In standard errors. docs/judge.md gives the error rates that they lead to."""

    alert: float
    clear: float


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
    lone_handicap: float | None = None  # takes its place for a reviewer with no peer
    compare: Callable[[Metric], Comparison] = lambda metric: metric.shown.as_counts()
    scale: Callable[[Metric], float] = lambda _: 1.0  # from the shown unit to that of `step` and the noise floor
    has_history: Callable[[Metric], bool] = lambda metric: enough_history(metric.own, metric.rules)
    is_covered: Callable[[Metric], bool]  # enough of the samples say something about it to rule harm out
    is_unexplained: Callable[[Metric], bool] = never  # too bad to pass, though there is no baseline to hold it against
    is_needed: Callable[[Metric], bool] = always  # if not, it can alert or hold a pass up, but need not be cleared
    is_shown: Callable[[Metric], bool] = always
    earns_pass: bool = True


class Metric:
    """A row at work. `own` is its plain rate, and `shown` is the rate that is judged."""

    own: Series
    shown: Series
    rules: Rules

    def __init__(self, row: Row, trial: Trial, own: Series) -> None:
        self.row, self.trial, self.rules = row, trial, trial.rules
        self.own = self.shown = own
        self.sign = 1 if row.worse == "up" else -1

    @property
    def is_alone(self) -> bool:
        """Whether it is compared before and after, with no peer."""
        return self.shown is self.own

    def has_baseline(self) -> bool:
        return self.row.has_history(self)

    def comparison(self) -> Comparison:
        return self.row.compare(self)

    def evidence(self) -> float:
        return self.row.evidence(self) - self.handicap()

    def handicap(self) -> float:
        lone = self.row.lone_handicap
        return lone if lone is not None and self.trial.main.is_alone else self.row.handicap

    def scale(self) -> float:
        return self.row.scale(self)

    def is_covered(self) -> bool:
        return self.row.is_covered(self)

    def state(self) -> State:
        if not self.has_baseline():
            return "undecided" if self.row.is_unexplained(self) else "not_judged"
        if self.in_doubt():
            return "alert" if self.alerts() else "undecided"
        if self.shown.comparable and self.is_covered() and (self.rules_out_ratio() or self._rules_out_step()):
            return "clear"
        return "undecided" if self.row.is_needed(self) else "not_judged"

    def alerts(self) -> bool:
        return (
            self.has_baseline()
            and self._plainly_worse()
            and self.sign * self.comparison().z() >= SHOWN_Z
            and self.evidence() >= self.trial.bars.alert
        )

    def in_doubt(self) -> bool:
        return self.shown.comparable and self._worsening(self.shown) > 0 and self.evidence() >= DOUBT_Z

    def rules_out_ratio(self) -> bool:
        """A doubling or a halving. A share has only its step."""
        return (
            not self.row.is_share and -self.sign * self.comparison().z(HARM_RATIO**self.sign) >= self.trial.bars.clear
        )

    def past_alert_pct(self, series: Series) -> bool:
        return series.comparable and self._worsening(series) > (series.before.rate or 0) * self.rules.alert_pct / 100

    def _rules_out_step(self) -> bool:
        return self.comparison().z_short_of(self.sign * self.row.step / self.scale()) >= self.trial.bars.clear

    def _plainly_worse(self) -> bool:
        """Worse by enough to matter, and not through one session alone."""
        shown = self.shown
        high, low = (shown.after, shown.before) if self.sign > 0 else (shown.before, shown.after)
        return (
            shown.after.sessions >= MIN_SESSIONS
            and self.past_alert_pct(shown)
            and self._worsening(shown) * self.scale() >= self.rules.noise_floor
            and high.rate_without_peak > low.events / low.exposure
        )

    def _worsening(self, series: Series) -> float:
        before, after = series.before, series.after
        return self.sign * (after.events / after.exposure - before.events / before.exposure)


class Trial(ABC):
    """A canary in progress. `series` holds every rate that its metrics follow, by name."""

    first_bars: Bars
    last_bars: Bars
    step_unit: str
    series: dict[str, Series]
    metrics: dict[str, Metric]

    def __init__(self, agent: str, baseline: Sequence[UseCounts], rules: Rules) -> None:
        self.agent, self.rules = agent_key(agent), rules
        self.reader = Reader(baseline[-HISTORY_USES:], rules)
        self.knows_fates = self.reader.knows_fates
        self.history = [self.reader.read(use) for use in baseline[-HISTORY_USES:]]
        self.is_corrected = any(session.is_corrected for session in self.history)
        self.uses = 0

    @abstractmethod
    def take(self, session: Session) -> None: ...

    @property
    def main(self) -> Metric:
        """The loss that matters most."""
        return self.metrics["useful" if self.knows_fates else "serious"]

    @property
    def sinks_until(self) -> int:
        """The sample at which the alert bar is lowest."""
        return EXTENSION * self.rules.window_uses

    @property
    def bars(self) -> Bars:
        """Both start high, while many looks are still to come, and sink as the canary nears its end."""
        first, last = self.first_bars, self.last_bars
        window, limit = self.rules.window_uses, EXTENSION * self.rules.window_uses
        return Bars(
            first.alert + (last.alert - first.alert) * sqrt(min(self.uses / self.sinks_until, 1)),
            first.clear + (last.clear - first.clear) * max(self.uses - window, 0) / (limit - window),
        )

    def follow(self, sessions: Iterable[Session]) -> Status:
        """Take samples until one decides or they run out."""
        for session in sessions:
            self.uses += 1
            self.take(session)
            if (status := self._status()) != "active":
                return status
        return "active"

    def _status(self) -> Status:
        metrics = self.metrics.values()
        if any(metric.alerts() for metric in metrics):
            return "alert"
        if self.uses < self.rules.window_uses:
            return "active"
        states = {metric: metric.state() for metric in metrics}
        is_earned = any(states[metric] == "clear" and metric.row.earns_pass for metric in metrics)
        if is_earned and "undecided" not in states.values():
            return "passed"
        return "inconclusive" if self.uses >= EXTENSION * self.rules.window_uses else "active"


def are_many(corrections: float, wrong: float, findings: float, sessions: int) -> bool:
    if corrections < max(HARM_STEP * sessions, 1):
        return False
    return corrections >= MANY_CORRECTIONS_PER_FINDING * findings or wrong >= FEW_CORRECTIONS_PER_SESSION * sessions


def fills_window(series: Series, rules: Rules) -> bool:
    return series.after.sessions >= ENOUGH_COVER * rules.window_uses


def is_as_common(part: Series, whole: Series) -> bool:
    """Whether the sessions of `part` are still about as large a share of those of `whole` as in the baseline."""
    usual = part.before.sessions / max(whole.before.sessions, part.before.sessions, 1)
    return part.after.sessions >= ENOUGH_COVER * usual * whole.after.sessions


def enough_history(series: Series, rules: Rules) -> bool:
    return series.before.exposure > 0 and series.before.sessions >= min(MIN_BASELINE_SESSIONS, rules.min_baseline)
