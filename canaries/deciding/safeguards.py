"""What forbids an exclusion, and what should make a person think twice."""

from __future__ import annotations

from canaries.deciding.proposal_rules import PROPOSAL_DAYS
from canaries.models import BlacklistEntry, Modification
from evidence.agents import BUILT_IN_AGENTS, CROSS_CUTTING_AGENTS, SYNTHESIS_AGENT, agent_key
from evidence.models import AgentDay, Project
from evidence.quality import AgentQuality, agent_quality
from signals.base.refusal import Refusal


def obstacle(project: Project, agent: str) -> str:
    """Why the agent cannot be excluded, if it cannot."""
    key = agent_key(agent)
    if BlacklistEntry.objects.filter(project=project, pattern_key=key).exists():
        return f"{agent} is blacklisted in {project.name}. `override unblock {agent}` lifts that."
    if Modification.objects.filter(project=project, agent=key).live().exists():
        return f"{agent} is already excluded in {project.name}. To start over, revert that override first."
    return ""


def check_excludable(project: Project, agent: str) -> None:
    if why := obstacle(project, agent):
        raise Refusal(why)


def cautions(project: Project, agent: str) -> list[str]:
    key = agent_key(agent)
    found = []
    if not AgentDay.objects.filter(project=project, agent=key).exists():
        found.append(f"{agent} has never been seen in {project.name}; check its spelling.")
    if key in BUILT_IN_AGENTS:
        found.append(f"{agent} is built into Claude Code, and does much besides reviews.")
    if key in CROSS_CUTTING_AGENTS:
        found.append(f"{agent} is cross-cutting: it covers what no other reviewer looks at.")
    excluded = set(Modification.objects.filter(project=project).live().values_list("agent", flat=True))
    if _reviewers(agent_quality([project], PROPOSAL_DAYS) or agent_quality([project])) - excluded == {key}:
        found.append(f"{agent} is the last reviewer of {project.name}.")
    return found


def demand_confirmation(project: Project, agent: str) -> None:
    if found := cautions(project, agent):
        raise Refusal(f"{' '.join(found)} Add --yes to exclude it all the same.")


def _reviewers(agents: list[AgentQuality]) -> set[str]:
    """Where no agent has shown itself to be a reviewer, any that is not built in may be one."""
    custom = [agent for agent in agents if agent.key not in BUILT_IN_AGENTS and agent.key != SYNTHESIS_AGENT]
    proven = [agent for agent in custom if agent.totals["verdicts"]]
    likely = [agent for agent in custom if agent.key.startswith("fd-") or agent.totals["overrides"]]
    return {agent.key for agent in (proven + likely if proven else custom)}
