"""Stores a revert that was made while the ledger was away."""

from __future__ import annotations

from django.utils import timezone

from canaries.deciding.decisions import add_entries, block_agent, decide_revert, mark_reverted
from canaries.deciding.safeguards import overrides_of
from canaries.models import Checkout, Decision, Modification
from canaries.record_types import RevertRecord
from canaries.routing.routing_entries import DEFAULT_ROUTING_PATH
from evidence.agents import agent_key
from evidence.ingest.batch import Batch
from evidence.models import Project
from evidence.wire.fields import as_datetime


def store_revert(batch: Batch, record: RevertRecord) -> None:
    """It reaches the entries that it names, and no override applied since."""
    project, agent = batch.project, record["agent"]
    known = list(overrides_of(project, agent))
    entries = set(record.get("entries") or _entries_meant(batch, record, known))
    named = [override for override in known if entries.intersection(override.entry_ids)]
    if named:
        override = next((each for each in named if each.is_live), named[-1])
    elif record.get("entries"):
        override = _unheard_of(project, agent)
    else:
        return
    add_entries(override, entries)
    if override.is_live:
        decide_revert(project, agent, record["by"], record["reason"], blacklist=record["blacklist"])
        return
    if override.status == Modification.Status.SUPERSEDED:
        mark_reverted(project, override, record["by"], record["reason"])
    if record["blacklist"] and not any(other.is_live for other in known) and not _is_decided_since(override):
        block_agent(project, agent, record["by"], record["reason"])  # a teammate reverted it first


def _unheard_of(project: Project, agent: str) -> Modification:
    """A row to carry the ids of entries that were reverted before any report of them arrived."""
    return Modification.objects.create(
        project=project,
        group_id=agent,
        agent=agent_key(agent),
        ts=timezone.now(),
        target_file=DEFAULT_ROUTING_PATH,
        status=Modification.Status.SUPERSEDED,
        origin=Modification.Origin.ADOPTED,
    )


def _entries_meant(batch: Batch, record: RevertRecord, known: list[Modification]) -> list[str]:
    """An older laptop names no entries. It meant those that its checkouts hold, or else those made before its time."""
    checkouts = Checkout.objects.filter(project=batch.project, machine=batch.machine)
    held = {entry for checkout in checkouts for entry in checkout.entries}
    meant = [override for override in known if held.intersection(override.entry_ids)]
    if not meant:
        meant = [override for override in known if override.ts <= as_datetime(record["at"])]
    return meant[-1].entry_ids if meant else []


def _is_decided_since(override: Modification) -> bool:
    """Whether its agent's place on the blacklist has been decided since it was reverted."""
    reverted = override.decision_set.filter(action="reverted").order_by("id").last()
    decisions = Decision.objects.filter(project=override.project, agent__iexact=override.group_id)
    return decisions.filter(pk__gt=reverted.pk if reverted else 0, action__in=("blacklisted", "unblocked")).exists()
