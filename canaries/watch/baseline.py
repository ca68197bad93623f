"""A canary's baseline: the sessions before its change."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from canaries.judge import HISTORY_USES, means
from canaries.models import Canary, Modification
from canaries.watch.sessions import (
    Version,
    comparable_uses,
    counts_of,
    is_listed,
    setup_of,
    under_the_same_overrides,
    watched,
)
from evidence.confidence import Confidence
from evidence.ingest.batch import tallies_before
from evidence.models import Source, Use
from evidence.wire.fields import Record, as_datetime
from signals.base.timestamps import parse_utc

RECENT = timedelta(days=28)
# A reviewer's earlier version is looked for in this many times the sessions of a baseline.
SEARCH_DEPTH = 3
MAX_SEARCH_DEPTH = 10


def history_length(settings: Confidence) -> int:
    return max(HISTORY_USES, settings.canary_window_uses, settings.canary_min_baseline)


def refresh_baseline(canary: Canary) -> None:
    if not canary.is_observed and (source := _best_source(canary)) != canary.source:
        canary.source, canary.sampled_at = source, None
    uses = _before_an_exclusion(canary) if canary.is_exclusion else _before_a_change(canary)
    canary.baseline = [_entry(canary, use) for use in reversed(uses)]
    # An empty one is worked out again each time, so that the first later session settles the source.
    canary.baseline_is_current = bool(uses)
    window = canary.baseline[-canary.window_uses :] if len(uses) >= canary.rules.min_baseline else []
    canary.set_means("baseline", means([use["counts"] for use in window]))
    canary.baseline_window = f"{window[0]['at']}..{window[-1]['at']}" if window else ""


def _best_source(canary: Canary) -> str:
    """The source whose sessions give the better baseline. People's sessions win a tie."""
    has_ci = Use.objects.filter(project_id=canary.project_id, source=Source.CI).exists()
    if has_ci and _fitness(canary, Source.CI) > _fitness(canary, Source.LOCAL):
        return Source.CI.value
    return Source.LOCAL.value


def _fitness(canary: Canary, source: str) -> tuple[bool, ...]:
    """What speaks for a source, with the weightiest first."""
    uses, needed = comparable_uses(canary, source), canary.rules.min_baseline
    earlier = uses.filter(started_at__lte=canary.applied_at)
    sessions = earlier[:needed].count()
    has_baseline = sessions == needed
    ran_lately = earlier.filter(tallies__has_key=canary.agent, started_at__gte=canary.applied_at - RECENT).exists()
    return ran_lately and has_baseline, ran_lately, has_baseline, sessions > 0, uses.exists()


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
        replaced = replaced or Version.last_in(use.versions, agent)
        of_any_version.append(use)
        if replaced.ran_throughout(use.versions, agent):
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
    return {"session": use.key, "at": use.started_at.isoformat(), "counts": counts_of(canary, tallies)} | setup_of(use)
