"""The sessions before an override or a change, in the shape that the judge reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from canaries.judge import HISTORY_USES, Means, Rules, UseCounts, means
from canaries.models import Canary, Modification
from canaries.watch.scope import comparable_uses, counts_for, is_listed, under_the_same_overrides
from canaries.watch.versions import Version, ran_as, versions_in
from evidence.ingest.journal import Journal
from evidence.models import Use
from evidence.totals.uses import tallies_before
from evidence.wire.fields import Record, as_datetime
from signals.base.timestamps import parse_utc

# A reviewer's earlier version is looked for in this many times the sessions of a baseline.
SEARCH_DEPTH = 3
MAX_SEARCH_DEPTH = 10


def history_length(rules: Rules) -> int:
    return max(HISTORY_USES, rules.window_uses, rules.min_baseline)


def baseline_of(canary: Canary) -> list[Record]:
    """Oldest first; each has `session`, `at`, `counts` and `models`, and for a change `versions` and `adjusted`."""
    length = history_length(canary.rules)
    if canary.is_exclusion:
        uses = list(islice(_without_the_override(canary), length))
        if len(uses) < canary.rules.min_baseline:  # an agent that was adjusted did at least review
            uses = list(islice(_without_the_override(canary, exclusions_only=True), length))
    else:
        uses = _of_one_version(canary, list(islice(_without_the_override(canary), SEARCH_DEPTH * length)))
    return [_entry(canary, use) for use in reversed(uses[:length])]


def counts_of(baseline: Sequence[Record]) -> list[UseCounts]:
    return [use["counts"] for use in baseline]


def baseline_means(baseline: Sequence[Record], rules: Rules) -> Means | None:
    return means(counts_of(baseline[-rules.window_uses :])) if len(baseline) >= rules.min_baseline else None


def _without_the_override(canary: Canary, *, exclusions_only: bool = False) -> Iterator[Use]:
    """Newest first. An entry that was adopted may have held since it was written, until a session shows otherwise."""
    agent, held_since = canary.agent, _written_at(canary)
    alike = under_the_same_overrides(canary, exclusions_only=exclusions_only)
    uses = comparable_uses(canary).filter(alike, started_at__lte=canary.applied_at)
    # Outside a transaction, PostgreSQL gathers all of a cursor's rows before it gives the first.
    limit = MAX_SEARCH_DEPTH * history_length(canary.rules)
    for use in uses.order_by("-started_at", "-id")[:limit].iterator(HISTORY_USES):
        entries = list(use.excluded or ())
        if not exclusions_only:
            entries += use.adjusted or ()
        if not canary.is_observed and is_listed(canary.project, agent, entries):
            continue
        if held_since and use.started_at >= held_since and use.excluded is None and agent not in use.tallies:
            continue
        held_since = None
        yield use


def _written_at(canary: Canary) -> datetime | None:
    override = canary.modification
    if override is None or override.origin != Modification.Origin.ADOPTED:
        return None
    written = parse_utc(override.entry.get("created"))
    return None if written is None else as_datetime(written)


def _of_one_version(canary: Canary, uses: list[Use]) -> list[Use]:
    """The version that the change replaced. An override makes do with earlier ones where that has too few sessions."""
    agent = canary.agent
    if canary.is_observed:
        before = Version(**canary.change["before"])
        return [use for use in uses if use.started_at < canary.applied_at and ran_as(use.versions, agent, before)]
    latest = [use for use in uses if ran_as(use.versions, agent, versions_in(uses[0].versions, agent)[-1])]
    return latest if len(latest) >= canary.rules.min_baseline else uses


def _entry(canary: Canary, use: Use) -> Record:
    tallies, moment = use.tallies, canary.applied_at
    if use.last_run_at > moment:
        tallies = tallies_before(Journal(canary.project).log(use.session_id, moment), use.number, moment)
    entry = {
        "session": use.key,
        "at": use.started_at.isoformat(),
        "counts": counts_for(canary, tallies),
        "models": use.agent_models,
    }
    return entry if canary.is_exclusion else entry | {"versions": use.versions, "adjusted": use.adjusted}
