"""When a new canary is likely to decide, and whether it can detect anything."""

from __future__ import annotations

import math
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from canaries.answers import Forecast
from canaries.judge.outlook import outlook_of
from canaries.kinds import EXCLUDE
from canaries.models import Canary
from canaries.watch.baselines import counts_of
from canaries.watch.scope import comparable_uses
from canaries.watch.watching import new_canary, refresh_baseline
from evidence.models import Project, Use
from signals.base.text import counted

PACE_DAYS = 28
# With so many sessions in the last week, that week alone gives the pace.
BUSY_WEEK = 100


def forecast(project: Project, agent: str, kind: str = EXCLUDE.name) -> Forecast:
    canary = new_canary(project, agent, timezone.now(), kind)
    refresh_baseline(canary)
    outlook = outlook_of(agent, counts_of(canary.baseline or []), canary.rules, is_change=not canary.is_exclusion)
    if canary.baseline_means is None:
        sentence = "The canary cannot tell whether reviews get worse, unless earlier sessions are imported."
        if not canary.is_exclusion:
            sentence += f" Only sessions in which {agent} reviewed count."
        return _undated(sentence, outlook.gaps)
    if not canary.is_statistical:
        return _dated(canary, canary.window_uses, [])
    return _dated(canary, outlook.uses, outlook.gaps)


def uses_a_day(project: Project, uses: QuerySet[Use] | None = None) -> float:
    now = timezone.now()
    if uses is None:
        uses = Use.objects.filter(project=project)
    first = uses.order_by("started_at").values_list("started_at", flat=True).first()
    age = max((now - (first or now)) / timedelta(days=1), 1)
    for days in (min(age, 7), min(age, PACE_DAYS)):
        sessions = uses.filter(started_at__gte=now - timedelta(days=days)).count()
        if sessions >= BUSY_WEEK:
            break
    return sessions / days


def _dated(canary: Canary, needed: int, warnings: list[str]) -> Forecast:
    last_day, limit_days = canary.deadline.date(), (canary.deadline - canary.applied_at).days
    pace = uses_a_day(canary.project, comparable_uses(canary))
    if not pace:
        sentence = f"With no review in the last {PACE_DAYS} days, no decision date can be told."
        return _undated(f"{sentence} The canary ends by {last_day}.", warnings)
    days = math.ceil(needed / pace)
    day = (canary.applied_at + timedelta(days=min(days, limit_days))).date()
    if days > limit_days:
        warnings.append(
            f"At this pace the canary will see about {round(pace * limit_days)} of the {needed} sessions that it needs "
            f"before it ends on {last_day}. A larger canary_window_days would give it time."
        )
    expected = f"expect a decision around {day} ({counted(needed, 'session')})"
    sentence = f"At this project's pace of {pace * 7:.1f} sessions per week, {expected}."
    return {"decision_date": day.isoformat(), "sentence": sentence, "warnings": warnings}


def _undated(sentence: str, warnings: list[str]) -> Forecast:
    return {"decision_date": None, "sentence": sentence, "warnings": warnings}
