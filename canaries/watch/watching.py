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
    """Marks what must be looked at again, since sessions that began from then on have changed. None means any."""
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
    _set_figures(canary, sampling, judgement)
    canary.next_check_at = _next_check(canary, sampling, now)
    status: str = judgement.status
    reason = judgement.reason
    if _has_expired_unused(canary, sampling, now):
        status, reason = Canary.Status.EXPIRED_UNUSED, _unused_reason(canary)
    canary.verdict_reason = " ".join([reason, *canary.notes])
    return status


def refresh_baseline(canary: Canary) -> None:
    if not canary.is_observed:
        canary.source = choose_source(canary)
    canary.baseline = baseline_of(canary)
    # An empty one is worked out again each time, so that the first later session settles the source.
    canary.baseline_is_current = bool(canary.baseline)
    before = baseline_means(canary.baseline, canary.rules)
    _set_means(canary, "baseline", before)
    window = canary.baseline[-canary.window_uses :]
    canary.baseline_window = f"{window[0]['at']}..{window[-1]['at']}" if before else ""


def _judge(canary: Canary, sampling: Sampling, *, out_of_time: bool) -> Judgement:
    counted, rules = sampling.counted, canary.rules
    if not canary.is_statistical:
        return judge_threshold(
            canary.baseline_means, sample_means(counted), len(counted), rules, out_of_time=out_of_time
        )
    after = [sample.counts or {} for sample in counted]
    if canary.is_exclusion:
        before = counts_of(canary.baseline or [])
        judgement = judge_statistical(canary.group_id, before, after, rules, out_of_time=out_of_time)
        # A canary that the first release started keeps its rule, which knew no cause.
        return judgement if canary.counts_faults else replace(judgement, cause=None, caveat="")
    peers = UnchangedPeers(canary)
    beside = [peers.keep(counts, setup) for counts, setup in zip(after, sampling.setups, strict=True)]
    judgement = judge_change(canary.group_id, peers.before(), beside, rules, out_of_time=out_of_time)
    # An observed change has no override that could be the cause.
    return replace(judgement, cause=None) if canary.is_observed else judgement


def _is_abandoned(canary: Canary, sampling: Sampling) -> bool:
    """Whether an observed version has gone out of use. Nobody would close its canary."""
    latest = sampling.samples[-max(canary.window_uses, canary.rules.min_baseline) :]
    return canary.is_observed and len(latest) >= canary.window_uses and all(sample.left_out for sample in latest)


def _drop_samples_after(canary: Canary, sampling: Sampling, uses: int) -> None:
    """An outcome rests on the samples up to the deciding one, however many had arrived when it was reached."""
    places = [place for place, sample in enumerate(sampling.samples) if not sample.left_out]
    if len(places) <= uses:
        return
    end = places[uses]
    canary.samples.filter(session_id__in=[sample.session_id for sample in sampling.samples[end:]]).delete()
    del sampling.samples[end:], sampling.models[uses:], sampling.setups[uses:]


def _set_figures(canary: Canary, sampling: Sampling, judgement: Judgement) -> None:
    counted = sampling.counted
    _set_means(canary, "avg", sample_means(counted))
    canary.uses_so_far, canary.sample_count = len(counted), len(sampling.samples)
    canary.uses_needed, canary.cause = judgement.uses_needed, judgement.cause or ""
    canary.notes = [judgement.caveat] if judgement.caveat else []
    canary.notes += _notes(canary, sampling)
    set_metrics(canary, judgement.metrics)


def _next_check(canary: Canary, sampling: Sampling, now: datetime) -> datetime:
    """When time alone can next change its status or give it a sample."""
    moments = [canary.deadline]
    if sampling.next_settles_at:
        moments.append(sampling.next_settles_at)
    if not sampling.counted and now < canary.window_expires_at:
        moments.append(canary.window_expires_at)
    return min(moments)


def _has_expired_unused(canary: Canary, sampling: Sampling, now: datetime) -> bool:
    """Its window is over with no sample that counts. It waits longer for a session that is still under way."""
    end = canary.deadline if sampling.next_settles_at else canary.window_expires_at
    return not sampling.counted and now >= end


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
