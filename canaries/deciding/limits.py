"""Where an override cannot reach its agent, by the ways in which that agent has run."""

from __future__ import annotations

from canaries.deciding.proposal_rules import PROPOSAL_DAYS
from canaries.models import Modification
from evidence.models import Run
from evidence.quality import period_start
from evidence.roles.limits import limits_of


def limits_of_override(override: Modification) -> str:
    """Empty where it reaches every run."""
    runs = Run.objects.filter(project_id=override.project_id, agent=override.agent)
    recent = runs.filter(started_at__gte=period_start(PROPOSAL_DAYS))
    ways = list(recent.order_by().values_list("workflow", "subagent_type").distinct())
    workflows, types = {workflow for workflow, _ in ways}, {subagent_type for _, subagent_type in ways}
    return limits_of(override.group_id, override.kind, workflows, types)
