"""The judge of an exclusion: the reviewers that stay, its table of metrics, and the cause of an alert."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from canaries.judge.metric import FEW_CORRECTIONS_PER_SESSION, Metric, Row, Trial, are_many
from canaries.judge.series import SILENT, Point, Series, usual_rates
from canaries.judge.sessions import LOSSES, MIN_BASELINE_SESSIONS, Counts, Session, read_counts
from canaries.judge.values import HISTORY_USES, Cause, MetricChange, Rules, UseCounts
from evidence.agents import BUILT_IN_AGENTS, agent_key

# A fall in findings is tested in three ways, which raises the chance of a false alert. So one test must clear a
# higher bar, and so must the other two where reviews are large or small in streaks.
EXTRA_TRY_Z = 0.3
STREAK_Z = 2.0
# Corrections that bunch at the baseline's end with less than this chance mean that recording began there.
LATE_START_CHANCE = 0.02
# An exclusion explains a fall if it accounts for a large part of it, or for a smaller one where the rest may be chance.
LARGE_PART, SMALLER_PART = 0.45, 1 / 3


class Team:
    """It reads a session as events over an exposure, for each rate that the judge follows.

    Where a rate's name has `by`, its exposure is the count that the baseline leads one to expect of the very reviewers
    that ran, so that a change in who runs does not read as a change in how they do.
    """

    def __init__(self, excluded: str, baseline: Sequence[Session]) -> None:
        totals = _totals(baseline)
        self.reporters = {name for name, own in totals.items() if 2 * own.readable >= own.runs}
        self.members = {name: own for name, own in totals.items() if name != excluded and not _did_chores(name, own)}
        self.by_finding = self._sum("findings") > 0 and 2 * self._sum("readable") >= self._sum("runs")
        self.usual_findings = self._usual("findings", "readable")
        self.usual_corrections = self._usual("corrections", "runs")
        self.usual_wrong = self._usual("wrong", "corrections")
        self.usual_share = {kind: self._usual(kind, "findings") for kind in LOSSES}

    def corrections(self, session: Session) -> dict[str, Point]:
        corrections = wrong = chances = by_chance = by_run = by_correction = 0.0
        for name, own in session.reviewers.items():
            if name not in self.members:
                continue
            per_run = self.usual_findings[name] if self.by_finding else 1
            own_chances = _chances(own, per_run) if self.by_finding else own.runs
            corrections += own.corrections
            wrong += own.wrong
            chances += own_chances
            by_chance += own_chances * self.usual_corrections[name] / per_run
            by_run += own.runs * self.usual_corrections[name]
            by_correction += own.corrections * self.usual_wrong[name]
        return {
            "corrections": (corrections, chances),
            "corrections_by_finding": (corrections, by_chance),
            "corrections_by_run": (corrections, by_run),
            "wrong_share": (wrong, corrections),
            "wrong_by_correction": (wrong, by_correction),
        }

    def losses(self, session: Session, kind: str, weight: float = 1.0) -> dict[str, Point]:
        """Every reviewer's findings of one kind, over the part of the session's reports that could be read."""
        events = readable = due = findings = by_report = by_finding = 0.0
        for name, own in session.reviewers.items():
            events += getattr(own, kind) if weight else 0
            readable += own.readable
            due += own.verdicts or (own.dispatches if name in self.reporters else 0)
            if name in self.members:
                findings += own.findings
                by_report += own.readable * self.usual_findings[name]
                by_finding += own.findings * self.usual_share[kind][name]
        return {
            kind: (events, weight * readable / due if readable else 0),
            f"{kind}_by_report": (events, weight * by_report),
            f"{kind}_by_finding": (events, weight * by_finding),
            "findings_by_report": (findings, by_report),
            "reviews": (0, due > 0),
        }

    def _sum(self, count: str) -> float:
        return sum(getattr(own, count) for own in self.members.values())

    def _usual(self, events: str, exposure: str) -> dict[str, float]:
        return usual_rates({name: (getattr(own, events), getattr(own, exposure)) for name, own in self.members.items()})


def _totals(baseline: Sequence[Session]) -> dict[str, Counts]:
    rows = defaultdict(list)
    for session in baseline:
        for name, own in session.reviewers.items():
            if own.runs:
                rows[name].append(own)
    return {name: Counts(*map(sum, zip(*own, strict=True))) for name, own in rows.items()}


def _did_chores(name: str, own: Counts) -> bool:
    return name in BUILT_IN_AGENTS and not (own.readable or own.corrections)


def _chances(own: Counts, usual_findings: float) -> float:
    """The findings that someone could have corrected. A run with no readable report counts as a usual one."""
    return own.findings + (own.runs - own.readable) * usual_findings or min(own.corrections, 1)


def _more_corrections(metric: Metric) -> float:
    """As many corrections as before on fewer findings is not more work for anyone."""
    by_finding, by_run = metric.trial.series["corrections_by_finding"], metric.trial.series["corrections_by_run"]
    return by_finding.as_counts().z() if metric.past_alert_pct(by_finding) and metric.past_alert_pct(by_run) else 0.0


def _are_many_corrections(metric: Metric) -> bool:
    since = metric.own.after
    return are_many(since.events, metric.trial.series["wrong_share"].after.events, since.exposure, since.sessions)


def _more_wrong(metric: Metric) -> float:
    by_correction = metric.trial.series["wrong_by_correction"]
    return by_correction.as_shares(metric.own).z() if metric.past_alert_pct(by_correction) else 0.0


def _fewer_findings(metric: Metric) -> float:
    """Fewer of this kind in all, fewer among the findings (whatever a review's size), or fewer findings."""

    def fall(rate: Series, sizes: Series | None = None) -> float:
        return -rate.as_counts(sizes).z() if metric.past_alert_pct(rate) else 0.0

    name, series = metric.row.name, metric.trial.series
    by_report, findings = series[f"{name}_by_report"], series["findings_by_report"]
    streaks = findings.noise().persistence if findings.comparable else 0.0
    in_number = max(fall(by_report if by_report.comparable else metric.own, findings), fall(findings))
    return max(in_number - STREAK_Z * streaks, fall(series[f"{name}_by_finding"]) - EXTRA_TRY_Z)


CORRECTIONS = Row(
    name="corrections",
    label="Corrections of the other reviewers",
    missing_before="the other reviewers ran in too few of the baseline's sessions",
    missing_after="none of the baseline's other reviewers has run since",
    evidence=_more_corrections,
    among="corrections",
    is_unexplained=_are_many_corrections,
)
# Only sessions with a correction have a share. A share of next to nothing can neither be measured nor do much harm.
WRONG_SHARE = Row(
    name="wrong_share",
    label="Share marked wrong",
    unit="of the other reviewers' corrections",
    is_share=True,
    step=0.35,
    missing_before="the baseline holds no corrections of the other reviewers",
    missing_after="the other reviewers have had no corrections since",
    too_rare="corrections are too rare for their reasons to matter",
    evidence=_more_wrong,
    compare=lambda metric: metric.own.as_shares(metric.own),
    rests_on="corrections",
    among="corrections",
    is_needed=lambda metric: metric.own.after.exposure >= FEW_CORRECTIONS_PER_SESSION * metric.basis.after.sessions,
    earns_pass=False,
)
SERIOUS = Row(
    name="serious",
    label="Serious findings",
    unit="per reviewed session",
    worse="down",
    missing_before="the baseline holds too few sessions with a readable report",
    missing_after="no session has had a readable report since",
    evidence=_fewer_findings,
    compare=lambda metric: metric.own.as_counts(metric.trial.series["findings_by_report"]),
    among="reviews",
)
USEFUL = replace(
    SERIOUS,
    name="useful",
    label="Useful findings",
    missing_before="the baseline holds too few sessions whose findings have a known fate",
    missing_after="no session's findings have had a known fate since",
    handicap=0.25,  # two metrics take the place of one, and share its false alerts
)
# Where fates are known, serious findings are shown, but losing false ones is no harm.
WITH_FATES = (
    replace(SERIOUS, missing_before="the useful ones are judged instead", is_judged=False),
    replace(USEFUL, name="useful_serious", label="Useful serious findings"),
    USEFUL,
)


class Exclusion(Trial):
    alert_bars, clear_bars = (3.5, 2.85), (2.1, 1.28)
    step_unit = "per session"

    def __init__(self, agent: str, baseline: Sequence[UseCounts], rules: Rules) -> None:
        super().__init__(agent, baseline, rules)
        self.team = Team(self.agent, self.history)
        self.fated_team = Team(self.agent, [session for session in self.history if session.fated])
        start = _recording_start(self.history)
        for index, session in enumerate(self.history):
            for name, point in self._points(session).items():
                is_unrecorded = name.startswith("corrections") and index < start
                self.series[name].before.add(SILENT if is_unrecorded else point)
        corrected = self.series["corrections"]
        corrected.scale = corrected.before.exposure / max(corrected.before.sessions, 1)
        corrections = replace(CORRECTIONS, unit="per finding") if self.team.by_finding else CORRECTIONS
        self.measure([corrections, WRONG_SHARE, *(WITH_FATES if self.knows_fates else [SERIOUS])])

    def take(self, session: Session) -> None:
        for name, point in self._points(session).items():
            self.series[name].after.add(point)

    def _points(self, session: Session) -> dict[str, Point]:
        points = self.team.corrections(session)
        for kind in ("useful", "useful_serious") if self.knows_fates else ():
            points |= self.fated_team.losses(session, kind, session.fated)
        return points | self.team.losses(session, "serious")


def _recording_start(baseline: Sequence[Session]) -> int:
    """The session from which people recorded corrections. Before it, the lack of any says nothing."""
    corrected = [index for index, session in enumerate(baseline) if session.is_corrected]
    if not corrected:
        return 0
    chance_of_so_late_a_start = (1 - corrected[0] / len(baseline)) ** len(corrected)
    if chance_of_so_late_a_start >= LATE_START_CHANCE:
        return 0
    return min(corrected[0], len(baseline) - MIN_BASELINE_SESSIONS)


def find_cause(agent: str, baseline: Sequence[UseCounts], metrics: Sequence[MetricChange]) -> tuple[Cause, str]:
    """The cause of an alert and its grounds. An exclusion can lose only the findings that the reviewer alone made."""
    sentence = "The exclusion cannot explain this, since it does not change what the other reviewers report."
    for metric in metrics:
        if metric.state != "alert" or metric.name not in LOSSES:
            continue
        share = _sole_share(agent, baseline, metric.name)
        made = f"{agent} alone made {share:.0%} of the {metric.label.lower()} before"
        fall, least_fall = -(metric.change_pct or 0) / 100, -(metric.high_pct or 0) / 100
        if share >= LARGE_PART * fall or share >= max(SMALLER_PART * fall, least_fall):
            return "override", f"The exclusion can explain this: {made}."
        sentence = f"The exclusion cannot explain this: {made}."
    return "elsewhere", sentence


def _sole_share(agent: str, baseline: Sequence[UseCounts], kind: str) -> float:
    """Counts that do not say which findings the reviewer alone made are taken to mean all of its own."""
    sole = total = 0.0
    for use in baseline[-HISTORY_USES:]:
        for reviewer, counts in use.items():
            found, alone = getattr(read_counts(counts), kind), counts.get(f"sole_{kind}")
            total += found
            if agent_key(reviewer) == agent_key(agent):
                sole += found if alone is None else alone
    return min(sole / total, 1.0) if total else 0.0
