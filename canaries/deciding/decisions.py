"""People's decisions, as the database records them. `overrides` carries them into the routing file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from django.db import transaction
from django.utils import timezone

from canaries.deciding.safeguards import check_excludable, demand_confirmation
from canaries.models import BlacklistEntry, Canary, Decision, Modification, Proposal
from canaries.notify.notices import publish_notices
from canaries.routing.routing_entries import DEFAULT_ROUTING_PATH, entry_id, new_entry
from evidence.agents import agent_key
from evidence.ingest.journal import Journal
from evidence.models import Project
from evidence.wire.fields import Record, as_datetime
from signals.base.refusal import Refusal


@contextmanager
def deciding(project: Project) -> Iterator[Project]:
    """A transaction under the project's lock, after which the notices are rewritten."""
    with transaction.atomic():
        locked = Project.objects.lock(project)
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
    Decision.objects.create(
        project=project,
        agent=agent,
        action=action,
        actor=actor,
        note=note,
        modification=override,
        ts=at or timezone.now(),
    )


def decide_exclusion(project: Project, agent: str, actor: str, reason: str, *, confirmed: bool) -> Modification:
    """The override is pending, and has no canary, until a checkout's routing file is seen to hold it."""
    with deciding(project) as project:
        check_excludable(project, agent)
        if not confirmed:
            demand_confirmation(project, agent)
        now = timezone.now()
        proposal = close_proposal(project, agent, Proposal.Status.APPROVED, actor)
        entry = new_entry(agent, "exclude", reason or (proposal.reason if proposal else ""), now.timestamp())
        if proposal:
            entry["approved"] = entry["created"]
        override = Modification.objects.create(
            project=project,
            group_id=agent,
            agent=agent_key(agent),
            ts=now,
            target_file=DEFAULT_ROUTING_PATH,
            evidence_summary=entry["reason"],
            status=Modification.Status.PENDING,
            origin=Modification.Origin.DECIDED,
            created_by=actor,
            entry=entry,
            entry_ids=[entry_id(entry)],
        )
        log_decision(project, agent, "approved" if proposal else "applied", actor, entry["reason"], override)
    return override


def close_proposal(project: Project, agent: str, status: str, actor: str) -> Proposal | None:
    proposal = Proposal.objects.open_for(project, agent)
    if proposal:
        proposal.status, proposal.decided_at, proposal.decided_by = status, timezone.now(), actor
        proposal.save()
    return proposal


def decide_revert(
    project: Project, agent: str, actor: str, reason: str, *, blacklist: bool, override_id: int | None = None
) -> bool:
    """False if it was reverted already. `override_id` keeps an old page from reverting a newer override."""
    with deciding(project) as project:
        known = Modification.objects.filter(project=project, agent=agent_key(agent)).routing()
        known = known if override_id is None else known.filter(pk=override_id)
        if not known.exists():
            raise Refusal(f"{agent} has no override in {project.name}. `override list` shows those there are.")
        override = known.live().first()
        if override:
            _revert(project, override, actor, reason)
        if blacklist:
            block_agent(project, agent, actor, reason, override)
    return override is not None


def store_revert(journal: Journal, record: Record) -> None:
    """A revert made on a laptop that was offline. It does not reach an override applied since."""
    live = Modification.objects.filter(project=journal.project, agent=agent_key(record["agent"])).live()
    if live.filter(ts__lte=as_datetime(record["at"])).exists():
        decide_revert(journal.project, record["agent"], record["by"], record["reason"], blacklist=record["blacklist"])
    elif record["blacklist"] and not live.exists() and not _is_decided_since(journal.project, record):
        block_agent(journal.project, record["agent"], record["by"], record["reason"])  # a teammate reverted it first


def _is_decided_since(project: Project, record: Record) -> bool:
    later = Decision.objects.filter(project=project, agent__iexact=record["agent"], ts__gte=as_datetime(record["at"]))
    return later.filter(action__in=("blacklisted", "unblocked")).exists()


def _revert(project: Project, override: Modification, actor: str, reason: str) -> None:
    now = timezone.now()
    override.status = Modification.Status.REVERTED
    override.reverted_at, override.reverted_by, override.revert_reason = now, actor, reason
    override.save()
    summary = f"Reverted {f'by {actor}' if actor else 'automatically'}{f': {reason}' if reason else ''}".rstrip(".")
    for canary in override.canary_set.all():
        was_active = canary.status == Canary.Status.ACTIVE
        earlier = "Its last report said" if was_active else f"Its outcome was {canary.get_status_display()}"
        canary.verdict_reason = (
            f"{summary}. {earlier}: {canary.verdict_reason}" if canary.verdict_reason else f"{summary}."
        )
        canary.status, canary.closed_at = Canary.Status.REVERTED, canary.closed_at or now
        canary.next_check_at = canary.uses_needed = None
        if actor:  # cron has no need to tell people what they did themselves
            canary.reported_status = canary.status
        canary.save()
    log_decision(project, override.group_id, "reverted", actor, reason, override)


def acknowledge_alerts(
    project: Project, agent: str, actor: str, note: str = "", override_id: int | None = None
) -> bool:
    """Silences the alert and keeps the override. False if there was no open alert."""
    with deciding(project) as project:
        alerts = Canary.objects.filter(project=project).open_alerts().select_related("modification")
        own = [
            c for c in alerts if agent_key(c.group_id) == agent_key(agent) and override_id in (None, c.modification_id)
        ]
        for canary in own:
            canary.acknowledged_at, canary.acknowledged_by = timezone.now(), actor
            canary.save(update_fields=["acknowledged_at", "acknowledged_by"])
            log_decision(project, canary.group_id, "acknowledged", actor, note, canary.modification)
    return bool(own)


def block_agent(
    project: Project, agent: str, actor: str, reason: str = "", override: Modification | None = None
) -> bool:
    """False if it was blacklisted already."""
    with deciding(project) as project:
        entry = {"project": project, "pattern_key": agent_key(agent)}
        if added := BlacklistEntry.objects.get_or_create(**entry, defaults={"reason": reason})[1]:
            close_proposal(project, agent, Proposal.Status.WITHDRAWN, "")
            log_decision(project, agent, "blacklisted", actor, reason, override)
    return added


def unblock_agent(project: Project, agent: str, actor: str, reason: str = "") -> bool:
    """False if it was not blacklisted."""
    with deciding(project) as project:
        if removed := BlacklistEntry.objects.filter(project=project, pattern_key=agent_key(agent)).delete()[0]:
            log_decision(project, agent, "unblocked", actor, reason)
    return bool(removed)
