"""Keeps what has been decided on a role under the name that the role has now."""

from __future__ import annotations

from datetime import timedelta

from django.utils import timezone

from canaries.deciding.decisions import close_proposal, deciding
from canaries.models import OBSERVED, BlacklistEntry, Canary, Decision, Modification, Proposal
from evidence.agents import agent_key
from evidence.models import Project
from evidence.totals.reviewers import Naming

# How long a running canary waits for the runs to be filed under the new name, should nothing wake it sooner.
REFILING = timedelta(minutes=10)


def follow_renames(project: Project) -> None:
    """Whether the console, `reviewer_roles` or a merge gave the new name."""
    with deciding(project) as project:
        naming = Naming.of(project)
        for old in sorted(naming.roles):
            if agent_key(new := naming.renamed(old)) != agent_key(old):
                _move(project, agent_key(old), agent_key(new))


def _move(project: Project, old: str, new: str) -> None:
    overrides = Modification.objects.filter(project=project).routing()
    if overrides.live().filter(agent__in=(old, new)).count() == 2:
        return  # an agent has one live override, so one of the two must be reverted first
    overrides.filter(agent=old).update(agent=new, group_id=new)
    blacklist = BlacklistEntry.objects.filter(project=project)
    if blacklist.filter(pattern_key=new).exists():
        blacklist.filter(pattern_key=old).delete()
    blacklist.filter(pattern_key=old).update(pattern_key=new)
    close_proposal(project, old, Proposal.Status.WITHDRAWN, "")
    Proposal.objects.filter(project=project, agent=old).update(agent=new)
    Decision.objects.filter(project=project, agent__iexact=old).update(agent=new)
    # Other closed canaries have their figures frozen under the name that they had.
    canaries = Canary.objects.filter(project=project, group_id__iexact=old)
    canaries.active().update(group_id=new, baseline_is_current=False, next_check_at=timezone.now() + REFILING)
    canaries.open_alerts().update(group_id=new)
    canaries.filter(kind=OBSERVED).update(group_id=new)  # or its change would be found again under the new name
