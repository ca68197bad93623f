"""Squares the overrides with what checkouts report: their routing files, and reverts made while the database was away.

An entry is known by its id alone. No time and no commit says whether it is new, since history can be rewritten and
clocks differ.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from canaries.deciding.decisions import (
    add_entries,
    block_agent,
    close_proposal,
    decide_revert,
    log_decision,
    mark_reverted,
    new_override,
    supersede,
)
from canaries.deciding.proposals import adopt_proposal
from canaries.deciding.safeguards import blacklisting_of, overrides_of, recorded_spelling, why_never
from canaries.kinds import EXCLUDE
from canaries.models import Checkout, Decision, Modification, Proposal
from canaries.records import RevertRecord, RoutingRecord, SeenEntry
from canaries.watch.watching import start_canary
from evidence.agents import known_spelling
from evidence.ingest.batch import Batch
from evidence.models import Project
from evidence.wire.fields import as_datetime

BLACKLISTED = "The agent is blacklisted"


@dataclass(frozen=True)
class Sighting:
    record: RoutingRecord
    checkout: Checkout  # as it was before
    at: datetime
    is_newest: bool  # false if it waited in an outbox while a later look at the checkout arrived


def store_routing(batch: Batch, record: RoutingRecord) -> None:
    project, now = batch.project, timezone.now()
    at = min(as_datetime(record.at), now)
    place = {"project": project, "machine": batch.machine, "path": record.checkout}
    checkout = Checkout.objects.filter(**place).first() or Checkout(**place, seen_at=at)
    has_been_overtaken = not record.is_fresh and at < checkout.seen_at <= now
    sighting = Sighting(record, checkout, at, is_newest=not has_been_overtaken)
    exclusions = [entry.model_copy(update={"action": EXCLUDE.name}) for entry in record.exclusions]
    entries = exclusions + (record.adjustments or [])  # in order of precedence
    owners = _owners(project) if entries else {}
    # What CI has checked out, or another branch holds, may never be merged. It counts only for what was decided.
    for entry in entries:
        if (record.in_ci or entry.is_unmerged) and entry.id in owners and owners[entry.id].is_live:
            _confirm(sighting, owners[entry.id], entry)
    if record.in_ci:
        return
    _square(sighting, [entry for entry in entries if not entry.is_unmerged], owners)
    if sighting.is_newest:
        for proposal in record.proposals:
            if not proposal.is_unmerged:
                adopt_proposal(project, proposal.agent, proposal.reason)
        _update_checkout(sighting, entries)


def _square(sighting: Sighting, entries: list[SeenEntry], owners: dict[str, Modification]) -> None:
    for agent, own in _standing(sighting, entries, owners).items():
        first = own[0]  # it shadows the agent's other entries
        override = owners.get(first.id)
        if override is None or not override.is_live:
            override = _override_for(sighting, agent, first, is_known=override is not None)
        if override is None:
            continue
        # One revert must lift every entry that would have the same effect.
        add_entries(override, [entry.id for entry in own if entry.action == override.kind])
        if override.is_live:
            if sighting.is_newest and first.is_scoped not in (None, override.is_scoped):
                override.is_scoped = bool(first.is_scoped)
                override.save(update_fields=["is_scoped"])
            _confirm(sighting, override, first)


def _standing(
    sighting: Sighting, entries: list[SeenEntry], owners: dict[str, Modification]
) -> dict[str, list[SeenEntry]]:
    """The entries that have not been reverted, by agent, whatever spellings they use."""
    standing: dict[str, list[SeenEntry]] = defaultdict(list)
    for entry in entries:
        owner = owners.get(entry.id) or _imported_owner(sighting, entry)
        if owner is None or owner.status != Modification.Status.REVERTED:
            agent = owner.agent if owner else entry.agent
            standing[known_spelling(agent, standing)].append(entry)
    return standing


def _owners(project: Project) -> dict[str, Modification]:
    """The override that each known entry stands for: a live one, else a reverted one, else the newest."""
    overrides = Modification.objects.filter(project=project).routing()
    ranked = sorted(overrides, key=lambda each: (each.is_live, each.status == Modification.Status.REVERTED, each.pk))
    return {entry: override for override in ranked for entry in override.entry_ids}


def _imported_owner(sighting: Sighting, entry: SeenEntry) -> Modification | None:
    """An imported override that was reverted never told us its entry's id, but its commit is known."""
    imported = overrides_of(sighting.checkout.project, entry.agent).filter(origin=Modification.Origin.IMPORTED)
    for override in imported.filter(status=Modification.Status.REVERTED).exclude(commit_sha=""):
        if entry.commit.startswith(override.commit_sha):
            add_entries(override, [entry.id])
            return override
    return None


def _override_for(sighting: Sighting, agent: str, entry: SeenEntry, *, is_known: bool) -> Modification | None:
    """For an entry that is new, or is known and was superseded. None if it must give way to the live override."""
    live = overrides_of(sighting.checkout.project, agent).live().first()
    if why_never(agent, entry.action):
        return None
    if live is None:
        return _adopt(sighting, entry)
    if (live.kind, live.change) == (entry.action, entry.change):
        return live
    if live.status == Modification.Status.PENDING or not sighting.is_newest:
        return None
    if is_known and not _was_edited_in_place(sighting, live):
        return None  # or two branches that differ would take turns
    why = f"The routing file of {sighting.checkout} has another override of {live.group_id}."
    supersede(live, f"No longer watched. {why}")
    log_decision(live.project, live.group_id, "superseded", "", why, live, sighting.at)
    return _adopt(sighting, entry)


def _was_edited_in_place(sighting: Sighting, live: Modification) -> bool:
    """Whether the checkout held the live override when it was last seen, on the same branch."""
    checkout = sighting.checkout
    return checkout.branch == sighting.record.branch and not set(live.entry_ids).isdisjoint(checkout.entries)


def _adopt(sighting: Sighting, entry: SeenEntry) -> Modification:
    project = sighting.checkout.project
    agent = recorded_spelling(project, entry.agent)
    action, note, ending = "adopted", f"Found in the routing file of {sighting.checkout}", {}
    if blacklisting_of(project, agent).exists():
        action, note = "reverted", f"{note}. {BLACKLISTED}"
        ending = {"status": Modification.Status.REVERTED, "reverted_at": sighting.at, "revert_reason": BLACKLISTED}
    override = new_override(
        project,
        agent,
        kind=entry.action,
        change=entry.change,
        ts=sighting.at,
        target_file=sighting.record.path,
        evidence_summary=entry.reason,
        created_by=entry.by,
        entry={"agent": agent, "action": entry.action, "created": entry.created, **entry.change},
        **ending,
    )
    close_proposal(project, agent, Proposal.Status.WITHDRAWN, "")
    log_decision(project, agent, action, "", note, override, sighting.at)
    return override


def _confirm(sighting: Sighting, override: Modification, entry: SeenEntry) -> None:
    """The override has been seen in a file."""
    if override.status == Modification.Status.PENDING:
        override.status = Modification.Status.APPLIED
        override.target_file, override.commit_sha = sighting.record.path, entry.commit
        override.save()
        now = timezone.now()
        in_force_since = min(max(sighting.at, override.ts), now)
        start_canary(override.project, override, in_force_since, now)
    elif entry.commit and not override.commit_sha:
        override.commit_sha = entry.commit
        override.save(update_fields=["commit_sha"])
        override.canary_set.update(commit_sha=entry.commit)


def _update_checkout(sighting: Sighting, entries: list[SeenEntry]) -> None:
    checkout, record = sighting.checkout, sighting.record
    if not record.problem:
        checkout.entries, checkout.refused_commit = [entry.id for entry in entries], record.refused_commit
    checkout.seen_at, checkout.problem = sighting.at, record.problem
    checkout.routing_path, checkout.branch = record.path, record.branch
    checkout.save()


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
