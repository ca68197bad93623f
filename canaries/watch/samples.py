"""A canary's samples: the sessions after its change, and why one is left out."""

from collections.abc import Sequence
from datetime import datetime
from itertools import starmap

from django.db.models import Q, QuerySet

from canaries.judge import Means, means
from canaries.judge.threshold import METRICS
from canaries.kinds import GUIDANCE, MODELS
from canaries.models import Canary, CanarySample
from canaries.watch.sessions import (
    Version,
    comparable_uses,
    counts_of,
    is_listed,
    setup_of,
    under_the_same_overrides,
    watched,
)
from evidence.models import Use


def take_samples(canary: Canary, now: datetime) -> datetime | None:
    """Samples the sessions that have changed or settled since it last did. Returns when the next one settles."""
    uses, outdated = _to_sample(canary)
    imported = canary.samples.filter(counts__isnull=True) if canary.imported_as else canary.samples.none()
    theirs = set(imported.values_list("session_id", flat=True))
    roles, room = canary.project.roles, canary.most_uses
    samples, settling = [], []
    for use in uses.iterator(200):
        is_new = use.key not in outdated  # a sample once taken stays
        if not room or (is_new and use.started_at > canary.deadline):
            break
        if use.key in theirs or not watched(use.tallies):
            continue
        if is_new and use.settles_at > now:
            settling.append(use)
            continue
        outdated.discard(use.key)
        samples.append(sample := _sample(canary, use, roles))
        if not sample.left_out:
            room -= 1
            canary.last_sample_at = max(sample.ts, canary.last_sample_at or sample.ts)
    else:
        canary.sampled_at, canary.changed_since = now, None
        canary.unsettled_since = settling[0].started_at if settling else None
    if outdated:  # their sessions are gone, or no longer fit
        canary.samples.filter(session_id__in=outdated).delete()
    key, columns = ["canary", "session_id"], ["ts", *METRICS, "counts", "setup", "left_out"]
    CanarySample.objects.bulk_create(samples, 200, update_conflicts=True, unique_fields=key, update_fields=columns)
    return min((use.settles_at for use in settling), default=None)


def _to_sample(canary: Canary) -> tuple[QuerySet[Use], set[str]]:
    """The sessions to look at, and the keys of the stored samples that may be out of date."""
    uses, stored = comparable_uses(canary), canary.samples.filter(counts__isnull=False)
    if canary.is_observed:
        uses = uses.filter(under_the_same_overrides(canary))
    start = canary.samples_from + datetime.resolution
    if canary.sampled_at:
        since = canary.changed_since or canary.last_day
        start = max(start, min(since, canary.unsettled_since or since))
        uses = uses.filter(Q(settles_at__gt=canary.sampled_at) | Q(started_at__gte=since))
        stored = stored.filter(ts__gte=since)
    outdated = set(stored.values_list("session_id", flat=True))
    return uses.filter(started_at__gte=start).order_by("started_at", "id"), outdated


def sample_means(samples: Sequence[CanarySample]) -> Means | None:
    """`fp_rate` is pooled, unless some sample kept no counts."""
    if all(sample.counts is not None for sample in samples):
        return means([sample.counts or {} for sample in samples])
    averages = []
    for name in METRICS:
        known = [getattr(sample, name) for sample in samples if getattr(sample, name) is not None]
        averages.append(round(sum(known) / len(known), 4) if known else 0.0)
    return Means(*averages)


def _sample(canary: Canary, use: Use, roles: dict[str, str]) -> CanarySample:
    counts = counts_of(canary, use.tallies)
    return CanarySample(
        canary=canary,
        session_id=use.key,
        ts=use.started_at,
        counts=counts,
        setup=setup_of(use),
        left_out=_why_left_out(canary, use, roles),
        **vars(means([counts])),
    )


def _why_left_out(canary: Canary, use: Use, roles: dict[str, str]) -> str:
    """Empty for a session that counts."""
    if not canary.is_statistical:
        return ""
    if canary.is_observed:
        is_watched_version = Version(**canary.change["after"]).ran_throughout(use.versions, canary.agent)
        return "" if is_watched_version else "the agent ran as another version"
    is_scoped = canary.modification is not None and canary.modification.is_scoped
    if canary.is_exclusion and use.tallies.get(canary.agent, {}).get("runs") and not is_scoped:
        return "the agent ran"
    in_force = use.excluded if canary.is_exclusion else use.adjusted
    if in_force is not None and not is_listed(roles, canary.agent, in_force):
        return "its checkout did not have the override"
    if canary.kind == GUIDANCE.name and use.tallies[canary.agent].get("unguided"):
        return "the guidance did not reach the agent"
    if "model" in canary.change and _ran_on_another_model(canary, use):
        return "the agent ran on another model"
    return ""


def _ran_on_another_model(canary: Canary, use: Use) -> bool:
    """A provider's id need not name the model. It counts against the change if it names another, or has not changed."""
    asked = canary.change["model"]
    others = [name for name in MODELS if name != asked]
    earlier = canary.baseline[-1]["versions"] if canary.baseline else {}
    former = Version.last_in(earlier, canary.agent).model
    for model, _ in starmap(Version.of, use.versions.get(canary.agent, ())):
        if model and asked not in model and (model == former or any(name in model for name in others)):
            return True
    return False
