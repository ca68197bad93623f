"""When a metric alerts, and when it is clear."""

from abc import ABC, abstractmethod
from math import sqrt
from typing import NamedTuple

from canaries.judge.ratio import Comparison
from canaries.judge.series import Series
from canaries.judge.values import EXTENSION, Direction, Rules, State

# Bars, in standard errors. docs/judge.md gives the error rates that they lead to.
FIRST_ALERT_Z, LAST_ALERT_Z = 3.5, 2.85
FIRST_CLEAR_Z, LAST_CLEAR_Z = 2.1, 1.28
SHOWN_Z = 2.33
DOUBT_Z = 1.6

MIN_SESSIONS = 3
MIN_BASELINE_SESSIONS = 5
HARM_RATIO = 2.0
HARM_A_SESSION = 0.3
FEW_CORRECTIONS_A_SESSION = 0.25
# So many corrections would be harm whether or not anybody recorded them before.
MANY_CORRECTIONS_A_FINDING = 0.2
# To clear a metric, its sessions must fill this much of the window, and be this much as common as in the baseline.
ENOUGH_COVER = 0.5


class Bars(NamedTuple):
    alert: float
    clear: float


FIRST_BARS, LAST_BARS = Bars(FIRST_ALERT_Z, FIRST_CLEAR_Z), Bars(LAST_ALERT_Z, LAST_CLEAR_Z)


def bars_at(uses: int, rules: Rules, first: Bars = FIRST_BARS, last: Bars = LAST_BARS) -> Bars:
    """Both bars start high, while many looks are still to come, and sink as the canary nears its end."""
    window, limit = rules.window_uses, EXTENSION * rules.window_uses
    return Bars(
        first.alert + (last.alert - first.alert) * sqrt(uses / limit),
        first.clear + (last.clear - first.clear) * max(uses - window, 0) / (limit - window),
    )


class Metric(ABC):
    """A rate that people are shown, and the like-for-like rates that must bear a worsening out."""

    name: str
    label: str
    unit: str
    worse: Direction = "up"
    is_share = False
    harm_ratio: float | None = None
    missing_before: str
    missing_after: str
    too_rare = "there are too few to tell"

    def __init__(self, rules: Rules, shown: Series) -> None:
        self.rules, self.shown = rules, shown
        self.sign = 1 if self.worse == "up" else -1

    @abstractmethod
    def has_baseline(self) -> bool: ...

    @abstractmethod
    def comparison(self) -> Comparison: ...

    @abstractmethod
    def evidence(self) -> float:
        """How many standard errors worse the like-for-like rates are."""

    @abstractmethod
    def scale(self) -> float:
        """Turns the shown rate into the unit of the noise floor."""

    def harm_step(self) -> float:
        """The worsening, in the shown unit, that is serious however rare the events were before."""
        return HARM_A_SESSION / self.scale()

    def step_in_words(self) -> str:
        return f"{HARM_A_SESSION} per session"

    def needed_to_pass(self) -> bool:
        return True

    def why_not_comparable(self) -> str:
        return self.missing_after

    def is_worth_showing(self) -> bool:
        return True

    def is_covered(self) -> bool:
        """Whether enough of the samples say something about it to rule harm out."""
        return self.shown.after.sessions >= ENOUGH_COVER * self.rules.window_uses

    def is_unexplained(self) -> bool:
        """Whether the samples look too bad to pass, though there is no baseline to hold them against."""
        return False

    def state(self, bars: Bars) -> State:
        if not self.has_baseline():
            return "undecided" if self.is_unexplained() else "not_judged"
        if self.in_doubt():
            return "alert" if self.alerts(bars) else "undecided"
        if self.shown.comparable and self.is_covered() and (self.rules_out_ratio(bars) or self._rules_out_step(bars)):
            return "clear"
        return "undecided" if self.needed_to_pass() else "not_judged"

    def alerts(self, bars: Bars) -> bool:
        return (
            self.has_baseline()
            and self._plainly_worse()
            and self.sign * self.comparison().z() >= SHOWN_Z
            and self.evidence() >= bars.alert
        )

    def in_doubt(self) -> bool:
        return self.shown.comparable and self._worsening(self.shown) > 0 and self.evidence() >= DOUBT_Z

    def rules_out_ratio(self, bars: Bars) -> bool:
        return self.harm_ratio is not None and -self.sign * self.comparison().z(self.harm_ratio) >= bars.clear

    def _rules_out_step(self, bars: Bars) -> bool:
        return self.comparison().z_short_of(self.sign * self.harm_step()) >= bars.clear

    def _plainly_worse(self) -> bool:
        """Worse by enough to matter, and not through one session alone."""
        shown = self.shown
        high, low = (shown.after, shown.before) if self.worse == "up" else (shown.before, shown.after)
        return (
            shown.after.sessions >= MIN_SESSIONS
            and self._past_alert_pct(shown)
            and self._worsening(shown) * self.scale() >= self.rules.noise_floor
            and high.rate_without_peak > low.events / low.exposure
        )

    def _worsening(self, series: Series) -> float:
        before, after = series.before, series.after
        return self.sign * (after.events / after.exposure - before.events / before.exposure)

    def _past_alert_pct(self, series: Series) -> bool:
        return series.comparable and self._worsening(series) > (series.before.rate or 0) * self.rules.alert_pct / 100


def are_many(corrections: float, wrong: float, findings: float, sessions: int) -> bool:
    if corrections < max(HARM_A_SESSION * sessions, 1):
        return False
    return corrections >= MANY_CORRECTIONS_A_FINDING * findings or wrong >= FEW_CORRECTIONS_A_SESSION * sessions


def is_as_common(part: Series, whole: Series) -> bool:
    """Whether the sessions of `part` are still about as large a share of those of `whole` as in the baseline."""
    usual = part.before.sessions / max(whole.before.sessions, part.before.sessions, 1)
    return part.after.sessions >= ENOUGH_COVER * usual * whole.after.sessions


def enough_history(series: Series, rules: Rules) -> bool:
    return series.before.exposure > 0 and series.before.sessions >= min(MIN_BASELINE_SESSIONS, rules.min_baseline)
