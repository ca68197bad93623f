"""The sessions before an override or a change, in the shape that the judge reads."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime, timedelta
from itertools import islice

from canaries.judge import HISTORY_USES, Rules, means
from canaries.models import Canary, Modification
from canaries.models.canary import LONGEST_WATCH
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
from evidence.ingest.batch import tallies_before
from evidence.models import Project, Use
from evidence.totals.reviewers import Naming
from evidence.wire.fields import Record, as_datetime
from signals.base.timestamps import parse_utc

# A reviewer's earlier version is looked for in this many times the sessions of a baseline.
SEARCH_DEPTH = 3
MAX_SEARCH_DEPTH = 10


def history_length(rules: Rules) -> int:
    return max(HISTORY_USES, rules.window_uses, rules.min_baseline)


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
    rules = canary.rules
    uses = list(islice(_without_the_override(canary), history_length(rules)))
    if len(uses) >= rules.min_baseline:
        return uses
    # Sessions in which the agent was only adjusted will do: it did at least review.
    return list(islice(_without_the_override(canary, exclusions_only=True), history_length(rules)))


def _before_a_change(canary: Canary) -> list[Use]:
    """Those of the version that the change replaced. An override makes do with any version, if that has too few."""
    agent, rules = canary.agent, canary.rules
    length = history_length(rules)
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
    if canary.is_observed or len(of_that_version) >= rules.min_baseline:
        return of_that_version
    return of_any_version[:length]


def _without_the_override(canary: Canary, *, exclusions_only: bool = False) -> Iterator[Use]:
    """The earlier sessions in which no override of the agent was in force, newest first."""
    agent, naming, written_at = canary.agent, Naming.of(canary.project), _written_at(canary)
    alike = under_the_same_overrides(canary, exclusions_only=exclusions_only)
    uses = comparable_uses(canary).filter(alike, started_at__lte=canary.applied_at)
    for use in uses.order_by("-started_at", "-id")[: MAX_SEARCH_DEPTH * history_length(canary.rules)].iterator(100):
        entries = list(use.excluded or ())
        if not exclusions_only:
            entries += use.adjusted or ()
        if not watched(use.tallies) or (not canary.is_observed and is_listed(naming, agent, entries)):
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
    return {
        "session": use.key,
        "at": use.started_at.isoformat(),
        "counts": counts_for(canary, tallies),
        **setup_of(use),
    }
