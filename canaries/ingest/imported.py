"""Stores the bash plugin's overrides, canaries and blacklist."""

from dataclasses import asdict, replace
from datetime import timedelta

from django.utils import timezone

from canaries.deciding.decisions import log_decision, mark_reverted, supersede
from canaries.judge.threshold import METRICS
from canaries.models import BlacklistEntry, Canary, CanarySample, Decision, Modification
from canaries.records import ImportedBlacklistRecord, ImportedOverrideRecord, OldCanary, OldModification
from canaries.watch.samples import sample_means
from evidence.agents import agent_key
from evidence.ingest.batch import Batch
from evidence.models import Project
from evidence.wire.fields import as_datetime

PLUGIN = "interspect"
UNWATCHED = "No longer watched: what interspect changed is not an exclusion that still stands."
_OVERRIDE_STATUSES = {"reverted": Modification.Status.REVERTED, "proposed": Modification.Status.PROPOSED}


def store_imported_override(batch: Batch, record: ImportedOverrideRecord) -> None:
    override = _override(batch, record, record.modification) if record.modification else None
    for old in record.canaries:
        known = Canary.objects.filter(project=batch.project, imported_as=old.id)
        if (canary := known.first()) is None:
            canary = _canary(batch.project, record.agent, override, old)
            batch.added.update(canary=1, sample=_add_samples(canary, old))
        elif canary.status == Canary.Status.ACTIVE and not canary.is_statistical:
            batch.added["sample"] += _add_samples(canary, old)
            known.update(next_check_at=timezone.now())


def store_imported_blacklist(batch: Batch, record: ImportedBlacklistRecord) -> None:
    project, agent = batch.project, agent_key(record.agent)
    if not Decision.objects.filter(project=project, agent__iexact=record.agent, action="unblocked").exists():
        values = {"blacklisted_at": as_datetime(record.at), "reason": record.reason}
        _, is_new = BlacklistEntry.objects.get_or_create(project=project, pattern_key=agent, defaults=values)
        batch.added["blacklist"] += is_new


def _override(batch: Batch, record: ImportedOverrideRecord, old: OldModification) -> Modification:
    project, override = batch.project, _as_described(batch.project, record, old)
    stored = Modification.objects.filter(project=project, imported_as=override.imported_as).first()
    if stored is None:
        stored = _merge_with_adopted(override, has_canary=bool(record.canaries)) or _save_beside_rivals(override)
        log_decision(project, record.agent, "imported", "", override.evidence_summary, stored)
        batch.added["modification"] += 1
    if override.reverted_at and stored.is_live:
        mark_reverted(project, stored, PLUGIN, "")
    return stored


def _as_described(project: Project, record: ImportedOverrideRecord, old: OldModification) -> Modification:
    # Its earliest versions reverted the canary and left the modification as applied.
    lifted = any(canary.status == "reverted" for canary in record.canaries)
    status = _OVERRIDE_STATUSES.get("reverted" if lifted else old.status, Modification.Status.APPLIED)
    return Modification(
        project=project,
        group_id=record.agent,
        agent=agent_key(record.agent),
        ts=as_datetime(old.at),
        tier=old.tier,
        mod_type=old.type,
        target_file=old.file,
        commit_sha=old.commit,
        confidence=old.confidence,
        evidence_summary=old.summary,
        status=status,
        origin=Modification.Origin.IMPORTED,
        created_by=PLUGIN,
        reverted_at=as_datetime(old.at) if status == Modification.Status.REVERTED else None,
        imported_as=old.id,
    )


def _merge_with_adopted(override: Modification, *, has_canary: bool) -> Modification | None:
    """Where its entry in the routing file was seen first. The plugin's canary replaces one that has no outcome yet."""
    adopted = Modification.objects.filter(
        project=override.project, agent=override.agent, mod_type=override.mod_type, origin=Modification.Origin.ADOPTED
    ).exclusions()
    twin = next((row for row in adopted.order_by("id") if _is_twin(row, override)), None)
    if twin:
        for name in ("ts", "tier", "confidence", "origin", "created_by", "imported_as"):
            setattr(twin, name, getattr(override, name))
        twin.commit_sha = override.commit_sha or twin.commit_sha
        twin.evidence_summary = override.evidence_summary or twin.evidence_summary
        twin.save()
        if has_canary:
            twin.canary_set.active().delete()
    return twin


def _is_twin(adopted: Modification, override: Modification) -> bool:
    if override.commit_sha and adopted.commit_sha.startswith(override.commit_sha):
        return True
    return override.is_live and (adopted.reverted_at is None or adopted.reverted_at > override.ts)


def _save_beside_rivals(override: Modification) -> Modification:
    """An agent has one live override. An imported one replaces an older import, and gives way to any other."""
    known = Modification.objects.filter(project=override.project, agent=override.agent).routing()
    rival = known.live().first()
    is_newer = rival and rival.origin == Modification.Origin.IMPORTED and rival.ts <= override.ts
    was_lifted = override.mod_type == "routing" and override.reverted_at and rival and not rival.entry_ids
    if rival and is_newer and (override.is_live or was_lifted):
        override.entry_ids = rival.entry_ids
        supersede(rival, UNWATCHED)
    elif override.is_live and (rival or known.filter(reverted_at__gt=override.ts).exists()):
        override.status = Modification.Status.SUPERSEDED
    override.save()
    return override


def _canary(project: Project, agent: str, override: Modification | None, old: OldCanary) -> Canary:
    now, applied = timezone.now(), as_datetime(old.applied_at)
    has_means, samples = None not in dict(old.baseline).values(), _samples(old)
    settings = replace(project.confidence, canary_judge="threshold") if has_means or samples else project.confidence
    window = timedelta(days=settings.canary_window_days)
    expires = as_datetime(old.expires_at) if old.expires_at else applied + window
    after, status = sample_means(samples), _status(old.status, override)
    is_active, is_dealt_with = status == Canary.Status.ACTIVE, override is not None and not override.is_live
    return Canary.objects.create(
        project=project,
        modification=override,
        group_id=agent,
        file=old.file,
        commit_sha=old.commit,
        applied_at=applied,
        samples_from=now if samples or has_means else applied,
        settings=asdict(settings),
        window_uses=old.window_uses,
        window_expires_at=expires,
        status=status,
        verdict_reason=old.reason or (UNWATCHED if status == Canary.Status.INCONCLUSIVE else ""),
        uses_so_far=len(samples),
        sample_count=len(samples),
        baseline=None if has_means else [],
        baseline_window=old.baseline_window,
        next_check_at=now if is_active else None,
        closed_at=None if is_active else min(max((sample.ts for sample in samples), default=expires), now),
        reported_status=status,
        acknowledged_at=now if status == Canary.Status.ALERT and is_dealt_with else None,
        imported_as=old.id,
        **{f"baseline_{name}": getattr(old.baseline, name) for name in METRICS},
        **{f"avg_{name}": getattr(after, name, None) for name in METRICS},
    )


def _samples(old: OldCanary, canary: Canary | None = None) -> list[CanarySample]:
    """One for each session: its last."""
    samples = {}
    for item in old.samples:
        figures = item.model_dump(include=set(METRICS))
        samples[item.session] = CanarySample(canary=canary, session_id=item.session, ts=as_datetime(item.at), **figures)
    return list(samples.values())


def _add_samples(canary: Canary, old: OldCanary) -> int:
    taken = canary.samples.count()
    CanarySample.objects.bulk_create(_samples(old, canary), 200, ignore_conflicts=True)
    return canary.samples.count() - taken


def _status(old: str, override: Modification | None) -> str:
    """Only a routing override that still stands can be watched."""
    if old not in Canary.Status.values:
        return Canary.Status.INCONCLUSIVE
    if old == Canary.Status.ACTIVE and override and not override.is_live:
        return Canary.Status.REVERTED if override.reverted_at else Canary.Status.INCONCLUSIVE
    return old
