"""Squares the overrides with what checkouts report: their routing files, and reverts made while the database was away.

An entry is known by its id alone. No time and no commit says whether it is new, since history can be rewritten and
clocks differ.
"""

from collections import defaultdict

from django.utils import timezone

from canaries.deciding.decisions import (
    add_entries,
    block_agent,
    close_proposal,
    log_decision,
    mark_reverted,
    new_override,
    supersede,
)
from canaries.deciding.proposals import adopt_proposal
from canaries.deciding.safeguards import blacklisting_of, overrides_of, recorded_spelling, why_never
from canaries.models import Checkout, Decision, Modification, Proposal
from canaries.records import RevertRecord, RoutingRecord, SeenEntry
from canaries.watch.watching import start_canary
from evidence.agents import known_spelling
from evidence.ingest.batch import Batch
from evidence.models import Project
from evidence.wire.fields import as_datetime

BLACKLISTED = "The agent is blacklisted"


def store_routing(batch: Batch, record: RoutingRecord) -> None:
    Sighting(batch, record).store()


class Sighting:
    """One look at a checkout's routing file. `checkout` is as it was before, until all else is stored."""

    def __init__(self, batch: Batch, record: RoutingRecord) -> None:
        now = timezone.now()
        self.project, self.record, self.at = batch.project, record, min(as_datetime(record.at), now)
        place = {"project": batch.project, "machine": batch.machine, "path": record.checkout}
        self.checkout = Checkout.objects.filter(**place).first() or Checkout(**place, seen_at=self.at)
        # A later look at the checkout may have arrived while this one waited in an outbox.
        self.is_newest = record.is_fresh or not self.at < self.checkout.seen_at <= now
        self.entries = record.exclusions + record.adjustments  # in order of precedence
        self.owners = _owners(batch.project) if self.entries else {}

    def store(self) -> None:
        record, checkout = self.record, self.checkout
        # What CI has checked out, or another branch holds, may never be merged. It counts only for what was decided.
        for entry in self.entries:
            if (record.in_ci or entry.is_unmerged) and entry.id in self.owners:
                self._confirm(self.owners[entry.id], entry)
        if record.in_ci:
            return
        for agent, entries in self._standing().items():
            self._square(agent, entries)
        if not self.is_newest:
            return
        for proposal in record.proposals:
            if not proposal.is_unmerged:
                adopt_proposal(self.project, proposal.agent, proposal.reason)
        if not record.problem:
            checkout.entries, checkout.refused_commit = [entry.id for entry in self.entries], record.refused_commit
        checkout.seen_at, checkout.problem = self.at, record.problem
        checkout.routing_path, checkout.branch = record.path, record.branch
        checkout.save()

    def _standing(self) -> dict[str, list[SeenEntry]]:
        """The merged entries that have not been reverted, by agent, whatever spellings they use."""
        standing: dict[str, list[SeenEntry]] = defaultdict(list)
        for entry in self.entries:
            if entry.is_unmerged:
                continue
            owner = self.owners.get(entry.id) or self._imported_owner(entry)
            if owner is None or owner.status != Modification.Status.REVERTED:
                standing[known_spelling(owner.agent if owner else entry.agent, standing)].append(entry)
        return standing

    def _imported_owner(self, entry: SeenEntry) -> Modification | None:
        """An imported override that was reverted never told us its entry's id, but its commit is known."""
        imported = overrides_of(self.project, entry.agent).filter(origin=Modification.Origin.IMPORTED)
        for override in imported.filter(status=Modification.Status.REVERTED).exclude(commit_sha=""):
            if entry.commit.startswith(override.commit_sha):
                add_entries(override, [entry.id])
                return override
        return None

    def _square(self, agent: str, entries: list[SeenEntry]) -> None:
        first = entries[0]  # it shadows the agent's other entries
        override = self.owners.get(first.id)
        if override is None or not override.is_live:
            override = self._override_for(agent, first)
        if override is None:
            return
        # One revert must lift every entry that would have the same effect.
        add_entries(override, [entry.id for entry in entries if entry.action == override.kind])
        if override.is_live and self.is_newest and first.is_scoped not in (None, override.is_scoped):
            override.is_scoped = bool(first.is_scoped)
            override.save(update_fields=["is_scoped"])
        self._confirm(override, first)

    def _override_for(self, agent: str, entry: SeenEntry) -> Modification | None:
        """For an entry that is new, or is known and was superseded. None if it must give way to the live override."""
        if why_never(agent, entry.action):
            return None
        live = overrides_of(self.project, agent).live().first()
        if live is None:
            return self._adopt(entry)
        if (live.kind, live.change) == (entry.action, entry.change):
            return live
        if live.status == Modification.Status.PENDING or not self.is_newest:
            return None
        was_held_here = self.checkout.branch == self.record.branch and set(live.entry_ids) & set(self.checkout.entries)
        if entry.id in self.owners and not was_held_here:
            return None  # or two branches that differ would take turns
        why = f"The routing file of {self.checkout} has another override of {live.group_id}."
        supersede(live, f"No longer watched. {why}")
        log_decision(self.project, live.group_id, "superseded", "", why, live, self.at)
        return self._adopt(entry)

    def _adopt(self, entry: SeenEntry) -> Modification:
        agent = recorded_spelling(self.project, entry.agent)
        action, note, ending = "adopted", f"Found in the routing file of {self.checkout}", {}
        if blacklisting_of(self.project, agent).exists():
            action, note = "reverted", f"{note}. {BLACKLISTED}"
            ending = {"status": Modification.Status.REVERTED, "reverted_at": self.at, "revert_reason": BLACKLISTED}
        override = new_override(
            self.project,
            agent,
            kind=entry.action,
            change=entry.change,
            ts=self.at,
            target_file=self.record.path,
            evidence_summary=entry.reason,
            created_by=entry.by,
            entry={"agent": agent, "action": entry.action, "created": entry.created, **entry.change},
            **ending,
        )
        close_proposal(self.project, agent, Proposal.Status.WITHDRAWN, "")
        log_decision(self.project, agent, action, "", note, override, self.at)
        return override

    def _confirm(self, override: Modification, entry: SeenEntry) -> None:
        """The override has been seen in a file."""
        if override.status == Modification.Status.PENDING:
            override.status = Modification.Status.APPLIED
            override.target_file, override.commit_sha = self.record.path, entry.commit
            override.save()
            start_canary(override, max(self.at, override.ts))
        elif override.is_live and entry.commit and not override.commit_sha:
            override.commit_sha = entry.commit
            override.save(update_fields=["commit_sha"])
            override.canary_set.update(commit_sha=entry.commit)


def _owners(project: Project) -> dict[str, Modification]:
    """The override that each known entry stands for: a live one, else a reverted one, else the newest."""
    overrides = Modification.objects.filter(project=project).routing()
    ranked = sorted(overrides, key=lambda each: (each.is_live, each.status == Modification.Status.REVERTED, each.pk))
    return {entry: override for override in ranked for entry in override.entry_ids}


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
        mark_reverted(project, override, record.by, record.reason)
        if record.blacklist:
            block_agent(project, agent, record.by, record.reason, override)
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
