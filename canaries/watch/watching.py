"""Starts a canary, and brings it up to date. Both run inside the project's lock."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

from django.db.models import Count

from canaries.judge import Judgement, judge_change, judge_statistical, judge_threshold
from canaries.models import Canary, CanarySample, Modification, VersionCheck
from canaries.watch.figures import set_means, set_metrics
from canaries.watch.forecast import plan
from canaries.watch.outcome import notes_on, subject_of
from canaries.watch.peers import Compared, like_with_like
from canaries.watch.samples import new_canary, refresh_baseline, sample_means, take_samples
from evidence.models import Project


def note_changed_uses(project: Project, since: datetime | None = None) -> None:
    """Marks what must be looked at again, since sessions that began from then on have changed. None means any."""
    Canary.objects.filter(project=project).make_due(since)
    check, is_new = VersionCheck.objects.get_or_create(project=project, defaults={"since": since})
    if not is_new and check.since is not None and (since is None or since < check.since):
        check.since = since
        check.save()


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
    if canary.baseline is not None and not (canary.baseline_is_current and canary.sampled_at):
        refresh_baseline(canary)
    if canary.runs_until and canary.baseline_means and not canary.planned_uses:
        plan(canary)
    settles_at = take_samples(canary, now)
    samples = list(canary.samples.filter(left_out="").order_by("ts", "id")[: canary.most_uses + 1])
    out_of_time, waits_until = now >= canary.deadline or _is_abandoned(canary), None
    if canary.is_statistical:
        compared = like_with_like(canary, samples, now)
        judgement, waits_until = _judge(canary, compared, out_of_time), compared.waits_until
    else:
        window = samples[: canary.window_uses]
        before, after = canary.baseline_means, sample_means(window)
        judgement = judge_threshold(before, after, len(window), canary.rules, out_of_time=out_of_time)
    _set_figures(canary, samples, judgement)

    # With no sample that counts, it ends with its window. It waits longer for a session that is still under way.
    ends_at = canary.deadline if samples or settles_at else canary.window_expires_at
    canary.next_check_at = min(filter(None, (ends_at, settles_at, waits_until)))
    status: str = judgement.status
    reason = judgement.reason
    if not samples and now >= ends_at:
        status, days = Canary.Status.EXPIRED_UNUSED, (canary.window_expires_at - canary.applied_at).days
        reason = f"No session counted within {days} days of {subject_of(canary)}, so nothing is known of its effect."
    canary.verdict_reason = " ".join([reason, *canary.notes])
    return status


def _judge(canary: Canary, compared: Compared, out_of_time: bool) -> Judgement:
    # While readings may yet arrive, the last sample must not end it undecided.
    after = compared.after[: canary.most_uses - 1] if compared.waits_until and not out_of_time else compared.after
    judge = judge_statistical if canary.is_exclusion else judge_change
    judgement = judge(canary.group_id, compared.before, after, canary.rules, out_of_time=out_of_time)
    if not canary.counts_faults:  # a canary that the first release started keeps its rule, which knew no cause
        return replace(judgement, cause=None, caveat="")
    cause = None if canary.is_observed else judgement.cause
    return replace(judgement, cause=cause, caveat=f"{judgement.caveat} {compared.note}".strip())


def _is_abandoned(canary: Canary) -> bool:
    """Whether an observed version has gone out of use. Nobody would close its canary."""
    if not canary.is_observed:
        return False
    later = canary.samples.filter(ts__gt=canary.last_sample_at or canary.samples_from)
    enough = max(canary.window_uses, canary.rules.min_baseline)
    return later[:enough].count() == enough


def _set_figures(canary: Canary, samples: list[CanarySample], judgement: Judgement) -> None:
    """An outcome rests on the samples up to the deciding one, however many had arrived when it was reached."""
    counted, later = samples[: judgement.uses], samples[judgement.uses :]
    if later and judgement.status != "active":
        canary.samples.filter(ts__gte=later[0].ts).exclude(pk__in=[sample.pk for sample in counted]).delete()
    reasons = Counter(dict(canary.samples.values_list("left_out").annotate(Count("id")).order_by("left_out")))
    canary.uses_so_far, canary.sample_count = len(counted), reasons.total()
    del reasons[""]
    canary.uses_needed, canary.cause = judgement.uses_needed, judgement.cause or ""
    canary.notes = [*filter(None, [judgement.caveat]), *notes_on(canary, counted, reasons)]
    set_means(canary, "avg", sample_means(counted))
    set_metrics(canary, judgement.metrics)
