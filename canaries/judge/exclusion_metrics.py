"""The metrics of an exclusion."""

from canaries.judge.metric import FEW_CORRECTIONS_A_SESSION, HARM_RATIO, Metric, are_many, enough_history, is_as_common
from canaries.judge.ratio import Comparison
from canaries.judge.series import Series
from canaries.judge.values import Rules

# A fall in serious findings is tested in three ways, which raises the chance of a false alert. So one test must clear a
# higher bar, and so must the other two where reviews are large or small in streaks.
EXTRA_TRY_Z = 0.3
STREAK_Z = 2.0
# Two metrics of useful findings take the place of one of serious findings, and share its false alerts.
SECOND_METRIC_Z = 0.25
HARM_SHARE = 0.35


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
