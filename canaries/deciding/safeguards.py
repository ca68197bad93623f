"""What forbids an override, and what should make a person think twice."""

from __future__ import annotations

from collections import Counter, defaultdict
from datetime import date

from django.db.models import Q

from canaries.deciding.proposal_rules import PROPOSAL_DAYS
from canaries.deciding.spellings import blacklisting_of, overrides_of
from canaries.kinds import EXCLUDE
from canaries.models import Modification
from canaries.refusals import NeedsConfirmation
from evidence.agents import BUILT_IN_AGENTS, CROSS_CUTTING_AGENTS, SYNTHESIS_AGENT, agent_key
from evidence.models import AgentDay, Project
from evidence.quality import period_start
from evidence.totals.reading import Selection, summed_counts
from signals.base.refusal import Refusal


def obstacle(project: Project, agent: str) -> str:
    """Why the agent can have no new override, if it cannot."""
    if blacklisting_of(project, agent).exists():
        return f"{agent} is blacklisted in {project}. `override unblock {agent}` lifts that."
    if live := overrides_of(project, agent).live().first():
        state = (
            f"{agent} is already excluded"
            if live.kind == EXCLUDE.name
            else f"{agent} already has an override: {live.words.state}"
        )
        return f"{state} in {project}. An agent has one override at a time, so revert that one first."
    return ""


def check_excludable(project: Project, agent: str) -> None:
    if why := obstacle(project, agent):
        raise Refusal(why)


def cautions(project: Project, agent: str, kind: str = EXCLUDE.name) -> list[str]:
    key = agent_key(agent)
    found = []
    if not AgentDay.objects.filter(project=project, agent=key).exists():
        found.append(f"{agent} has never been seen in {project}; check its spelling.")
    if key in BUILT_IN_AGENTS:
        found.append(f"{agent} is built into Claude Code, and does much besides reviews.")
    if kind != EXCLUDE.name:
        return found
    if key in CROSS_CUTTING_AGENTS:
        found.append(f"{agent} is cross-cutting: it covers what no other reviewer looks at.")
    excluded = set(Modification.objects.filter(project=project).exclusions().live().values_list("agent", flat=True))
    if _reviewers(project) - excluded == {key}:
        found.append(f"{agent} is the last reviewer of {project}.")
    return found


def demand_confirmation(project: Project, agent: str, kind: str = EXCLUDE.name) -> None:
    if found := cautions(project, agent, kind):
        raise NeedsConfirmation(" ".join(found), "exclude it" if kind == EXCLUDE.name else "go on")


def _reviewers(project: Project) -> set[str]:
    """Where no agent has shown itself to be a reviewer, any that is not built in may be one."""
    totals = _totals(project, period_start(PROPOSAL_DAYS).date()) or _totals(project, None)
    custom = totals.keys() - BUILT_IN_AGENTS - {SYNTHESIS_AGENT}
    proven = {agent for agent in custom if totals[agent]["verdicts"]}
    likely = {agent for agent in custom if agent.startswith("fd-") or totals[agent]["overrides"]}
    return proven | likely if proven else custom


def _totals(project: Project, since: date | None) -> dict[str, Counter[str]]:
    """Pages ask, so it reads two sums and not the whole quality report."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    chosen, has_reviewed = Selection([project], since, None, None), Q(runs__gt=0) | Q(overrides__gt=0)
    for (_, agent), _, sums in summed_counts(chosen, ("verdicts", "overrides"), (), has_reviewed):
        totals[agent].update(sums)
    return totals
