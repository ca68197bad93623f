"""What forbids an override, and what should make a person think twice."""

from __future__ import annotations

from collections import Counter, defaultdict
from datetime import date

from canaries.deciding.proposal_rules import PROPOSAL_DAYS
from canaries.deciding.spellings import blacklisting_of, overrides_of
from canaries.kinds import EXCLUDE
from canaries.models import Modification
from canaries.refusals import NeedsConfirmation
from evidence.agents import BUILT_IN_AGENTS, CROSS_CUTTING_AGENTS, SYNTHESIS_AGENT, agent_key
from evidence.models import AgentDay, Project
from evidence.quality import period_start
from evidence.totals.reading import Selection, reviewers_counts
from signals.base.refusal import Refusal


def obstacle(project: Project, agent: str) -> str:
    """Why the agent can have no new override, if it cannot."""
    if blacklisting_of(project, agent).exists():
        return f"{agent} is blacklisted in {project}. `override unblock {agent}` lifts that."
    live = overrides_of(project, agent).live().first()
    if live is None:
        return ""
    state = "is already excluded" if live.kind == EXCLUDE.name else f"already has an override: {live.words.state}"
    return f"{agent} {state} in {project}. An agent has one override at a time, so revert that one first."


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
    """Those with a verdict, a correction or an `fd-` name. Where none has a verdict, all that are not built in."""
    totals = _totals(project, period_start(PROPOSAL_DAYS).date()) or _totals(project, None)
    custom = totals.keys() - BUILT_IN_AGENTS - {SYNTHESIS_AGENT}
    if not any(totals[agent]["verdicts"] for agent in custom):
        return custom
    return {
        agent for agent in custom if totals[agent]["verdicts"] or totals[agent]["overrides"] or agent.startswith("fd-")
    }


def _totals(project: Project, since: date | None) -> dict[str, Counter[str]]:
    """Only two sums, since the whole quality report would slow the pages that ask."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for (_, agent), _, sums in reviewers_counts(Selection([project], since, None, None), ("verdicts", "overrides")):
        totals[agent].update(sums)
    return totals
