"""Starts a canary, and brings it up to date. Both run inside the project's lock."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from django.db.models import Count, Q
from django.utils import timezone

from canaries.judge import Judgement, judge_change, judge_statistical, judge_threshold
from canaries.models import Canary, CanarySample, Modification, VersionCheck
from canaries.watch.baseline import refresh_baseline
from canaries.watch.comparison import Compared, like_with_like
from canaries.watch.forecast import plan
from canaries.watch.outcome import subject_of
from canaries.watch.samples import sample_means, take_samples
from evidence.models import Project
from signals.base.text import counted

# A model counts as a reviewer's usual one from this share of its sessions on.
USUAL_SHARE = 0.5
SERIES = ("before_values", "after_values", "peers_before_values", "peers_after_values")


def note_changed_uses(project: Project, since: datetime | None = None) -> None:
    """Marks what must be looked at again, since sessions that began from then on have changed. None means any."""
    Canary.objects.filter(project=project).make_due(since)
    check, is_new = VersionCheck.objects.get_or_create(project=project, defaults={"since": since})
    if not is_new and check.since is not None and (since is None or since < check.since):
        check.since = since
        check.save()


def start_canary(override: Modification, in_force_since: datetime) -> None:
    now = timezone.now()
    canary = Canary.starting(override.project, override.group_id, min(in_force_since, now), override.kind)
    canary.modification, canary.change = override, override.change
    canary.file, canary.commit_sha = override.target_file, override.commit_sha
    canary.save()
    # Its outcome is left to `evaluation`, which also announces it.
    if refresh_canary(canary, now) != Canary.Status.ACTIVE:
        canary.next_check_at = now
    canary.save()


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
    seen, later = samples[: judgement.uses], samples[judgement.uses :]
    if later and judgement.status != "active":
        canary.samples.filter(ts__gte=later[0].ts).exclude(pk__in=[sample.pk for sample in seen]).delete()
    reasons = Counter(dict(canary.samples.values_list("left_out").annotate(Count("id")).order_by("left_out")))
    canary.uses_so_far, canary.sample_count = len(seen), reasons.total()
    del reasons[""]
    canary.uses_needed, canary.cause = judgement.uses_needed, judgement.cause or ""
    canary.notes = [*filter(None, [judgement.caveat]), *_notes(canary, seen, reasons)]
    canary.set_means("avg", sample_means(seen))
    # Each session's values are kept apart, so that lists of canaries need not load them.
    canary.metrics, canary.series = [dict(vars(metric)) for metric in judgement.metrics], {}
    for figures in canary.metrics:
        canary.series[figures["name"]] = {name: figures.pop(name) for name in SERIES}


def _notes(canary: Canary, samples: Sequence[CanarySample], left_out: Counter[str]) -> list[str]:
    """`samples` are those that count, and `left_out` has the reasons of the others."""
    notes = []
    if canary.is_exclusion:  # beside a changed reviewer, peers that changed as well are left out
        others = Canary.objects.filter(project_id=canary.project_id).exclude(group_id__iexact=canary.group_id)
        others = others.filter(Q(closed_at=None) | Q(closed_at__gt=canary.applied_at), applied_at__lte=canary.deadline)
        if names := ", ".join(sorted(set(others.values_list("group_id", flat=True)))):
            notes.append(f"It overlaps the canary of {names}, so what it sees may come from that change.")
        before = [use["models"] for use in (canary.baseline or [])[-canary.window_uses :]]
        if changes := _model_changes(before, [sample.setup.get("models", {}) for sample in samples]):
            notes.append(f"The reviewers' model changed ({changes}), which may itself change what they find.")
    if canary.source == "ci":
        notes.append("It compares only sessions that ran in CI.")
    if left_out:
        why = "; ".join(f"{count} because {reason}" for reason, count in left_out.most_common())
        notes.append(f"{counted(left_out.total(), 'sample')} left out: {why}.")
    return notes


def _model_changes(before: Sequence[Mapping[str, str]], after: Sequence[Mapping[str, str]]) -> str:
    """Each item says which model each agent ran on in one session."""
    since, changes = _models(after), set()
    for agent, earlier in _models(before).items():
        for model, count in since[agent].items():
            share_before, share_after = earlier[model] / earlier.total(), count / since[agent].total()
            if share_before < USUAL_SHARE and share_after - share_before >= USUAL_SHARE / 2:
                changes.add(f"{earlier.most_common(1)[0][0]} to {model}")
    return "; ".join(sorted(changes))


def _models(uses: Sequence[Mapping[str, str]]) -> dict[str, Counter[str]]:
    models: dict[str, Counter[str]] = defaultdict(Counter)
    for use in uses:
        for agent, model in use.items():
            models[agent][model] += 1
    return models
