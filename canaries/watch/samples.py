"""Keeps an active canary's samples in step with the project's sessions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import QuerySet

from canaries.judge import EXTENSION, Means, means
from canaries.kinds import GUIDANCE, MODELS
from canaries.models import Canary, CanarySample
from canaries.records import METRICS
from canaries.watch.peers import Setup
from canaries.watch.scope import comparable_uses, counts_for, is_listed, under_the_same_overrides
from canaries.watch.versions import Version, ran_as, versions_in
from evidence.models import Use
from evidence.totals.reviewers import Naming

AGENT_RAN = "the agent ran"
NO_OVERRIDE = "its checkout did not have the override"
OTHER_MODEL = "the agent ran on another model"
OTHER_VERSION = "the agent ran as another version"
_FIELDS = ("ts", *METRICS, "counts", "left_out")


@dataclass
class Sampling:
    samples: list[CanarySample]  # oldest first
    models: list[dict[str, str]]  # of the samples that count
    next_settles_at: datetime | None = None
    setups: list[Setup] = field(default_factory=list)  # of the samples that count

    @property
    def counted(self) -> list[CanarySample]:
        return [sample for sample in self.samples if not sample.left_out]


def take_samples(canary: Canary, now: datetime) -> Sampling:
    """Stores and returns the samples, up to as many as the canary can use."""
    imported, stored = {}, {}
    for sample in canary.samples.order_by("ts", "id"):
        if sample.counts is None:
            imported[sample.session_id] = sample
        else:
            stored[sample.session_id] = sample
    sampling, changed = Sampling(list(imported.values()), []), []
    room = canary.window_uses * (EXTENSION if canary.is_statistical else 1) - len(imported)
    naming = Naming.of(canary.project)
    until = max([canary.deadline, *(sample.ts for sample in stored.values())])  # a sample once taken stays
    for use in _uses_since(canary, until).iterator(200):
        if len(sampling.models) >= room:
            break
        if use.key in imported:
            continue
        old = stored.pop(use.key, None)
        if old is None and use.settles_at > now:
            sampling.next_settles_at = min(use.settles_at, sampling.next_settles_at or use.settles_at)
            continue
        sample = _sample(canary, use, naming)
        if old is None or any(getattr(old, name) != getattr(sample, name) for name in _FIELDS):
            changed.append(sample)
        sampling.samples.append(sample)
        if not sample.left_out:
            sampling.models.append(use.agent_models)
            sampling.setups.append(Setup(use.versions, use.adjusted))
    if stored:  # their sessions are gone, or no longer fit
        canary.samples.filter(session_id__in=list(stored)).delete()
    CanarySample.objects.bulk_create(
        changed, 200, update_conflicts=True, unique_fields=["canary", "session_id"], update_fields=_FIELDS
    )
    return sampling


def sample_means(samples: Sequence[CanarySample]) -> Means | None:
    """`fp_rate` is pooled, unless some sample kept no counts."""
    if all(sample.counts is not None for sample in samples):
        return means([sample.counts or {} for sample in samples])
    averages = []
    for name in METRICS:
        known = [getattr(sample, name) for sample in samples if getattr(sample, name) is not None]
        averages.append(round(sum(known) / len(known), 4) if known else 0.0)
    return Means(*averages)


def _uses_since(canary: Canary, until: datetime) -> QuerySet[Use]:
    uses = comparable_uses(canary).filter(started_at__gt=canary.samples_from, started_at__lte=until)
    if canary.is_observed:
        uses = uses.filter(under_the_same_overrides(canary))
    return uses.order_by("started_at", "id")


def _sample(canary: Canary, use: Use, naming: Naming) -> CanarySample:
    counts, why_not = counts_for(canary, use.tallies), _why_left_out(canary, use, naming)
    figures = vars(means([counts]))
    return CanarySample(
        canary=canary, session_id=use.key, ts=use.started_at, counts=counts, left_out=why_not, **figures
    )


def _why_left_out(canary: Canary, use: Use, naming: Naming) -> str:
    """Empty for a session that counts."""
    if not canary.is_statistical:
        return ""
    if canary.is_observed:
        return "" if ran_as(use.versions, canary.agent, Version(**canary.change["after"])) else OTHER_VERSION
    if canary.is_exclusion:
        is_scoped = canary.modification is not None and canary.modification.is_scoped
        if use.tallies.get(canary.agent, {}).get("runs") and not is_scoped:
            return AGENT_RAN
    in_force = use.excluded if canary.is_exclusion else use.adjusted
    if in_force is not None and not is_listed(naming, canary.agent, in_force):
        return NO_OVERRIDE
    # Hooks of the first release report exclusions alone, and apply no guidance. An import reports neither.
    if canary.kind == GUIDANCE.name and use.adjusted is None and use.excluded is not None:
        return NO_OVERRIDE
    return OTHER_MODEL if _ran_on_another_model(canary, use) else ""


def _ran_on_another_model(canary: Canary, use: Use) -> bool:
    """A provider's id need not name the model, so only one that names another counts against it."""
    if "model" not in canary.change:
        return False
    others = [name for name in MODELS if name != canary.change["model"]]
    return any(name in version.model for version in versions_in(use.versions, canary.agent) for name in others)
