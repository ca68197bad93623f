"""Keeps an active canary's samples in step with the project's uses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from canaries.judge import EXTENSION, Means, means
from canaries.models import Canary, CanarySample
from canaries.records import METRICS
from canaries.watch.baselines import judge_counts
from evidence.agents import agent_key
from evidence.models import Use

AGENT_RAN = "the agent ran"
NO_OVERRIDE = "its checkout did not have the override"
_FIELDS = ("ts", *METRICS, "counts", "left_out")


@dataclass
class Sampling:
    samples: list[CanarySample]  # oldest first
    models: list[dict[str, str]]  # of the samples that count
    next_settles_at: datetime | None = None

    @property
    def counted(self) -> list[CanarySample]:
        return [sample for sample in self.samples if not sample.left_out]


def take_samples(canary: Canary, now: datetime) -> Sampling:
    """Stores and returns the samples, up to as many as the canary can use."""
    stored = {sample.session_id: sample for sample in canary.samples.order_by("ts", "id")}
    imported = [stored.pop(key) for key, sample in list(stored.items()) if sample.counts is None]
    sampling, changed = Sampling(imported, []), []
    room = canary.window_uses * (EXTENSION if canary.is_statistical else 1) - len(imported)
    until = max([canary.deadline, *(sample.ts for sample in stored.values())])  # a sample once taken stays
    uses = Use.objects.filter(project_id=canary.project_id, started_at__gt=canary.samples_from, started_at__lte=until)
    taken = {sample.session_id for sample in imported}
    for use in uses.order_by("started_at", "id").iterator(200):
        if len(sampling.models) >= room:
            break
        if use.key in taken:
            continue
        if use.settles_at > now and use.key not in stored:
            sampling.next_settles_at = min(use.settles_at, sampling.next_settles_at or use.settles_at)
            continue
        sample, old = _sample(canary, use), stored.pop(use.key, None)
        if old is None or any(getattr(old, name) != getattr(sample, name) for name in _FIELDS):
            changed.append(sample)
        sampling.samples.append(sample)
        sampling.models += [] if sample.left_out else [use.agent_models]
    canary.samples.filter(session_id__in=list(stored)).delete()
    CanarySample.objects.bulk_create(
        changed, 200, update_conflicts=True, unique_fields=["canary", "session_id"], update_fields=_FIELDS
    )
    return sampling


def sample_means(samples: Sequence[CanarySample]) -> Means | None:
    """`fp_rate` is pooled, unless some sample kept no counts."""
    if all(sample.counts is not None for sample in samples):
        return means([sample.counts or {} for sample in samples])
    known = [[value for sample in samples if (value := getattr(sample, name)) is not None] for name in METRICS]
    return Means(*(round(sum(values) / len(values), 4) if values else 0.0 for values in known))


def _sample(canary: Canary, use: Use) -> CanarySample:
    counts = judge_counts(use.tallies)
    own = asdict(means([counts]) or Means(0.0, 0.0, 0.0))
    return CanarySample(
        canary=canary, session_id=use.key, ts=use.started_at, counts=counts, left_out=_why_not(canary, use), **own
    )


def _why_not(canary: Canary, use: Use) -> str:
    if not canary.is_statistical:
        return ""
    agent = agent_key(canary.group_id)
    if use.tallies.get(agent, {}).get("runs"):
        return AGENT_RAN
    return NO_OVERRIDE if use.excluded is not None and agent not in use.excluded else ""
