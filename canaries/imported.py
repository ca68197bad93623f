"""Stores the bash plugin's overrides, canaries and blacklist."""

from __future__ import annotations

from dataclasses import asdict, replace
from datetime import timedelta

from django.utils import timezone

from canaries.decisions import log_decision
from canaries.models import BlacklistEntry, Canary, CanarySample, Decision, Modification
from canaries.records import METRICS
from canaries.samples import sample_means
from evidence.agents import agent_key
from evidence.fields import Record, as_datetime
from evidence.journal import Journal
from evidence.models import Project

_OVERRIDE_STATUSES = {"reverted": Modification.Status.REVERTED, "proposed": Modification.Status.PROPOSED}


def store_imported_override(journal: Journal, record: Record) -> None:
    override = _override(journal, record) if record["modification"] else None
    for old in record["canaries"]:
        if not Canary.objects.filter(project=journal.project, imported_as=old["id"]).exists():
            canary = _canary(journal.project, record["agent"], override, old)
            journal.added.update(canary=1, sample=canary.sample_count)


def store_imported_blacklist(journal: Journal, record: Record) -> None:
    project, agent = journal.project, agent_key(record["agent"])
    if not Decision.objects.filter(project=project, agent__iexact=record["agent"], action="unblocked").exists():
        values = {"blacklisted_at": as_datetime(record["at"]), "reason": record["reason"]}
        journal.added["blacklist"] += BlacklistEntry.objects.get_or_create(
            project=project, pattern_key=agent, defaults=values
        )[1]


def _override(journal: Journal, record: Record) -> Modification:
    old, project = record["modification"], journal.project
    if stored := Modification.objects.filter(project=project, imported_as=old["id"]).first():
        return stored
    # Its earliest versions reverted the canary and left the modification as applied.
    lifted = any(canary["status"] == "reverted" for canary in record["canaries"])
    override = Modification(
        project=project,
        group_id=record["agent"],
        agent=agent_key(record["agent"]),
        ts=as_datetime(old["at"]),
        tier=old["tier"],
        mod_type=old["type"],
        target_file=old["file"],
        commit_sha=old["commit"],
        confidence=old["confidence"],
        evidence_summary=old["summary"],
        status=_OVERRIDE_STATUSES.get("reverted" if lifted else old["status"], Modification.Status.APPLIED),
        origin=Modification.Origin.IMPORTED,
        created_by="interspect",
        imported_as=old["id"],
    )
    override.reverted_at = override.ts if override.status == Modification.Status.REVERTED else None
    if override.is_live:
        _settle_rivals(override)
    override.save()
    log_decision(project, record["agent"], "imported", "", old["summary"], override)
    journal.added["modification"] += 1
    return override


def _settle_rivals(override: Modification) -> None:
    """An agent has one live override. The imported one replaces an older import, and our own adoption of its entry."""
    known = Modification.objects.filter(project=override.project, agent=override.agent).routing()
    rival = known.live().first()
    replaces = rival and (rival.origin == "adopted" or (rival.origin == "imported" and rival.ts <= override.ts))
    if rival and replaces:
        override.entry_ids = rival.entry_ids
        known.filter(pk=rival.pk).update(status=Modification.Status.SUPERSEDED)
        reason = "Superseded: an imported override of the same agent has taken its place."
        closing = {"verdict_reason": reason, "closed_at": timezone.now(), "next_check_at": None, "uses_needed": None}
        rival.canary_set.active().update(status="inconclusive", reported_status="inconclusive", **closing)
        rival.canary_set.open_alerts().update(acknowledged_at=timezone.now())
    elif rival or known.filter(reverted_at__gt=override.ts).exists():
        override.status = Modification.Status.SUPERSEDED


def _canary(project: Project, agent: str, override: Modification | None, old: Record) -> Canary:
    now, applied = timezone.now(), as_datetime(old["applied_at"])
    has_means = None not in old["baseline"].values()
    settings = (
        replace(project.confidence, canary_judge="threshold") if has_means or old["samples"] else project.confidence
    )
    expires = (
        as_datetime(old["expires_at"]) if old["expires_at"] else applied + timedelta(days=settings.canary_window_days)
    )
    samples = {
        item["session"]: CanarySample(
            session_id=item["session"], ts=as_datetime(item["at"]), **{m: item[m] for m in METRICS}
        )
        for item in old["samples"]
    }
    after = sample_means(list(samples.values()))
    status = _status(old["status"], override)
    is_active, is_dealt_with = status == Canary.Status.ACTIVE, override is not None and not override.is_live
    canary = Canary.objects.create(
        project=project,
        modification=override,
        group_id=agent,
        file=old["file"],
        commit_sha=old["commit"],
        applied_at=applied,
        samples_from=now if samples or has_means else applied,
        settings=asdict(settings),
        window_uses=old["window_uses"],
        window_expires_at=expires,
        status=status,
        verdict_reason=old["reason"],
        uses_so_far=len(samples),
        sample_count=len(samples),
        baseline=None if has_means else [],
        baseline_window=old["baseline_window"],
        next_check_at=now if is_active else None,
        closed_at=None if is_active else min(max((s.ts for s in samples.values()), default=expires), now),
        reported_status=status,
        acknowledged_at=now if status == Canary.Status.ALERT and is_dealt_with else None,
        imported_as=old["id"],
        **{f"baseline_{name}": old["baseline"][name] for name in METRICS},
        **{f"avg_{name}": getattr(after, name, None) for name in METRICS},
    )
    for sample in samples.values():
        sample.canary = canary
    CanarySample.objects.bulk_create(samples.values(), 200)
    return canary


def _status(old: str, override: Modification | None) -> str:
    """Only a routing override that still stands can be watched."""
    if old not in Canary.Status.values:
        return Canary.Status.INCONCLUSIVE
    if old == Canary.Status.ACTIVE and override and not override.is_live:
        return Canary.Status.REVERTED if override.reverted_at else Canary.Status.INCONCLUSIVE
    return old
