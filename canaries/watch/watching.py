"""Starts a canary, and brings it up to date. Both run inside the project's lock."""

from __future__ import annotations

from dataclasses import asdict, replace
from datetime import datetime, timedelta

from django.db.models import Q

from canaries.judge import Judgement, Means, judge_change, judge_statistical, judge_threshold
from canaries.kinds import EXCLUDE
from canaries.models import Canary, Modification, VersionCheck
from canaries.records import METRICS
from canaries.watch import notes
from canaries.watch.baselines import baseline_means, baseline_of, counts_of
from canaries.watch.figures import SERIES, set_metrics
from canaries.watch.peers import UnchangedPeers
from canaries.watch.samples import Sampling, sample_means, take_samples
from canaries.watch.scope import choose_source
from canaries.watch.wording import subject_of
from evidence.models import Project

__all__ = ["SERIES", "new_canary", "note_changed_uses", "refresh_baseline", "refresh_canary", "start_canary"]


def note_changed_uses(project: Project, since: datetime | None = None) -> None:
    """Uses that began from then on have changed; None is any. What follows from that is left to `evaluation`."""
    Canary.objects.filter(project=project).make_due(since)
    check, is_new = VersionCheck.objects.get_or_create(project=project, defaults={"since": since})
    if not is_new and check.since is not None and (since is None or since < check.since):
        check.since = since
        check.save()


def new_canary(project: Project, agent: str, at: datetime, kind: str = EXCLUDE.name) -> Canary:
    """Not saved, and with no baseline yet."""
    confidence = project.confidence
    return Canary(
        project=project,
        group_id=agent,
        kind=kind,
        counts_faults=True,
        applied_at=at,
        samples_from=at,
        settings=asdict(confidence),
        window_uses=confidence.canary_window_uses,
        window_expires_at=at + timedelta(days=confidence.canary_window_days),
        baseline=[],
    )


def start_canary(project: Project, override: Modification, at: datetime, now: datetime) -> Canary:
    canary = new_canary(project, override.group_id, at, override.kind)
    canary.modification, canary.change = override, override.change
    canary.file, canary.commit_sha = override.target_file, override.commit_sha
    canary.save()
    # Its outcome is left to `evaluation`, which also announces it.
    if refresh_canary(canary, now) != Canary.Status.ACTIVE:
        canary.next_check_at = now
    canary.save()
    return canary


def refresh_canary(canary: Canary, now: datetime) -> str:
    """Recompute its baseline, samples and figures, and return the status that they call for. The caller saves."""
    if canary.baseline is not None and not canary.baseline_is_current:
        refresh_baseline(canary)
    sampling = take_samples(canary, now)
    judgement = _judge(canary, sampling, out_of_time=now >= canary.deadline or _is_abandoned(canary, sampling))
    if judgement.status != "active":
        _drop_samples_after(canary, sampling, judgement.uses)
    _set_means(canary, "avg", sample_means(sampling.counted))
    canary.uses_so_far, canary.sample_count = len(sampling.counted), len(sampling.samples)
    canary.uses_needed = judgement.uses_needed
    canary.next_check_at = min(canary.deadline, sampling.next_settles_at or canary.deadline)
    canary.notes = [judgement.caveat] if judgement.caveat else []
    canary.notes += _notes(canary, sampling)
    canary.cause = judgement.cause or ""
    set_metrics(canary, judgement.metrics)
    unused = not sampling.counted and now >= (canary.deadline if sampling.next_settles_at else canary.window_expires_at)
    if not sampling.counted and now < canary.window_expires_at:
        canary.next_check_at = min(canary.next_check_at, canary.window_expires_at)
    reason = _unused_reason(canary) if unused else judgement.reason
    canary.verdict_reason = " ".join([reason, *canary.notes])
    return Canary.Status.EXPIRED_UNUSED if unused else judgement.status


def refresh_baseline(canary: Canary) -> None:
    if not canary.is_observed:
        canary.source = choose_source(canary)
    canary.baseline = baseline_of(canary)
    # With no earlier session, the first later one settles the source.
    canary.baseline_is_current = bool(canary.baseline)
    before = baseline_means(canary.baseline, canary.rules)
    _set_means(canary, "baseline", before)
    window = canary.baseline[-canary.window_uses :]
    canary.baseline_window = f"{window[0]['at']}..{window[-1]['at']}" if before else ""


def _judge(canary: Canary, sampling: Sampling, *, out_of_time: bool) -> Judgement:
    counted, rules = sampling.counted, canary.rules
    if not canary.is_statistical:
        means = canary.baseline_means, sample_means(counted)
        return replace(judge_threshold(*means, len(counted), rules, out_of_time=out_of_time), uses=len(counted))
    after = [sample.counts or {} for sample in counted]
    if not canary.is_exclusion:
        peers = UnchangedPeers(canary)
        beside = [peers.keep(counts, setup) for counts, setup in zip(after, sampling.setups, strict=True)]
        judgement = judge_change(canary.group_id, peers.before(), beside, rules, out_of_time=out_of_time)
        return replace(judgement, cause=None) if canary.is_observed else judgement
    before = counts_of(canary.baseline or [])
    judgement = judge_statistical(canary.group_id, before, after, rules, out_of_time=out_of_time)
    return judgement if canary.counts_faults else replace(judgement, cause=None, caveat="")


def _is_abandoned(canary: Canary, sampling: Sampling) -> bool:
    """Whether an observed version has gone out of use. Nobody would close its canary."""
    latest = sampling.samples[-max(canary.window_uses, canary.rules.min_baseline) :]
    return canary.is_observed and len(latest) >= canary.window_uses and all(sample.left_out for sample in latest)


def _drop_samples_after(canary: Canary, sampling: Sampling, uses: int) -> None:
    """An outcome rests on the samples up to the deciding one, however many had arrived when it was reached."""
    if later := sampling.counted[uses:]:
        end = next(index for index, sample in enumerate(sampling.samples) if sample is later[0])
        canary.samples.filter(session_id__in=[sample.session_id for sample in sampling.samples[end:]]).delete()
        sampling.samples, sampling.models = sampling.samples[:end], sampling.models[:uses]


def _set_means(canary: Canary, prefix: str, means: Means | None) -> None:
    for name in METRICS:
        setattr(canary, f"{prefix}_{name}", round(getattr(means, name), 4) if means else None)


def _notes(canary: Canary, sampling: Sampling) -> list[str]:
    own = notes.source_note(canary.source) + notes.left_out_note(sample.left_out for sample in sampling.samples)
    if not canary.is_exclusion:
        return own  # peers that changed as well are left out, so they need no note
    others = Canary.objects.filter(project_id=canary.project_id).exclude(group_id__iexact=canary.group_id)
    overlapping = others.filter(Q(closed_at=None) | Q(closed_at__gt=canary.applied_at), applied_at__lte=canary.deadline)
    earlier_models = [use["models"] for use in (canary.baseline or [])[-canary.window_uses :]]
    return [
        *notes.overlap_note(overlapping.values_list("group_id", flat=True)),
        *notes.model_note(earlier_models, sampling.models),
        *own,
    ]


def _unused_reason(canary: Canary) -> str:
    days = (canary.window_expires_at - canary.applied_at).days
    return f"No session counted within {days} days of {subject_of(canary)}, so nothing is known of its effect."
