"""Which sessions a canary can compare, and each in the shape that the judge reads."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from canaries.judge.sessions import LOSSES
from canaries.models import Canary, Modification
from evidence.agents import is_same_agent
from evidence.costs.rates import plain_name
from evidence.models import Use
from evidence.roles import renamed
from evidence.totals.tallies import FAULT_PARTS
from evidence.wire.fields import Record

PLAIN_COUNTS = ("dispatches", "overrides", "agent_wrong", "verdicts", "readable", "unfinished", "read")
# Reviewers that no override can reach. Canaries neither watch them nor hold anyone against them.
UNWATCHED = ("main:", "bot:")


class Version(NamedTuple):
    """A reviewer's model and prompt. A part that is not known is empty, and matches any."""

    model: str
    prompt_version: str

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(model: str, prompt_version: str) -> "Version":
        """One model has several names, by provider and by window."""
        return Version(plain_name(model), prompt_version)

    @staticmethod
    def last_in(versions: Record, agent: str) -> "Version":
        """From a use's `versions`."""
        return Version.of(*versions[agent][-1]) if versions.get(agent) else Version("", "")

    def matches(self, other: "Version") -> bool:
        return all(own == theirs or not (own and theirs) for own, theirs in zip(self, other, strict=True))

    def ran_throughout(self, versions: Record, agent: str) -> bool:
        return all(self.matches(Version.of(*pair)) for pair in versions.get(agent, ()))


def is_listed(roles: Mapping[str, str], agent: str, entries: Iterable[str] | None) -> bool:
    """Whether a routing file's entries name the agent. They may spell it otherwise, or by a role's former name."""
    return any(is_same_agent(renamed(name, roles), agent) for name in entries or ())


def watched(by_reviewer: Mapping[str, Any]) -> Record:
    return {agent: own for agent, own in by_reviewer.items() if not agent.startswith(UNWATCHED)}


def comparable_uses(canary: Canary, source: str | None = None) -> QuerySet[Use]:
    """Those of one source that hold a review. For a change, the reviewer itself must be in them."""
    uses = Use.objects.filter(project_id=canary.project_id, source=source or canary.source).defer("parts")
    return uses.exclude(tallies={}) if canary.is_exclusion else uses.filter(tallies__has_key=canary.agent)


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


def setup_of(use: Use) -> Record:
    return {"models": watched(use.agent_models), "versions": use.versions, "adjusted": use.adjusted}


def counts_of(canary: Canary, tallies: Mapping[str, Mapping[str, int]]) -> dict[str, Record]:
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
