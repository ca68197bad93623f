"""A canary's sessions, in the shape that the judge reads: its baseline before the change, and its samples after."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import Q, QuerySet

from canaries.judge import HISTORY_USES, Means, means
from canaries.kinds import GUIDANCE, MODELS
from canaries.models import Canary, CanarySample, Modification
from canaries.models.canary import LONGEST_WATCH
from canaries.records import METRICS
from canaries.watch.figures import set_means
from canaries.watch.scope import (
    choose_source,
    comparable_uses,
    counts_for,
    is_listed,
    setup_of,
    under_the_same_overrides,
    watched,
)
from canaries.watch.versions import Version, ran_as, versions_in
from evidence.confidence import Confidence
from evidence.ingest.batch import tallies_before
from evidence.models import Project, Use
from evidence.wire.fields import Record, as_datetime
from signals.base.text import parse_utc

# A reviewer's earlier version is looked for in this many times the sessions of a baseline.
SEARCH_DEPTH = 3
MAX_SEARCH_DEPTH = 10
AGENT_RAN = "the agent ran"
NO_OVERRIDE = "its checkout did not have the override"
NO_GUIDANCE = "the guidance did not reach the agent"
OTHER_MODEL = "the agent ran on another model"
OTHER_VERSION = "the agent ran as another version"
_FIELDS = ("ts", *METRICS, "counts", "setup", "left_out")


def history_length(settings: Confidence) -> int:
    return max(HISTORY_USES, settings.canary_window_uses, settings.canary_min_baseline)


def new_canary(project: Project, agent: str, at: datetime, kind: str) -> Canary:
    """Not saved, and with no baseline yet."""
    confidence = project.confidence
    canary = Canary(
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
    canary.runs_until = at + LONGEST_WATCH if canary.is_statistical else None
    return canary


def refresh_baseline(canary: Canary) -> None:
    if not canary.is_observed and (source := choose_source(canary)) != canary.source:
        canary.source, canary.sampled_at = source, None
    uses = _before_an_exclusion(canary) if canary.is_exclusion else _before_a_change(canary)
    canary.baseline = [_entry(canary, use) for use in reversed(uses)]
    # An empty one is worked out again each time, so that the first later session settles the source.
    canary.baseline_is_current = bool(uses)
    window = canary.baseline[-canary.window_uses :] if len(uses) >= canary.rules.min_baseline else []
    set_means(canary, "baseline", means([use["counts"] for use in window]))
    canary.baseline_window = f"{window[0]['at']}..{window[-1]['at']}" if window else ""


def _before_an_exclusion(canary: Canary) -> list[Use]:
    length = history_length(canary.confidence)
    uses = list(islice(_without_the_override(canary), length))
    if len(uses) >= canary.rules.min_baseline:
        return uses
    # Sessions in which the agent was only adjusted will do: it did at least review.
    return list(islice(_without_the_override(canary, exclusions_only=True), length))


def _before_a_change(canary: Canary) -> list[Use]:
    """Those of the version that the change replaced. An override makes do with any version, if that has too few."""
    agent, length = canary.agent, history_length(canary.confidence)
    replaced = Version(**canary.change["before"]) if canary.is_observed else None
    of_any_version, of_that_version = [], []
    for use in islice(_without_the_override(canary), SEARCH_DEPTH * length):
        if canary.is_observed and use.started_at == canary.applied_at:
            continue  # the session that showed the change
        replaced = replaced or versions_in(use.versions, agent)[-1]
        of_any_version.append(use)
        if ran_as(use.versions, agent, replaced):
            of_that_version.append(use)
        if len(of_that_version) == length:
            break
    if canary.is_observed or len(of_that_version) >= canary.rules.min_baseline:
        return of_that_version
    return of_any_version[:length]


def _without_the_override(canary: Canary, *, exclusions_only: bool = False) -> Iterator[Use]:
    """The earlier sessions in which no override of the agent was in force, newest first."""
    agent, roles, written_at = canary.agent, canary.project.roles, _written_at(canary)
    alike = under_the_same_overrides(canary, exclusions_only=exclusions_only)
    uses = comparable_uses(canary).filter(alike, started_at__lte=canary.applied_at).order_by("-started_at", "-id")
    for use in uses[: MAX_SEARCH_DEPTH * history_length(canary.confidence)].iterator(100):
        entries = list(use.excluded or ())
        if not exclusions_only:
            entries += use.adjusted or ()
        if not watched(use.tallies) or (not canary.is_observed and is_listed(roles, agent, entries)):
            continue
        # An adopted entry may have held ever since it was written, up to the latest session that shows otherwise.
        shows_nothing = use.excluded is None and agent not in use.tallies
        if written_at and use.started_at >= written_at and shows_nothing:
            continue
        written_at = None
        yield use


def _written_at(canary: Canary) -> datetime | None:
    override = canary.modification
    if override is None or override.origin != Modification.Origin.ADOPTED:
        return None
    written = parse_utc(override.entry.get("created"))
    return None if written is None else as_datetime(written)


def _entry(canary: Canary, use: Use) -> Record:
    tallies, moment = use.tallies, canary.applied_at
    if use.last_run_at > moment:
        tallies = tallies_before(use, moment)
    return {"session": use.key, "at": use.started_at.isoformat(), "counts": counts_for(canary, tallies)} | setup_of(use)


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
    CanarySample.objects.bulk_create(
        samples, 200, update_conflicts=True, unique_fields=["canary", "session_id"], update_fields=_FIELDS
    )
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
    counts = counts_for(canary, use.tallies)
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
        return "" if ran_as(use.versions, canary.agent, Version(**canary.change["after"])) else OTHER_VERSION
    if canary.is_exclusion:
        is_scoped = canary.modification is not None and canary.modification.is_scoped
        if use.tallies.get(canary.agent, {}).get("runs") and not is_scoped:
            return AGENT_RAN
    in_force = use.excluded if canary.is_exclusion else use.adjusted
    if in_force is not None and not is_listed(roles, canary.agent, in_force):
        return NO_OVERRIDE
    if canary.kind == GUIDANCE.name and use.tallies[canary.agent].get("unguided"):
        return NO_GUIDANCE
    return OTHER_MODEL if _ran_on_another_model(canary, use) else ""


def _ran_on_another_model(canary: Canary, use: Use) -> bool:
    """A provider's id need not name the model. It counts against the change if it names another, or has not changed."""
    if "model" not in canary.change:
        return False
    asked = canary.change["model"]
    others = [name for name in MODELS if name != asked]
    earlier = canary.baseline[-1]["versions"] if canary.baseline else {}
    former = versions_in(earlier, canary.agent)[-1].model
    for model, _ in versions_in(use.versions, canary.agent):
        if model and asked not in model and (model == former or any(name in model for name in others)):
            return True
    return False
