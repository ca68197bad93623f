"""The changes of state that decisions, routing files and upkeep make in the database."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from django.db import transaction
from django.utils import timezone

from canaries.deciding.safeguards import blacklisting_of, overrides_of
from canaries.models import BlacklistEntry, Canary, Modification, Proposal
from canaries.notify.notices import publish_notices
from canaries.routing.routing_entries import DEFAULT_ROUTING_PATH
from evidence.agents import agent_key
from evidence.models import Project
from signals.base.refusal import Refusal


class NewerOverride(Refusal):
    """The request names an override that has ended, while a newer one of the same agent stands."""

    def __init__(self, message: str, override_id: int) -> None:
        super().__init__(message)
        self.override_id = override_id


@contextmanager
def deciding(project: Project) -> Iterator[Project]:
    """A transaction under the project's lock, after which the notices are rewritten."""
    with project.locked() as locked:
        transaction.on_commit(partial(publish_notices, locked))
        yield locked


def log_decision(
    project: Project,
    agent: str,
    action: str,
    actor: str,
    note: str = "",
    override: Modification | None = None,
    at: datetime | None = None,
) -> None:
    ts = at or timezone.now()
    project.decision_set.create(agent=agent, action=action, actor=actor, note=note, modification=override, ts=ts)


def new_override(project: Project, agent: str, **values: object) -> Modification:
    """By default one that was found in a routing file, and is pending."""
    defaults = {"ts": timezone.now(), "target_file": DEFAULT_ROUTING_PATH, "status": "pending", "origin": "adopted"}
    return project.modification_set.create(group_id=agent, agent=agent_key(agent), **(defaults | values))


def close_proposal(project: Project, agent: str, status: str, actor: str) -> Proposal | None:
    proposal = Proposal.objects.open_for(project, agent)
    if proposal:
        proposal.status, proposal.decided_at, proposal.decided_by = status, timezone.now(), actor
        proposal.save()
    return proposal


def add_entries(override: Modification, entry_ids: Iterable[str]) -> None:
    if new := sorted(set(entry_ids) - set(override.entry_ids)):
        override.entry_ids += new
        override.save(update_fields=["entry_ids"])


def supersede(override: Modification, why: str) -> None:
    """Another override takes its place. Its entry holds on the branches that still have it, until that one's revert."""
    now = timezone.now()
    override.status, override.superseded_at = Modification.Status.SUPERSEDED, now
    override.save(update_fields=["status", "superseded_at"])
    override.canary_set.give_up(why, now)
    override.canary_set.open_alerts().update(acknowledged_at=now)


def mark_reverted(project: Project, override: Modification, actor: str, reason: str) -> None:
    """Call it under the project's lock, and publish the notices afterwards."""
    now = timezone.now()
    if override.is_live:  # the entries of those that it replaced are lifted with it
        for replaced in overrides_of(project, override.agent).filter(status=Modification.Status.SUPERSEDED):
            add_entries(override, replaced.entry_ids)
    override.status = Modification.Status.REVERTED
    override.reverted_at, override.reverted_by, override.revert_reason = now, actor, reason
    override.save()
    for canary in override.canary_set.all():
        canary.verdict_reason = _reason_after_revert(canary, actor, reason)
        canary.status, canary.closed_at = Canary.Status.REVERTED, canary.closed_at or now
        canary.next_check_at = canary.uses_needed = None
        if actor:  # cron has no need to tell people what they did themselves
            canary.reported_status = canary.status
        canary.save()
    log_decision(project, override.group_id, "reverted", actor, reason, override)


def _reason_after_revert(canary: Canary, actor: str, reason: str) -> str:
    summary = f"Reverted by {actor}" if actor else "Reverted automatically"
    if reason:
        summary += f": {reason}".rstrip(".")
    if not canary.verdict_reason:
        return f"{summary}."
    if canary.status == Canary.Status.ACTIVE:
        return f"{summary}. Its last report said: {canary.verdict_reason}"
    return f"{summary}. Its outcome was {canary.get_status_display()}: {canary.verdict_reason}"


def block_agent(
    project: Project, agent: str, actor: str, reason: str = "", override: Modification | None = None
) -> None:
    with deciding(project) as project:
        if not blacklisting_of(project, agent).exists():
            BlacklistEntry.objects.create(project=project, pattern_key=agent_key(agent), reason=reason)
            close_proposal(project, agent, Proposal.Status.WITHDRAWN, "")
            log_decision(project, agent, "blacklisted", actor, reason, override)


def unblock_agent(project: Project, agent: str, actor: str, reason: str = "") -> bool:
    """False if it was not blacklisted."""
    with deciding(project) as project:
        if removed := blacklisting_of(project, agent).delete()[0]:
            log_decision(project, agent, "unblocked", actor, reason)
    return bool(removed)
