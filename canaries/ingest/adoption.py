"""Squares the overrides with what a checkout's routing file was seen to hold.

An entry is known by its id alone. No time and no commit says whether it is new, since history can be rewritten and
clocks differ.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from canaries.deciding.decisions import add_entries, close_proposal, log_decision, supersede
from canaries.deciding.proposals import adopt_proposal
from canaries.deciding.spellings import blacklisting_of, overrides_of, recorded_spelling
from canaries.kinds import EXCLUDE
from canaries.models import Checkout, Modification, Proposal
from canaries.record_types import RoutingRecord, SeenEntry
from canaries.watch.watching import start_canary
from evidence.agents import agent_key, known_spelling
from evidence.ingest.journal import Journal
from evidence.wire.fields import as_datetime

BLACKLISTED = "The agent is blacklisted"


@dataclass(frozen=True)
class Sighting:
    record: RoutingRecord
    checkout: Checkout  # as it was before
    at: datetime
    is_newest: bool


def store_routing(journal: Journal, record: RoutingRecord) -> None:
    project, now = journal.project, timezone.now()
    at = min(as_datetime(record["at"]), now)
    place = {"project": project, "machine": journal.machine, "path": record["checkout"]}
    checkout = Checkout.objects.filter(**place).first() or Checkout(**place, seen_at=at)
    has_been_overtaken = not record.get("is_fresh") and at < checkout.seen_at <= now
    sighting = Sighting(record, checkout, at, is_newest=not has_been_overtaken)
    entries = _override_entries(record)
    if record.get("in_ci"):
        _confirm_only(sighting, entries)
        return
    _square(sighting, entries)
    if sighting.is_newest:
        for entry in record["proposals"]:
            adopt_proposal(project, entry["agent"], entry["reason"])
        _update_checkout(sighting, entries)


def _override_entries(record: RoutingRecord) -> list[SeenEntry]:
    """In order of precedence."""
    for entry in record["exclusions"]:
        entry["action"] = EXCLUDE.name
    return record["exclusions"] + (record.get("adjustments") or [])


def _confirm_only(sighting: Sighting, entries: list[SeenEntry]) -> None:
    """What CI has checked out may never be merged, so it counts only for what the ledger had decided."""
    for override in Modification.objects.filter(project=sighting.checkout.project).live():
        for entry in entries:
            if entry["id"] in override.entry_ids:
                _confirm(sighting, override, entry)


def _square(sighting: Sighting, entries: list[SeenEntry]) -> None:
    owners = _owners(sighting) if entries else {}
    standing: dict[str, list[SeenEntry]] = defaultdict(list)
    for entry in entries:
        owner = owners.get(entry["id"]) or _imported_owner(sighting, entry)
        if owner is None or owner.status != Modification.Status.REVERTED:
            standing[known_spelling(owner.agent if owner else entry["agent"], standing)].append(entry)
    for agent, (first, *shadowed) in standing.items():
        owner = owners.get(first["id"])
        override = owner if owner and owner.is_live else _override_for(sighting, agent, first, is_known=bool(owner))
        if override:
            # One revert must lift every entry that would have the same effect.
            add_entries(override, [entry["id"] for entry in (first, *shadowed) if entry["action"] == override.kind])
        if override and override.is_live:
            _confirm(sighting, override, first)


def _owners(sighting: Sighting) -> dict[str, Modification]:
    """The override that each known entry stands for: a live one before a reverted one, and that before any other."""
    overrides = Modification.objects.filter(project=sighting.checkout.project).routing()
    owners: dict[str, Modification] = {}
    for override in sorted(overrides, key=lambda o: (o.is_live, o.status == Modification.Status.REVERTED, o.pk)):
        owners |= dict.fromkeys(override.entry_ids, override)
    return owners


def _imported_owner(sighting: Sighting, entry: SeenEntry) -> Modification | None:
    """An imported override that was reverted never told us its entry's id, but its commit is known."""
    imported = overrides_of(sighting.checkout.project, entry["agent"]).filter(origin=Modification.Origin.IMPORTED)
    for override in imported.filter(status=Modification.Status.REVERTED).exclude(commit_sha=""):
        if entry["commit"].startswith(override.commit_sha):
            add_entries(override, [entry["id"]])
            return override
    return None


def _override_for(sighting: Sighting, agent: str, entry: SeenEntry, *, is_known: bool) -> Modification | None:
    """For an entry that is new or was superseded. None if it changes nothing."""
    live = overrides_of(sighting.checkout.project, agent).live().first()
    if live and (live.kind, live.change) == (entry["action"], entry["change"]):
        return live
    if live:
        if live.status == Modification.Status.PENDING or not sighting.is_newest:
            return None
        if is_known and not _was_edited_in_place(sighting, live):
            return None
        why = f"The routing file of {sighting.checkout} has another override of {live.group_id}."
        supersede(live, f"No longer watched. {why}")
        log_decision(live.project, live.group_id, "superseded", "", why, live, sighting.at)
    return _adopt(sighting, entry)


def _was_edited_in_place(sighting: Sighting, live: Modification) -> bool:
    """Otherwise two branches that differ would take turns."""
    checkout = sighting.checkout
    return checkout.branch == sighting.record["branch"] and not set(live.entry_ids).isdisjoint(checkout.entries)


def _adopt(sighting: Sighting, entry: SeenEntry) -> Modification:
    project = sighting.checkout.project
    agent = recorded_spelling(project, entry["agent"])
    override = Modification(
        project=project,
        group_id=agent,
        agent=agent_key(agent),
        kind=entry["action"],
        change=entry["change"],
        ts=sighting.at,
        target_file=sighting.record["path"],
        evidence_summary=entry["reason"],
        status=Modification.Status.PENDING,
        origin=Modification.Origin.ADOPTED,
        created_by=entry["by"],
        entry={"agent": agent, "action": entry["action"], "created": entry["created"], **entry["change"]},
    )
    action, note = "adopted", f"Found in the routing file of {sighting.checkout}"
    if blacklisting_of(project, agent).exists():
        action, note = "reverted", f"{note}. {BLACKLISTED}"
        override.status, override.reverted_at = Modification.Status.REVERTED, sighting.at
        override.revert_reason = BLACKLISTED
    override.save()
    close_proposal(project, agent, Proposal.Status.WITHDRAWN, "")
    log_decision(project, agent, action, "", note, override, sighting.at)
    return override


def _confirm(sighting: Sighting, override: Modification, entry: SeenEntry) -> None:
    """The override has been seen in a file."""
    if sighting.is_newest and entry["is_scoped"] not in (None, override.is_scoped):
        override.is_scoped = bool(entry["is_scoped"])
        override.save(update_fields=["is_scoped"])
    if override.status == Modification.Status.PENDING:
        override.status = Modification.Status.APPLIED
        override.target_file, override.commit_sha = sighting.record["path"], entry["commit"]
        override.save()
        now = timezone.now()
        start_canary(override.project, override, min(max(sighting.at, override.ts), now), now)
    elif entry["commit"] and not override.commit_sha:
        override.commit_sha = entry["commit"]
        override.save(update_fields=["commit_sha"])
        override.canary_set.update(commit_sha=entry["commit"])


def _update_checkout(sighting: Sighting, entries: list[SeenEntry]) -> None:
    checkout, record = sighting.checkout, sighting.record
    if not record["problem"]:
        checkout.entries, checkout.refused_commit = [entry["id"] for entry in entries], record["refused_commit"]
    checkout.seen_at, checkout.problem = sighting.at, record["problem"]
    checkout.routing_path, checkout.branch = record["path"], record["branch"]
    checkout.save()
