"""Stores a revert that was made while the database was away."""

from __future__ import annotations

from canaries.deciding.decisions import add_entries, block_agent, decide_revert, mark_reverted, new_override
from canaries.deciding.safeguards import overrides_of
from canaries.models import Checkout, Decision, Modification
from canaries.records import RevertRecord
from evidence.ingest.batch import Batch
from evidence.wire.fields import as_datetime


def store_revert(batch: Batch, record: RevertRecord) -> None:
    """It reaches the entries that it names, and no override applied since."""
    project, agent = batch.project, record.agent
    known = list(overrides_of(project, agent))
    entries = set(record.entries or _entries_meant(batch, record, known))
    named = [override for override in known if entries.intersection(override.entry_ids)]
    if named:
        override = next((each for each in named if each.is_live), named[-1])
    elif record.entries:
        override = new_override(project, agent, status=Modification.Status.SUPERSEDED)  # no report of them has come
    else:
        return
    add_entries(override, entries)
    if override.is_live:
        decide_revert(project, agent, record.by, record.reason, blacklist=record.blacklist)
        return
    if override.status == Modification.Status.SUPERSEDED:
        mark_reverted(project, override, record.by, record.reason)
    if record.blacklist and not any(other.is_live for other in known) and not _is_decided_since(override):
        block_agent(project, agent, record.by, record.reason)  # a teammate reverted it first


def _entries_meant(batch: Batch, record: RevertRecord, known: list[Modification]) -> list[str]:
    """One that waited in the outbox of 0.1 names no entries. It meant what its checkouts held, or else the latest."""
    checkouts = Checkout.objects.filter(project=batch.project, machine=batch.machine)
    held = {entry for checkout in checkouts for entry in checkout.entries}
    meant = [override for override in known if held.intersection(override.entry_ids)]
    if not meant:
        meant = [override for override in known if override.ts <= as_datetime(record.at)]
    return meant[-1].entry_ids if meant else []


def _is_decided_since(override: Modification) -> bool:
    """Whether its agent's place on the blacklist has been decided since it was reverted."""
    reverted = override.decision_set.filter(action="reverted").order_by("id").last()
    decisions = Decision.objects.filter(project=override.project, agent__iexact=override.group_id)
    return decisions.filter(pk__gt=reverted.pk if reverted else 0, action__in=("blacklisted", "unblocked")).exists()
