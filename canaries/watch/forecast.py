"""When a new canary is likely to decide, and whether it can detect anything."""

from __future__ import annotations

import math
from datetime import timedelta

from django.utils import timezone

from canaries.judge import EXTENSION, history_gaps, uses_to_decide
from canaries.models import rules_from
from canaries.watch.baselines import counts_of, earlier_uses
from evidence.agents import agent_key
from evidence.models import Project, Use
from evidence.wire.fields import Record
from signals.base.text import counted

PACE_DAYS = 28


def forecast(project: Project, agent: str, kind: str = "exclude") -> Record:
    """`decision_date` (None if it cannot be told), a `sentence` about it, and `warnings`."""
    now, settings = timezone.now(), project.confidence
    rules = rules_from(settings, settings.canary_window_uses)
    history = counts_of(earlier_uses(project, now, rules))
    statistical = settings.canary_judge == "statistical"
    needed = uses_to_decide(agent_key(agent), history, rules) if statistical else rules.window_uses
    warnings = (
        history_gaps(agent_key(agent), history, rules) if statistical or len(history) < rules.min_baseline else []
    )
    limit_days = settings.canary_window_days * (EXTENSION if statistical else 1)
    last_day = (now + timedelta(days=limit_days)).date()
    if not (pace := uses_a_day(project)):
        sentence = (
            f"With no use in the last {PACE_DAYS} days, no decision date can be told. The canary ends by {last_day}."
        )
        return {"decision_date": None, "sentence": sentence, "warnings": warnings}
    days = math.ceil(needed / pace)
    day = (now + timedelta(days=min(days, limit_days))).date()
    if days > limit_days:
        warnings.append(
            f"At this pace the canary will see about {round(pace * limit_days)} of the {needed} uses that it needs "
            f"before it ends on {last_day}. A larger canary_window_days would give it time."
        )
    expected = f"expect a decision around {day} ({counted(needed, 'use')})"
    sentence = f"At this project's pace of {pace * 7:.1f} uses a week, {expected}."
    return {"decision_date": day.isoformat(), "sentence": sentence, "warnings": warnings}


def uses_a_day(project: Project) -> float:
    now, uses = timezone.now(), Use.objects.filter(project=project)
    first = uses.order_by("started_at").values_list("started_at", flat=True).first()
    days = min(max((now - (first or now)) / timedelta(days=1), 1), PACE_DAYS)
    return uses.filter(started_at__gte=now - timedelta(days=days)).count() / days
