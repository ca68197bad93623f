"""Squares the overrides with what a checkout's routing file was seen to hold."""

from __future__ import annotations

from datetime import datetime

from django.utils import timezone

from canaries.deciding.decisions import close_proposal, log_decision
from canaries.deciding.proposals import adopt_proposal
from canaries.models import Checkout, Modification, Proposal
from canaries.watch.watching import start_canary
from evidence.agents import agent_key
from evidence.ingest.journal import Journal
from evidence.models import Project
from evidence.wire.fields import Record, as_datetime


def store_routing(journal: Journal, record: Record) -> None:
    project, at = journal.project, min(as_datetime(record["at"]), timezone.now())
    checkout, _ = Checkout.objects.get_or_create(
        project=project, machine=journal.machine, path=record["checkout"], defaults={"seen_at": at}
    )
    if at < checkout.seen_at:
        return
    for entry in record["exclusions"]:
        _square(project, checkout, record, entry, at)
    for entry in record["proposals"]:
        adopt_proposal(project, entry["agent"], entry["reason"])
    if not record["problem"]:
        checkout.entries = [entry["id"] for entry in record["exclusions"]]
    checkout.seen_at, checkout.problem = at, record["problem"]
    checkout.routing_path, checkout.branch = record["path"], record["branch"]
    checkout.save()


def _square(project: Project, checkout: Checkout, record: Record, entry: Record, at: datetime) -> None:
    known = list(Modification.objects.filter(project=project, agent=agent_key(entry["agent"])).routing().order_by("id"))
    live = next((override for override in known if override.is_live), None)
    if live is None or entry["id"] not in live.entry_ids:
        reverted = [override for override in known if override.reverted_at and _stood_for(entry, override)]
        if reverted and _lingers(entry, reverted, checkout):
            _add_entry_id(reverted[-1], entry)
            return
    if live is None:
        live = _adopt(project, entry, checkout, at)
    _add_entry_id(live, entry)
    if live.status == Modification.Status.PENDING:
        live.status, live.target_file, live.commit_sha = Modification.Status.APPLIED, record["path"], entry["commit"]
        live.save()
        start_canary(project, live, max(at, live.ts), timezone.now())
    elif entry["commit"] and not live.commit_sha:
        live.commit_sha = entry["commit"]
        live.save(update_fields=["commit_sha"])
        live.canary_set.update(commit_sha=entry["commit"])


def _stood_for(entry: Record, override: Modification) -> bool:
    """An imported override that was reverted never told us its entry's id, but its commit is known."""
    return entry["id"] in override.entry_ids or _same_commit(entry, override)


def _same_commit(entry: Record, override: Modification) -> bool:
    return bool(override.commit_sha) and entry["commit"].startswith(override.commit_sha)


def _lingers(entry: Record, reverted: list[Modification], checkout: Checkout) -> bool:
    """It was added anew only if it came into this file after the revert."""
    if entry["id"] in checkout.entries or any(_same_commit(entry, override) for override in reverted):
        return True
    reverted_at = max(override.reverted_at.timestamp() for override in reverted if override.reverted_at)
    return bool(entry["since"] < (int(reverted_at) if entry["commit"] else reverted_at))  # git keeps whole seconds


def _add_entry_id(override: Modification, entry: Record) -> None:
    if entry["id"] not in override.entry_ids:
        override.entry_ids.append(entry["id"])
        override.save(update_fields=["entry_ids"])


def _adopt(project: Project, entry: Record, checkout: Checkout, at: datetime) -> Modification:
    override = Modification.objects.create(
        project=project,
        group_id=entry["agent"],
        agent=agent_key(entry["agent"]),
        ts=at,
        evidence_summary=entry["reason"],
        status=Modification.Status.PENDING,
        origin=Modification.Origin.ADOPTED,
        created_by=entry["by"],
    )
    close_proposal(project, entry["agent"], Proposal.Status.WITHDRAWN, "")
    log_decision(project, entry["agent"], "adopted", "", f"Found in the routing file of {checkout}", override, at)
    return override
