"""When a metric alerts or is clear, and the metrics of an exclusion."""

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
# Serious findings get three tries at the alert bar, and streaks give two of them heavier tails than the model's.
EXTRA_TRY_Z = 0.3
STREAK_Z = 2.0

MIN_SESSIONS = 3
MIN_BASELINE_SESSIONS = 5
HARM_RATIO = 2.0
HARM_A_SESSION = 0.3
HARM_SHARE = 0.35
FEW_CORRECTIONS_A_SESSION = 0.25
# So many corrections would be harm whether or not anybody recorded them before.
MANY_CORRECTIONS_A_FINDING = 0.2
# To clear a metric, its sessions must fill this much of the window, and be this much as common as in the baseline.
ENOUGH_COVER = 0.5
# Two metrics of useful findings take the place of one of serious findings, and share its false alerts.
SECOND_METRIC_Z = 0.25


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


class Corrections(Metric):
    name, label = "corrections", "Corrections of the other reviewers"
    harm_ratio = HARM_RATIO
    missing_before = "the baseline holds no corrections to compare with"
    missing_after = "none of the baseline's other reviewers has run since"

    def __init__(
        self,
        rules: Rules,
        shown: Series,
        by_finding: Series,
        by_run: Series,
        *,
        unit: str,
        recorded: bool,
        wrong_share: Series | None = None,
    ) -> None:
        super().__init__(rules, shown)
        self.wrong_share = wrong_share
        self.by_finding, self.by_run, self.unit, self.recorded = by_finding, by_run, unit, recorded
        if recorded:
            self.missing_before = "the other reviewers ran in too few of the baseline's sessions"

    def has_baseline(self) -> bool:
        return self.recorded and enough_history(self.shown, self.rules)

    def is_unexplained(self) -> bool:
        since = self.shown.after
        wrong = self.wrong_share.after.events if self.wrong_share else 0
        return are_many(since.events, wrong, since.exposure, since.sessions)

    def comparison(self) -> Comparison:
        return self.shown.as_counts()

    def evidence(self) -> float:
        # As many corrections as before on fewer findings is not more work for anyone.
        worse = self._past_alert_pct(self.by_finding) and self._past_alert_pct(self.by_run)
        return self.by_finding.as_counts().z() if worse else 0.0

    def scale(self) -> float:
        return self.shown.before.exposure / self.shown.before.sessions


class WrongShare(Metric):
    name, label, unit = "wrong_share", "Share marked wrong", "of the other reviewers' corrections"
    is_share = True
    missing_before = "the baseline holds no corrections of the other reviewers"
    missing_after = "the other reviewers have had no corrections since"
    too_rare = "corrections are too rare for their reasons to matter"

    def __init__(self, rules: Rules, shown: Series, by_correction: Series, corrections: Corrections) -> None:
        super().__init__(rules, shown)
        self.by_correction, self.corrections = by_correction, corrections

    def has_baseline(self) -> bool:
        return self.corrections.has_baseline() and self.shown.before.exposure > 0

    def comparison(self) -> Comparison:
        return self.shown.as_shares(self.shown)

    def evidence(self) -> float:
        return self.by_correction.as_shares(self.shown).z() if self._past_alert_pct(self.by_correction) else 0.0

    def scale(self) -> float:
        return 1.0

    def harm_step(self) -> float:
        return HARM_SHARE

    def step_in_words(self) -> str:
        return f"{HARM_SHARE * 100:.0f} percentage points"

    def is_covered(self) -> bool:
        """Only sessions with a correction have a share, and its noise is that of their number."""
        return self.corrections.is_covered()

    def needed_to_pass(self) -> bool:
        """A share of next to nothing can neither be measured nor do much harm."""
        since = self.corrections.shown.after
        return since.events >= FEW_CORRECTIONS_A_SESSION * since.sessions


class SeriousFindings(Metric):
    name, label, unit = "serious", "Serious findings", "per reviewed session"
    worse = "down"
    harm_ratio = 1 / HARM_RATIO
    missing_before = "the baseline holds too few sessions with a readable verdict"
    missing_after = "no session has had a readable verdict since"

    def __init__(
        self,
        rules: Rules,
        shown: Series,
        by_verdict: Series,
        by_finding: Series,
        findings: Series,
        reviews: Series | None = None,
    ) -> None:
        """`reviews` has every session in which a review was due, readable or not."""
        super().__init__(rules, shown)
        self.by_verdict, self.by_finding, self.findings = by_verdict, by_finding, findings
        self.reviews = reviews or shown

    def has_baseline(self) -> bool:
        return enough_history(self.shown, self.rules)

    def is_covered(self) -> bool:
        return super().is_covered() and is_as_common(self.shown, self.reviews)

    def comparison(self) -> Comparison:
        return self.shown.as_counts(self.findings)

    def evidence(self) -> float:
        """Fewer serious findings in all, fewer among the findings (whatever a review's size), or fewer findings."""
        whole = self.by_verdict if self.by_verdict.comparable else self.shown
        streaks = self.findings.noise().persistence if self.findings.comparable else 0.0
        in_number = max(self._fall(whole, self.findings), self._fall(self.findings))
        return max(in_number - STREAK_Z * streaks, self._fall(self.by_finding) - EXTRA_TRY_Z)

    def _fall(self, rate: Series, sizes: Series | None = None) -> float:
        return -rate.as_counts(sizes).z() if self._past_alert_pct(rate) else 0.0

    def scale(self) -> float:
        return 1.0


class ClaimedFindings(SeriousFindings):
    """Serious findings where their fates are known. They are shown, but losing false ones is no harm."""

    missing_before = "the useful ones are judged instead"

    def has_baseline(self) -> bool:
        return False


class UsefulFindings(SeriousFindings):
    name, label = "useful", "Useful findings"
    missing_before = "the baseline holds too few sessions whose findings have a known fate"
    missing_after = "no session's findings have had a known fate since"

    def evidence(self) -> float:
        return super().evidence() - SECOND_METRIC_Z


class UsefulSeriousFindings(UsefulFindings):
    name, label = "useful_serious", "Useful serious findings"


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
