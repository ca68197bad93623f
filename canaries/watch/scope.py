"""Which of a project's sessions a canary may compare, and the counts that its judge reads of each."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet

from canaries.judge.sessions import LOSSES
from canaries.models import Canary, Modification
from evidence.agents import is_same_agent
from evidence.models import Source, Use
from evidence.roles import renamed
from evidence.totals.tallies import FAULT_PARTS
from evidence.wire.fields import Record

Tallies = Mapping[str, Mapping[str, int]]

PLAIN_COUNTS = ("dispatches", "overrides", "agent_wrong", "verdicts", "readable", "unfinished", "read")
RECENT = timedelta(days=28)
# Reviewers that no override can reach. Canaries neither watch them nor hold anyone against them.
UNWATCHED = ("main:", "bot:")


def comparable_uses(canary: Canary, source: str | None = None) -> QuerySet[Use]:
    """Those of one source that hold a review. For a change, the reviewer itself must be in them."""
    uses = Use.objects.filter(project_id=canary.project_id, source=source or canary.source).defer("parts")
    return uses.exclude(tallies={}) if canary.is_exclusion else uses.filter(_with_agent(canary))


def choose_source(canary: Canary) -> str:
    """The source whose sessions give the better baseline. People's sessions win a tie."""
    has_ci = Use.objects.filter(project_id=canary.project_id, source=Source.CI).exists()
    if has_ci and _fitness(canary, Source.CI) > _fitness(canary, Source.LOCAL):
        return Source.CI.value
    return Source.LOCAL.value


def under_the_same_overrides(canary: Canary, *, exclusions_only: bool = False) -> Q:
    """Sessions that no other override of the agent sets apart from the moment at which the canary began."""
    others = Modification.objects.filter(project_id=canary.project_id, agent=canary.agent)
    others = others.exclude(pk=canary.modification_id or 0)
    if exclusions_only:
        others = others.exclusions()
    sessions = Q()
    if not others.exists():  # as is usual, and `periods` costs far more
        return sessions
    for _, start, end in others.periods():
        was_in_force = start <= canary.applied_at and (end is None or canary.applied_at < end)
        if canary.is_observed and was_in_force:
            sessions &= Q(started_at__gte=start)
            if end:
                sessions &= Q(last_run_at__lte=end)
        elif end:
            sessions &= Q(last_run_at__lt=start) | Q(started_at__gte=end)
        else:
            sessions &= Q(last_run_at__lt=start)
    return sessions


def is_listed(roles: Mapping[str, str], agent: str, entries: Iterable[str] | None) -> bool:
    """Whether a routing file's entries name the agent. They may spell it otherwise, or by a role's former name."""
    return any(is_same_agent(renamed(name, roles), agent) for name in entries or ())


def watched(by_reviewer: Mapping[str, Any]) -> Record:
    return {agent: own for agent, own in by_reviewer.items() if not agent.startswith(UNWATCHED)}


def setup_of(use: Use) -> Record:
    return {"models": watched(use.agent_models), "versions": use.versions, "adjusted": use.adjusted}


def counts_for(canary: Canary, tallies: Tallies) -> dict[str, Record]:
    """An exclusion is judged on the whole review, where a fault counts once. A change is judged on each reviewer."""
    counts = {}
    reviewers: dict[str, Counter[str]] = {agent: Counter(tally) for agent, tally in watched(tallies).items()}
    # Without a reading, the fixes that happen to be known are only a floor.
    is_rated = all(tally["rated"] >= tally["readable"] for tally in reviewers.values())
    for agent, tally in reviewers.items():
        own: Record = {name: tally[name] for name in PLAIN_COUNTS}
        counts[agent] = own
        for name in ("findings", "serious"):
            own[name] = tally[name] if tally["readable"] else None
        if not (canary.counts_faults and tally["readable"]):
            continue
        own["settled"] = tally["settled"] if is_rated else 0
        for name in LOSSES if is_rated else ["serious"]:
            is_shared = canary.is_exclusion and f"{name}_parts" in tally
            own[name] = tally[f"{name}_parts"] / FAULT_PARTS if is_shared else tally[name]
            if canary.is_exclusion and agent == canary.agent:
                own[f"sole_{name}"] = tally[f"sole_{name}"]
    return counts


def _fitness(canary: Canary, source: str) -> tuple[bool, ...]:
    """What speaks for a source, with the weightiest first."""
    uses, needed = comparable_uses(canary, source), canary.rules.min_baseline
    earlier = uses.filter(started_at__lte=canary.applied_at)
    sessions = earlier[:needed].count()
    has_baseline = sessions == needed
    reviewed_lately = earlier.filter(_with_agent(canary), started_at__gte=canary.applied_at - RECENT).exists()
    return reviewed_lately and has_baseline, reviewed_lately, has_baseline, sessions > 0, uses.exists()


def _with_agent(canary: Canary) -> Q:
    return Q(tallies__has_key=canary.agent)
