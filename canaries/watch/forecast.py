"""How large a fall a project's own history lets a new canary see, and by when."""

import math
from datetime import date, timedelta

from django.utils import timezone

from canaries.judge.change import Change
from canaries.judge.exclusion import Exclusion
from canaries.judge.statistical import Outlook, outlook_of
from canaries.kinds import EXCLUDE
from canaries.models import Canary
from canaries.watch.baseline import refresh_baseline
from canaries.watch.comparison import like_with_like
from canaries.watch.sessions import comparable_uses, watched
from evidence.models import Project
from evidence.wire.fields import Record
from signals.base.text import counted

# The pace is that of so many days, or of so many sessions if they took less.
PACE_DAYS, PACE_SESSIONS = 28, 100
DAY = timedelta(days=1)


def forecast(project: Project, agent: str, kind: str = EXCLUDE.name) -> Record:
    canary = Canary.starting(project, agent, timezone.now(), kind)
    refresh_baseline(canary)
    return plan(canary)


def plan(canary: Canary) -> Record:
    """Sets the sessions and the day that a canary with a baseline is to show, and says them."""
    pace, compared = _sessions_per_day(canary), like_with_like(canary, [], canary.applied_at)
    days = (canary.last_day - canary.applied_at).days
    judge = Exclusion if canary.is_exclusion else Change
    outlook = outlook_of(judge, canary.group_id, compared.before, canary.rules, math.ceil(pace * days))
    if canary.baseline_means is None:
        sentence = "The canary cannot tell whether reviews get worse, unless earlier sessions are imported."
        if not canary.is_exclusion:
            sentence += f" Only sessions in which {canary.group_id} reviewed count."
        return _forecast(outlook, None, sentence)
    if not canary.is_statistical:
        outlook = Outlook(canary.window_uses, [])
    sessions = counted(outlook.uses, "session")
    day, when = None, f"A decision takes about {sessions}. With no review in {PACE_DAYS} days, no date can be told."
    if pace:
        day = timezone.localdate(canary.applied_at + DAY * min(math.ceil(outlook.uses / pace), days))
        weekly = f"{pace * 7:.1f} sessions per week"
        when = f"At this project's pace of {weekly}, expect a decision around {day} ({sessions})."
    if not canary.is_statistical:
        rule = f"The threshold rule decides after {days} days at the latest, and cannot tell a fall from chance."
        return _forecast(outlook, day, f"{when} {rule}")
    canary.planned_uses, canary.planned_for = outlook.uses, day
    findings = f"{'the' if canary.is_exclusion else 'its'} {outlook.findings} findings"
    sight = f"Its history is too thin for the canary to see even the loss of all {findings} by then."
    if outlook.fall:
        sight = f"By then the canary can likely see a fall of {outlook.fall:.0%} in {findings}, or a larger one."
    return _forecast(outlook, day, f"{when} {sight}", compared.note)


def _forecast(outlook: Outlook, day: date | None, sentence: str, note: str = "") -> Record:
    return {
        "sessions": outlook.uses,  # what the canary's progress then runs to
        "decision_date": day.isoformat() if day else None,
        "visible_fall": outlook.fall,  # 0.55 is a fall of 55%
        "sentence": sentence,
        "warnings": [*outlook.gaps, note] if note else outlook.gaps,
    }


def _sessions_per_day(canary: Canary) -> float:
    now = canary.applied_at
    latest = comparable_uses(canary).filter(started_at__lte=now).order_by("-started_at")[:PACE_SESSIONS]
    ages = [(now - at) / DAY for at, tallies in latest.values_list("started_at", "tallies") if watched(tallies)]
    days = min(max([1.0, *ages]), PACE_DAYS)
    return sum(age <= days for age in ages) / days
